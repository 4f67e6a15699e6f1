"""Times the first result of a new kernel in a new process: with empty caches, then from disk."""

import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

from .rust import Rust
from .timing import ROUNDS, Row, attempt

BATCH = "8 kernels at once"
# NVRTC would otherwise find its earlier work in the driver's own cache.
NO_DRIVER_CACHE = {"CUDA_CACHE_DISABLE": "1"}


def time_cupy(formulas: Sequence[str], length: int, cache: str) -> dict[str, float]:
    os.environ.update(NO_DRIVER_CACHE, CUPY_CACHE_DIR=cache)
    import cupy
    import numpy

    a, b = (cupy.asarray(numpy.full(length, 0.5, "float32")) for _ in range(2))

    def first_result(formula: str) -> float:
        cupy.cuda.Device().synchronize()
        start = time.perf_counter()
        cupy.ElementwiseKernel("float32 a, float32 b", "float32 c", f"c = {formula}")(a, b)
        cupy.cuda.Device().synchronize()
        return 1e6 * (time.perf_counter() - start)

    first_result("a - b")  # This pays for loading the compiler.
    return {formula: first_result(formula) for formula in formulas}


def in_new_process(rows: Sequence[Row], cache: str) -> dict[str, float]:
    formulas = [row["name"] for row in rows if row["name"] != BATCH]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(time_cupy, formulas, rows[0]["len"], cache).result()


def time_cupric(rust: Rust, cache: str) -> list[Row]:
    rows, failure = rust.run("first_call", CUPRIC_CACHE_DIR=cache, **NO_DRIVER_CACHE)
    if failure:
        raise RuntimeError(failure)
    return rows


def one_round(rust: Rust) -> list[Row]:
    with tempfile.TemporaryDirectory() as own, tempfile.TemporaryDirectory() as theirs:
        rows, again = time_cupric(rust, own), time_cupric(rust, own)
        for row, cached in zip(rows, again, strict=True):
            row["cupric from disk"] = "it compiled" if cached["compiles"] else cached["cupric"]
        for column in ("CuPy", "CuPy from disk"):
            times = attempt(in_new_process, rows, theirs)
            for row in rows:
                row[column] = times if isinstance(times, str) else times.get(row["name"])
    return rows


def median_row(rounds: Sequence[Row]) -> Row:
    """Each column's median, or the first of its cells that is not a time."""
    row = dict(rounds[0])
    for column in ("cupric", "CuPy", "cupric from disk", "CuPy from disk"):
        cells = [each[column] for each in rounds]
        others = [cell for cell in cells if not isinstance(cell, float)]
        row[column] = others[0] if others else statistics.median(cells)
    return row


def measure(rust: Rust, _: Sequence[str]) -> list[Row]:
    rounds = [one_round(rust) for _ in range(ROUNDS)]
    return [median_row(same) for same in zip(*rounds, strict=True)]
