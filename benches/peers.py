"""Times CuPy, PyTorch, torch.compile and JAX beside cupric on one GPU, as a Markdown table.

Usage: python3 benches/peers.py [--cupric BUILT_BENCHMARK] [part of a workload's name ...]
"""

import argparse
import math
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

SIDE = 8192
N = SIDE * SIDE
MATRIX = (SIDE, SIDE)
NARROW = (N // 4, 4)
ROWS = (2 * SIDE, SIDE // 2)
ROUNDS = 5
ROUND_SECONDS = 0.05

Formula = Callable[..., Any]


@dataclass
class Library:
    name: str
    math: Any
    erf: Formula
    to_float32: Formula
    to_planar: Formula
    upload: Formula
    wait: Formula
    prepare: Callable[[Formula], Formula] = lambda formula: formula
    cannot_run: tuple[str, ...] = ()


@dataclass
class Input:
    shape: tuple[int, ...]
    dtype: str = "float32"
    least: float = 0.0

    def draw(self, random: np.random.Generator) -> Any:
        if self.dtype == "uint8":
            return random.integers(0, 256, self.shape, dtype=np.uint8)
        if self.dtype == "int64":
            return random.integers(0, N, self.shape)
        if self.dtype == "complex64":
            return random.random((*self.shape, 2), dtype=np.float32).view(np.complex64)[..., 0]
        return (random.random(self.shape) + self.least).astype(self.dtype)


def black_scholes(lib: Library, spot: Any, strike: Any, years: Any) -> Any:
    rate, volatility = 0.02, 0.3
    spread = volatility * lib.math.sqrt(years)
    d1 = (lib.math.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    d2 = d1 - spread
    discounted = strike * lib.math.exp(-rate * years)
    n1, n2 = (0.5 * (1.0 + lib.erf(d * 0.5**0.5)) for d in (d1, d2))
    return spot * n1 - discounted * n2, discounted * (1.0 - n2) - spot * (1.0 - n1)


def haversine(lib: Library, lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    xp = lib.math
    north, east = xp.sin((lat2 - lat1) / 2) ** 2, xp.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0 * xp.arcsin(xp.sqrt(north + xp.cos(lat1) * xp.cos(lat2) * east))


def stencil(_: Library, m: Any) -> Any:
    return (m[1:-1, 1:-1] + m[:-2, 1:-1] + m[2:, 1:-1] + m[1:-1, :-2] + m[1:-1, 2:]) * 0.2


def image_to_planar(lib: Library, x: Any, mean: Any, std: Any) -> Any:
    return lib.to_planar((lib.to_float32(x) / 255 - mean) / std)


def softmax(lib: Library, x: Any) -> Any:
    e = lib.math.exp(x - lib.math.amax(x, axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def layernorm(lib: Library, x: Any, gain: Any, bias: Any) -> Any:
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = (centred**2).mean(axis=-1, keepdims=True)
    return centred / lib.math.sqrt(variance + 1e-5) * gain + bias


def nearest_centre(_: Library, x: Any, centres: Any) -> Any:
    return ((x[:, None] - centres) ** 2).sum(-1).argmin(1)


def small_chain(lib: Library, a: Any, b: Any) -> Any:
    return lib.math.tanh(a * b + 1) * a - lib.math.sqrt(b * b + 2) / (a + 3)


def add(_: Library, a: Any, b: Any) -> Any:
    return a + b


WORKLOADS: dict[str, tuple[Formula, list[Input]]] = {
    "add_f32": (add, [Input((N,))] * 2),
    "add_f16": (add, [Input((2 * N,), "float16")] * 2),
    "add_u8": (add, [Input((4 * N,), "uint8")] * 2),
    "add_shifted": (lambda _, a, b: a[1:] + b[:-1], [Input((N,))] * 2),
    "add_row": (add, [Input(MATRIX), Input((SIDE,))]),
    "outer": (lambda _, a, b: a * b, [Input((SIDE, 1)), Input((1, SIDE))]),
    "sub_3d": (lambda _, a: a - a.swapaxes(0, 2), [Input((SIDE // 2, 3, 1), "float64")]),
    "add_transposed": (lambda _, a, b: a + b.T, [Input(MATRIX)] * 2),
    "image_to_planar": (
        image_to_planar,
        [Input((32, 1024, 1024, 3), "uint8"), Input((3,)), Input((3,), least=0.2)],
    ),
    "complex_mul": (lambda _, a, b: a * b.conj(), [Input((N // 2,), "complex64")] * 2),
    "black_scholes": (black_scholes, [Input((N,), least=0.5)] * 3),
    "haversine": (haversine, [Input((N // 2,), "float64")] * 4),
    "stencil": (stencil, [Input(MATRIX)]),
    "sum_all": (lambda _, a: a.sum(), [Input((N,))]),
    "sum_axis0": (lambda _, m: m.sum(0), [Input(MATRIX)]),
    "sum_axis1": (lambda _, m: m.sum(1), [Input(MATRIX)]),
    "sum_narrow0": (lambda _, m: m.sum(0), [Input(NARROW)]),
    "sum_narrow1": (lambda _, m: m.sum(1), [Input(NARROW)]),
    "argmax_all": (lambda _, a: a.argmax(), [Input((N,))]),
    "var_axis1": (lambda _, m: m.var(1), [Input(MATRIX)]),
    "mse": (lambda _, a, b: ((a - b) ** 2).mean(), [Input((N,))] * 2),
    "softmax": (softmax, [Input(ROWS)]),
    "layernorm": (layernorm, [Input(ROWS), Input(ROWS[1:]), Input(ROWS[1:])]),
    "nearest_centre": (nearest_centre, [Input((N // 64, 16)), Input((64, 16))]),
    "cumsum": (lambda _, a: a.cumsum(0), [Input((N,))]),
    "mask_select": (lambda _, a: a[a > 0.5], [Input((N,))]),
    "gather": (lambda _, a, indices: a[indices], [Input((N,)), Input((N // 4,), "int64")]),
    "sort": (lambda lib, a: lib.math.sort(a), [Input((N,))]),
    "small_add": (add, [Input((1024,))] * 2),
    "small_chain": (small_chain, [Input((1024,))] * 2),
}


def load_libraries() -> list[Library]:
    # JAX would otherwise take most of the GPU's memory for itself.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import cupy
    import cupyx.scipy.special
    import jax
    import torch

    jax.config.update("jax_enable_x64", True)

    def compile_afresh(formula: Formula) -> Formula:
        torch.compiler.reset()
        compiled: Formula = torch.compile(formula, dynamic=False)
        return compiled

    def pytorch(name: str, prepare: Callable[[Formula], Formula]) -> Library:
        return Library(
            name,
            torch,
            torch.erf,
            to_float32=lambda x: x.float(),
            to_planar=lambda x: x.permute(0, 3, 1, 2).contiguous(),
            upload=lambda x: torch.from_numpy(x).cuda(),
            wait=lambda _: torch.cuda.synchronize(),
            prepare=prepare,
        )

    return [
        Library(
            "CuPy",
            cupy,
            cupyx.scipy.special.erf,
            to_float32=lambda x: x.astype("float32"),
            to_planar=lambda x: cupy.ascontiguousarray(x.transpose(0, 3, 1, 2)),
            upload=cupy.asarray,
            wait=lambda _: cupy.cuda.Device().synchronize(),
        ),
        pytorch("PyTorch", lambda formula: formula),
        pytorch("torch.compile", compile_afresh),
        Library(
            "JAX",
            jax.numpy,
            jax.scipy.special.erf,
            to_float32=lambda x: x.astype("float32"),
            to_planar=lambda x: x.transpose(0, 3, 1, 2),
            upload=jax.device_put,
            wait=jax.block_until_ready,
            prepare=jax.jit,
            cannot_run=("mask_select",),  # Its result's shape depends on the data.
        ),
    ]


def microseconds_per_call(call: Callable[[], Any], wait: Formula) -> float:
    """The median over rounds of back-to-back calls, each round with one synchronisation."""

    def one_round(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        wait(call())
        return (time.perf_counter() - start) / calls

    one_round(4)
    calls = max(3, int(ROUND_SECONDS / one_round(10)))
    return 1e6 * statistics.median(one_round(calls) for _ in range(ROUNDS))


def microseconds(lib: Library, formula: Formula, host_inputs: Sequence[Any]) -> float:
    inputs = [lib.upload(array) for array in host_inputs]
    prepared = lib.prepare(lambda *arrays: formula(lib, *arrays))
    return microseconds_per_call(lambda: prepared(*inputs), lib.wait)


def run_cupric(benchmark: str, usage: str) -> list[list[str]]:
    """Runs a benchmark as the command line asks, prints its device, and gives its rows."""
    parser = argparse.ArgumentParser(description=usage)
    parser.add_argument("--cupric", help="the built benchmark; by default `cargo bench` runs it")
    parser.add_argument("filters", nargs="*")
    arguments = parser.parse_args()

    through_cargo = ["cargo", "bench", "--bench", benchmark, "--"]
    command = [arguments.cupric] if arguments.cupric else through_cargo
    on_gpu = {**os.environ, "CUPRIC_DEVICE": "cuda"}
    report = subprocess.check_output([*command, *arguments.filters], env=on_gpu, text=True)
    device, _, *rows = report.splitlines()
    print(f"{device}; microseconds per call\n")
    return [row.split() for row in rows]


def cell(value: float) -> str:
    return "n/a" if value == math.inf else f"{value:,.{1 if value < 100 else 0}f}"


def main() -> None:
    rows = run_cupric("workloads", __doc__)
    libraries = load_libraries()
    names = [lib.name for lib in libraries]
    columns = ["workload", "cupric", *names, "cupric / best peer", "kernels", "temporary bytes"]
    print("| " + " | ".join(columns) + " |\n|---|" + "--:|" * (len(columns) - 1))
    random = np.random.default_rng(1)
    for name, own, kernels, temporary in rows:
        formula, inputs = WORKLOADS[name]
        host_inputs = [each.draw(random) for each in inputs]
        peers = [
            math.inf if name in lib.cannot_run else microseconds(lib, formula, host_inputs)
            for lib in libraries
        ]
        times = [cell(value) for value in (float(own), *peers)]
        cells = [name, *times, f"{float(own) / min(peers):.2f}", kernels, temporary]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
