"""Evaluates Python expressions for the Rust tests: one line of JSON in, and one out."""

import json
import math
import sys
import types
import warnings

import ml_dtypes
import numpy as np


def is_inexact(dtype):
    return dtype.kind in "fc" or dtype == ml_dtypes.bfloat16


def edges(name):
    """A type's edge values: limits, ties and special values, then seeded values of many sizes."""
    dtype, random = np.dtype(name), np.random.default_rng(1)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        near = [0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 30, 31, 32, 39, 63, 64, 125, high - 1, high]
        fixed = [*near, *(-x for x in near), low, high // 2 + 1]
        drawn = random.integers(low, high, 16, dtype=dtype)
        return np.concatenate([np.array([x for x in fixed if x >= low], dtype), drawn])
    limits = ml_dtypes.finfo(dtype)
    if dtype.kind == "c":
        parts = [0.0, -0.0, 1, -1, 0.5, -2.5, np.inf, -np.inf, np.nan]
        fixed = [complex(x, y) for x in parts for y in parts]
        drawn = random.normal(size=(24, 2)) * 10 ** random.uniform(-2, 1, (24, 2))
        return np.array([*fixed, 0.6 + 0.8j, 2, 3, *(complex(*z) for z in drawn)], dtype)
    small = [limits.smallest_subnormal, limits.smallest_normal, limits.eps]
    sizes = [0.0, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, 127.5, 255.5, 4097, 2**31, 2**63, limits.max, np.inf]
    fixed = [sign * float(x) for x in small + sizes for sign in (1, -1)]
    drawn = random.normal(size=40) * 10 ** random.uniform(-2, 2, 40)
    return np.array([*fixed, np.nan, *drawn]).astype(dtype)


def differences(ours, expected, ulps=0, either_zero=False, inputs=(), room=0):
    """An empty string if the arrays agree, and otherwise where they do not.

    Floats may differ by `ulps` units in the last place plus the absolute tolerance `room`. With
    `either_zero`, 0.0 matches -0.0. A wrong element is shown with its `inputs`, if they are given.
    """
    expected = np.asarray(expected)
    if (ours.dtype, ours.shape) != (expected.dtype, expected.shape):
        return f"{ours.dtype} {ours.shape}, expected {expected.dtype} {expected.shape}"
    agree = ours == expected
    if is_inexact(ours.dtype):
        a, b = ours.astype(np.clongdouble), expected.astype(np.clongdouble)
        limits = ml_dtypes.finfo(ours.dtype)
        size = np.maximum(*(np.nan_to_num(abs(part), posinf=0) for part in (b.real, b.imag)))
        room = room + ulps * np.maximum(size * float(limits.eps), float(limits.smallest_subnormal))
        agree = True
        for x, y in ((a.real, b.real), (a.imag, b.imag)):
            signs_agree = either_zero | (x != 0) | (y != 0) | (np.signbit(x) == np.signbit(y))
            agree &= signs_agree & ((x == y) | (abs(x - y) <= room)) | np.isnan(x) & np.isnan(y)
    wrong = [tuple(at) for at in np.argwhere(~agree)]
    given = [np.broadcast_to(each, ours.shape) for each in inputs]
    shown = [f"{[str(g[at]) for g in given] or at}: {ours[at]}, not {expected[at]}" for at in wrong]
    return f"{len(wrong)} differ\n  " + "\n  ".join(shown[:6]) if wrong else ""


def differences_at_scale(ours, expected, ulps):
    """As `differences`, in units of the largest finite value, and in the type of `ours`."""
    expected = np.asarray(expected).astype(ours.dtype)
    largest = float(abs(expected[np.isfinite(expected)]).max(initial=0))
    room = ulps * largest * float(ml_dtypes.finfo(ours.dtype).eps)
    return differences(ours, expected, either_zero=True, room=room)


def cast(x, name):
    """`astype`, with floats saturating to integers as they do in Rust."""
    dtype = np.dtype(name)
    x = x.astype(np.float32) if x.dtype == ml_dtypes.bfloat16 else x
    x = x.real if dtype.kind not in "cb" else x
    if dtype.kind not in "iu" or not is_inexact(x.dtype):
        return x.astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array(
        [0 if math.isnan(v) else int(min(max(v, low), high)) for v in x.tolist()], dtype
    )


def sample(name, seed):
    """A seeded array to print: any shape, and values of one size or of many."""
    random, dtype = np.random.default_rng(seed), np.dtype(name)
    shape = random.choice([0, 1, 2, 3, 5, 7, 12, 40], random.integers(4), p=[0.02] + [0.14] * 7)
    if seed % 3 == 0 or not is_inexact(dtype):
        return np.asarray(random.choice(random.choice(edges(name), 4), shape))
    scale, decimals = 10.0 ** random.integers(-6, 10), random.integers(9)
    x, y = (np.round(random.normal(size=shape), decimals) * scale for _ in range(2))
    return np.asarray(x + 1j * y if dtype.kind == "c" else x).astype(dtype)


def load(name: str, source: str) -> str:
    """Makes another script a module, which later questions can name."""
    globals()[name] = sys.modules[name] = types.ModuleType(name)
    exec(source, vars(sys.modules[name]))  # noqa: S102 (the tests' own file)
    return name


def answer(code, ours):
    if ours:
        ours = np.frombuffer(bytes.fromhex(ours["hex"]), ours["dtype"]).reshape(ours["shape"])
    value = eval(code, {**globals(), "ours": ours})
    if isinstance(value, str):
        return value
    return {"dtype": value.dtype.name, "shape": value.shape, "hex": value.tobytes().hex()}


warnings.simplefilter("ignore")
for line in sys.stdin:
    try:
        reply = answer(**json.loads(line))
    except Exception as failure:  # noqa: BLE001 (the test that asked reports it)
        reply = {"failure": repr(failure)}
    print(json.dumps(reply), flush=True)
