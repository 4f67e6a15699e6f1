"""Times every public array function beside CuPy and PyTorch, or on the CPU device beside NumPy.

It writes results.jsonl case by case, and report.md at the end. docs/sweep.md gives the method.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from comparison.machine import describe_machine
from comparison.rust import Rust
from comparison.timing import Row
from sweep.report import SIZES, Report, time_cell
from sweep.worker import Worker

# Each worker that compiles has a context and arrays of its own on the GPU.
MOST_WORKERS = 12
# The part of `--seconds` after which no more rows are compiled ahead.
COMPILING_SHARE = 0.5
START = time.monotonic()


def note(step: str) -> None:
    print(f"[{time.monotonic() - START:.0f} s] {step}", file=sys.stderr, flush=True)


def list_cases(program: str, *arguments: str) -> list[Row]:
    listing = subprocess.run([program, "--list", *arguments], stdout=subprocess.PIPE, check=False)
    if listing.returncode:
        sys.exit(listing.returncode)
    return [json.loads(line) for line in listing.stdout.splitlines()]


def compile_with(command: list[str], cases: Sequence[Row], seconds: float) -> None:
    """Fills a library's disk cache. Errors are left for the timed run to report."""
    names = iter(dict.fromkeys(case["name"] for case in cases))

    def work() -> None:
        worker = Worker(command)
        while time.monotonic() - START < seconds and (name := next(names, None)):
            for case in cases:
                if case["name"] == name:
                    worker.ask(case | {"once": True})
        worker.stop()

    count = min(MOST_WORKERS, os.cpu_count() or 1, 1 + len(cases) // 12)
    with ThreadPoolExecutor(count) as pool:
        for share in [pool.submit(work) for _ in range(count)]:
            share.result()


def measure(case: Row, workers: dict[str, Worker]) -> Row:
    """One library after another. In a small case, the peers get cupric's inputs and results."""
    with tempfile.TemporaryDirectory() as folder:
        shared = {"folder": folder} if case["size"] == "small" and len(workers) > 1 else {}
        answers: Row = {}
        for library, worker in workers.items():
            answers[library] = worker.ask(case | shared)
            if "error" in answers["cupric"]:
                shared = {}
    times = ", ".join(f"{library} {time_cell(answers, library)}" for library in workers)
    note(f"{case['name']}, {case['size']}: {times}")
    return {key: case[key] for key in ("name", "family", "size", "n")} | answers


def copy_bytes_per_microsecond(program: str, workers: dict[str, Worker]) -> float | None:
    """The bandwidth limit: what the fastest library's plain copy reads and writes."""
    [case] = list_cases(program, "--exact", "--round", "copy")
    copy = measure(case, workers)
    times = [copy[library]["time"] for library in workers if "time" in copy[library]]
    return copy["cupric"]["fewest_bytes"] / min(times) if "time" in copy["cupric"] else None


def results(program: str, options: argparse.Namespace) -> Iterator[Row]:
    """A description of the run, and then each case as soon as it is measured."""
    flags = [f"--{flag}" for flag in (*SIZES, "exact") if getattr(options, flag)]
    cases = list_cases(program, *flags, *options.filters)
    if not cases:
        sys.exit("none of those rows has that size")
    # If time runs out, it is the small cases that are lost, and of any size the single ufuncs first.
    cases.sort(key=lambda case: case["family"] == "ufuncs")
    peers = options.peers or (["NumPy"] if options.cpu else ["CuPy", "PyTorch"])
    peers = [] if options.alone else peers
    commands = {"cupric": [program, "--serve"]}
    commands |= {peer: [sys.executable, "-m", "sweep.peer", peer] for peer in peers}
    # These start now, so that they import their libraries while the kernels compile.
    workers = {library: Worker(command) for library, command in commands.items()}
    with ThreadPoolExecutor() as pool:
        seconds = options.seconds * COMPILING_SHARE
        compilers = [commands[library] for library in ("cupric", "CuPy") if library in commands]
        list(pool.map(lambda command: compile_with(command, cases, seconds), compilers))
    note("compiled")
    yield {
        "device": cases[0]["device"],
        "machine": describe_machine(),
        "is_on_cpu": options.cpu,
        "peers": peers,
        "copy_bytes_per_microsecond": copy_bytes_per_microsecond(program, workers),
    }
    for size in SIZES:
        for case in (case for case in cases if case["size"] == size):
            if time.monotonic() - START < options.seconds:
                yield measure(case, workers)
        is_late = time.monotonic() - START >= options.seconds
        note(f"the {size} size {'ran out of time' if is_late else 'finished'}")
    for worker in workers.values():
        worker.stop()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", help="families, or parts of rows' names")
    add("--exact", action="store_true", help="the filters are whole names of rows")
    for size in SIZES:
        add(f"--{size}", action="store_true", help=f"run the {size} size; the default is all three")
    add("--cpu", action="store_true", help="use the CPU device")
    add("--alone", action="store_true", help="time only cupric")
    add("--peers", nargs="+", choices=["CuPy", "PyTorch", "NumPy"], help="time these peers")
    add("--seconds", type=float, default=float("inf"), help="start no case after this long")
    add("--built", type=Path, help="a folder of built benchmarks, to do without cargo")
    add("--out", type=Path, default=Path("target/sweep"), help="the folder for the results")
    add("--report", type=Path, metavar="JSONL", help="measure nothing, and report these results")
    return parser.parse_intermixed_args()


def main() -> None:
    options = parse_options()
    options.out.mkdir(parents=True, exist_ok=True)
    path = options.report or options.out / "results.jsonl"
    if not options.report:
        paths = [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        os.environ["CUPRIC_DEVICE"] = "cpu" if options.cpu else "cuda"
        # OpenBLAS's threads would otherwise spin while the next library is being timed.
        os.environ["OPENBLAS_THREAD_TIMEOUT"] = "20"
        program = Rust(options.built and options.built.resolve()).program("sweep")
        with path.open("w") as file:
            for line in results(program, options):
                print(json.dumps(line), file=file, flush=True)
    run, *cases = map(json.loads, path.read_text().splitlines())
    report = "\n".join(Report(run, cases).lines())
    (options.out / "report.md").write_text(report + "\n", encoding="utf-8")
    print(report)


if __name__ == "__main__":
    main()
