"""A child that answers requests, so that a case which hangs or crashes loses only its own cells."""

import json
import signal
import subprocess
from contextlib import suppress

from comparison.timing import Row

# The system ends a worker that spends longer than this on one request. `worker.rs` has the same.
PATIENCE_SECONDS = 30
# A worker that cannot answer this many times in a row is not started again.
MOST_FAILURES = 6


class Worker:
    """It starts at once, and again after it has ended. Its errors go to our own stderr."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.failures = 0
        # A row that has hung or crashed once would cost as much time again at its other sizes.
        self.fatal_rows: set[str] = set()
        self.process = self._start()

    def ask(self, request: Row) -> Row:
        if self.failures >= MOST_FAILURES:
            return {"error": "not run, since the worker kept ending"}
        if request["name"] in self.fatal_rows:
            return {"error": "not run, since another size ended the worker"}
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.write(f"{json.dumps(request)}\n".encode())
        line = self.process.stdout.readline()
        self.failures = 0 if line else self.failures + 1
        if not line:
            self.fatal_rows.add(request["name"])
        answer: Row = json.loads(line) if line else {"error": self._cause(), "is_broken": True}
        if answer.pop("is_broken", False):
            self.stop()
            self.process = self._start()
        return answer

    def stop(self) -> int:
        assert self.process.stdin
        self.process.stdin.close()
        try:
            return self.process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def _start(self) -> "subprocess.Popen[bytes]":
        pipe = subprocess.PIPE
        return subprocess.Popen(self.command, stdin=pipe, stdout=pipe, bufsize=0)

    def _cause(self) -> str:
        if (status := self.stop()) == -signal.SIGALRM:
            return f"no answer in {PATIENCE_SECONDS} seconds"
        return f"the worker ended with status {status}"
