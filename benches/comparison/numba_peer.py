"""The twins in Numba of the kernels that `kernels/main.rs` times."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .timing import microseconds_per_call

# Numba still asks for this name, which NumPy has dropped.
setattr(np, "row_stack", np.vstack)  # noqa: B010

from numba import cuda, float32, guvectorize, uint32

TILE = 32
THREADS = 256
Call = Callable[[], Any]
RANDOM = np.random.default_rng(1)


def multiply(a: Any, b: Any, c: Any) -> None:
    left = cuda.shared.array((TILE, TILE), float32)
    right = cuda.shared.array((TILE, TILE), float32)
    (rows, inner), columns = a.shape, b.shape[1]
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    total = float32(0)
    for start in range(0, inner, TILE):
        left[y, x] = a[row, start + x] if row < rows and start + x < inner else float32(0)
        right[y, x] = b[start + y, column] if start + y < inner and column < columns else float32(0)
        cuda.syncthreads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    if row < rows and column < columns:
        c[row, column] = total


def step(dt: Any, bodies: Any, velocities: Any, moved: Any) -> None:
    tile = cuda.shared.array((THREADS, 4), float32)
    i, t, count = cuda.grid(1), cuda.threadIdx.x, len(bodies)
    own = min(i, count - 1)
    x, y, z = bodies[own, 0], bodies[own, 1], bodies[own, 2]
    ax = ay = az = float32(0)
    for start in range(0, count, THREADS):
        for part in range(4):
            tile[t, part] = bodies[start + t, part] if start + t < count else float32(0)
        cuda.syncthreads()
        for k in range(THREADS):
            dx, dy, dz = tile[k, 0] - x, tile[k, 1] - y, tile[k, 2] - z
            squared = dx * dx + (dy * dy + (dz * dz + float32(0.01)))
            strength = tile[k, 3] / (squared * math.sqrt(squared))
            ax, ay, az = ax + dx * strength, ay + dy * strength, az + dz * strength
        cuda.syncthreads()
    if i < count:
        for axis, acceleration in enumerate((ax, ay, az)):
            velocities[i, axis] += dt * acceleration
            moved[i, axis] = bodies[i, axis] + dt * velocities[i, axis]
        moved[i, 3] = bodies[i, 3]


def count_bytes(data: Any, counts: Any) -> None:
    own, t = cuda.shared.array(256, uint32), cuda.threadIdx.x
    own[t] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), len(data), cuda.gridsize(1)):
        cuda.atomic.add(own, data[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(counts, t, own[t])


def smooth(x: Any, keep: Any, out: Any) -> None:
    level = float32(0)
    for k in range(len(x)):
        level = keep * level + (float32(1) - keep) * x[k]
        out[k] = level


def add(a: Any, b: Any, total: Any) -> None:
    i = cuda.grid(1)
    if i < len(total):
        total[i] = a[i] + b[i]


def floats(*shape: int) -> Any:
    return cuda.to_device(RANDOM.normal(size=shape).astype(np.float32))


def launcher(kernel: Callable[..., None], blocks: Any, threads: Any, *arguments: Any) -> Call:
    configured = cuda.jit(kernel)[blocks, threads]
    return lambda: configured(*arguments)


def histogram() -> Call:
    data = cuda.to_device(RANDOM.integers(0, 256, 1 << 28, dtype=np.uint8))
    return launcher(count_bytes, 1024, 256, data, cuda.to_device(np.zeros(256, np.uint64)))


def row_filter() -> Call:
    """Its result is allocated once, and all its arguments are on the device."""
    types = ["void(float32[:], float32, float32[:])"]
    gufunc = guvectorize(types, "(n),()->(n)", target="cuda")(smooth)
    x, out = floats(1 << 15, 1024), floats(1 << 15, 1024)
    keep = cuda.to_device(np.full(len(x), 0.5, np.float32))
    return lambda: gufunc(x, keep, out=out)


WORKLOADS: dict[str, Callable[[], Call]] = {
    "matmul": lambda: launcher(
        multiply, (128, 128), (TILE, TILE), *(floats(4096, 4096) for _ in range(3))
    ),
    "nbody": lambda: launcher(
        step, 256, THREADS, np.float32(0.01), *(floats(1 << 16, parts) for parts in (4, 3, 4))
    ),
    "histogram": histogram,
    "row_filter": row_filter,
    "launch": lambda: launcher(add, 4, 256, *(floats(1024) for _ in range(3))),
}


def microseconds(name: str) -> float | None:
    if name not in WORKLOADS:
        return None
    return microseconds_per_call(WORKLOADS[name](), lambda _: cuda.synchronize())
