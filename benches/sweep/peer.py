"""A process that measures cases in one library, by the method of `measure.rs`.

It reads a request on each line of its input, and answers with a line of JSON. A request is a case as
`sweep --list` describes it. With `once`, it is only called, which compiles its kernels. With `folder`,
it takes cupric's inputs from there, and compares its values with cupric's.
"""

import functools
import json
import math
import os
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from comparison.timing import Row

from . import libraries, spellings
from .worker import PATIENCE_SECONDS

ROUNDS = 4
ROUND_SECONDS = 0.0025
# No further round starts once a case's rounds have taken this long.
CASE_SECONDS = 0.1
# Values are compared to catch a wrong spelling, not to judge accuracy.
TOLERANCE = 5e-3


def prepare_input(library: libraries.NumPy, description: Row, case: Row, scratch: Path) -> Any:
    if folder := case.get("folder"):
        array = library.xp.asarray(np.load(Path(folder, f"{description['name']}.npy")))
    else:
        array = libraries.draw(library.xp, description)
    if description["form"] == "Array":
        return library.adopt(array)
    if description["form"] == "List":
        return [library.adopt(piece) for piece in array]
    if description["form"] in ("Laplacian", "UnevenRows"):
        return library.sparse_matrix(description["form"], array)
    on_host = library.to_host(library.adopt(array))
    if description["form"] == "Host":
        return on_host
    np.save(path := scratch / "array.npy", on_host)
    return str(path)


def timing(call: Callable[[], Any], wait: Callable[[], None]) -> Row:
    def one_round(calls: int) -> tuple[float, float]:
        processor, start = time.process_time(), time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls, (time.process_time() - processor) / calls

    best = one_round(1)
    spent = best[0]
    for _ in range(ROUNDS):
        if spent >= CASE_SECONDS:
            break
        calls = math.ceil(ROUND_SECONDS / best[0])
        latest = one_round(calls)
        spent += latest[0] * calls
        best = min(best, latest)
    return {"time": 1e6 * best[0], "processor_time": 1e6 * best[1]}


def has_same_values(ours: Any, theirs: Any) -> bool:
    ours, theirs = (np.asarray(array, complex).ravel() for array in (ours, theirs))
    scale = np.abs(ours[np.isfinite(ours)]).mean() if np.isfinite(ours).any() else 0
    return ours.size == theirs.size and np.allclose(
        ours, theirs, TOLERANCE, TOLERANCE * scale, equal_nan=True
    )


def measure(library: libraries.NumPy, case: Row, scratch: Path) -> Row:
    names = [description["name"] for description in case["inputs"]]
    spelling = spellings.find(case["name"], type(library).__name__, names)
    if spelling is None:
        return {}
    function = spelling.function(names, case["n"], library.look_up)
    inputs = [prepare_input(library, each, case, scratch) for each in case["inputs"]]
    call = functools.partial(function, *inputs)
    results = call()
    library.wait()
    if case.get("once"):
        return {}

    results = inputs[0] if results is None else results
    results = list(results) if isinstance(results, tuple | list) else [results]
    answer: Row = {"results": [library.describe(result) for result in results]}
    if spelling.has_same_values and (folder := case.get("folder")):
        saved = sorted(Path(folder).glob("result*.npy"))
        pairs = zip(map(np.load, saved), map(library.to_host, results), strict=False)
        answer["has_same_values"] = all(has_same_values(*pair) for pair in pairs)
    del results
    answer |= timing(call, library.wait)
    return answer | {"temporary_bytes": library.temporary_bytes(call)}


def is_broken(library: libraries.NumPy) -> bool:
    """After a fault on the GPU, every later call of the process fails."""
    try:
        library.wait()
    except Exception:  # noqa: BLE001
        return True
    return False


def serve(name: str) -> None:
    # What a library prints must not get among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    warnings.simplefilter("ignore")
    signal.alarm(4 * PATIENCE_SECONDS)
    library = libraries.load(name, cpu=os.environ["CUPRIC_DEVICE"] == "cpu")
    signal.alarm(0)
    with tempfile.TemporaryDirectory() as scratch:
        for line in sys.stdin:
            # With no handler, the signal ends the process even inside a library's call.
            signal.alarm(PATIENCE_SECONDS)
            try:
                answer = measure(library, json.loads(line), Path(scratch))
                library.wait()
                library.trim()
            except Exception as error:  # noqa: BLE001
                text = f"{type(error).__name__}: {error}"
                answer = {"error": text, "is_broken": is_broken(library)}
            signal.alarm(0)
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
