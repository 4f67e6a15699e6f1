"""The sets of comparisons: their rows' names, and what measures them."""

import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from . import build, first_call, libraries, workloads
from .rust import Rust
from .timing import Row, attempt

PROGRAMS = Path(__file__).resolve().parents[1] / "compare_programs.py"
KERNELS = [
    "matmul",
    "nbody",
    "histogram",
    "black_scholes",
    "path_tracer",
    "ode",
    "row_filter",
    "launch",
]


def time_numba(name: str) -> float | None:
    from . import numba_peer

    return numba_peer.microseconds(name)


def kernels(rust: Rust, names: Sequence[str]) -> Iterator[Row]:
    for row in rust.rows("kernels", names):
        yield row | {"Numba": attempt(time_numba, row["name"])}


def programs(rust: Rust, words: Sequence[str]) -> Iterator[Row]:
    """They measure peak memory, so they get a process of their own."""
    built = ["--built", str(rust.built)] if rust.built else []
    command = [sys.executable, "-u", str(PROGRAMS), *built, *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield from ({"text": line.rstrip()} for line in process.stdout or ())
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


MEASURE: dict[str, Callable[[Rust, Sequence[str]], Iterable[Row]]] = {
    "main": workloads.on_gpu,
    "awkward": workloads.on_gpu,
    "small": workloads.beside_bare_launch,
    "libraries": libraries.measure,
    "first_call": first_call.measure,
    "cpu": workloads.on_cpu,
    "kernels": kernels,
    "programs": programs,
    "build": build.measure,
}


def row_names(rust: Rust, name: str) -> list[str]:
    fixed = {"libraries": list(libraries.CALLS), "kernels": KERNELS, "build": build.ROWS}
    if name in fixed:
        return fixed[name]
    rows, failure = rust.run("workloads", "--list")
    if failure:
        raise RuntimeError(failure)
    if name == "small":
        return [row["name"] for row in rows if row["name"].startswith("small_")]
    return [row["name"] for row in rows if row["set"] == name]


def choose(rust: Rust, filters: Sequence[str]) -> dict[str, list[str]]:
    """The sets that the command line asks for, each with its rows."""
    named = [name for name in MEASURE if name in filters]
    words = [word for word in filters if word not in MEASURE]
    parts = [word for word in words if ":" not in word]
    chosen = {}
    for name in named or [name for name in MEASURE if name != "build"]:
        if name in ("first_call", "programs"):
            if name in named or not words:
                chosen[name] = parts
        else:
            rows = row_names(rust, name)
            rows = [row for row in rows if not words or any(part in row for part in parts)]
            if name == "awkward":
                rows += [word for word in words if ":" in word and word not in rows]
            if rows:
                chosen[name] = rows
    return chosen
