"""What the rows compute. `workloads/formulas.rs` has the same formulas under the same names."""

from typing import Any

from .peers import Formula, Library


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
    return lib.permuted((lib.to_float32(x) / 255 - mean) / std, (0, 3, 1, 2))


def softmax(lib: Library, x: Any) -> Any:
    e = lib.math.exp(x - lib.math.amax(x, axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def layernorm(lib: Library, x: Any, gain: Any, bias: Any) -> Any:
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = (centred**2).mean(axis=-1, keepdims=True)
    return centred / lib.math.sqrt(variance + 1e-5) * gain + bias


def nearest_centre(_: Library, x: Any, centres: Any) -> Any:
    return ((x[:, None] - centres) ** 2).sum(-1).argmin(1)


def chain(lib: Library, a: Any, b: Any) -> Any:
    return lib.math.tanh(a * b + 1) * a - lib.math.sqrt(b * b + 2) / (a + 3)


def add(_: Library, a: Any, b: Any) -> Any:
    return a + b


FORMULAS: dict[str, Formula] = {
    "add": add,
    "add_f16": add,
    "add_u8": add,
    "add_shifted": lambda _, a, b: a[1:] + b[:-1],
    "add_offset": lambda _, a, b: a[1:-2] + b[3:],
    "add_offset_u8": lambda _, a, b: a[1:-2] + b[3:],
    "add_transposed": lambda _, a, b: a + b.T,
    "transpose": lambda lib, m: lib.permuted(m, tuple(range(m.ndim))[::-1]),
    "multiply": lambda _, a, b: a * b,
    "waves": lambda lib, a, b: lib.math.sin(a) * lib.math.cos(b),
    "sub_3d": lambda _, a: a - a.swapaxes(0, 2),
    "image_to_planar": image_to_planar,
    "complex_mul": lambda _, a, b: a * b.conj(),
    "black_scholes": black_scholes,
    "haversine": haversine,
    "stencil": stencil,
    "chain": chain,
    "sum": lambda _, a: a.sum(),
    "sum_axis0": lambda _, m: m.sum(0),
    "sum_axis1": lambda _, m: m.sum(1),
    "argmax": lambda _, a: a.argmax(),
    "argmax_axis1": lambda _, m: m.argmax(1),
    "var_axis1": lambda _, m: m.var(1),
    "var_axis1_f64": lambda _, m: m.var(1),
    "mse": lambda _, a, b: ((a - b) ** 2).mean(),
    "softmax": softmax,
    "layernorm": layernorm,
    "nearest_centre": nearest_centre,
    "cumsum": lambda _, a: a.cumsum(-1),
    "mask_select": lambda _, a: a[a > 0.5],
    "gather": lambda _, a, indices: a[indices],
    "sort": lambda lib, a: lib.math.sort(a),
}
