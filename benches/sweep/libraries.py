"""The peers behind one interface, and the inputs that they draw from cupric's descriptions."""

import importlib
import io
import math
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from comparison.timing import Row

# A pool that has grown past this is emptied, to leave room for the other processes.
LARGEST_POOL = 4 << 30
# These take seconds to import, so only the rows that use them do.
LATE_MODULES = {
    "signal": "signal",
    "interpolate": "interpolate",
    "sparse": "sparse",
    "sparse_linalg": "sparse.linalg",
    "sp_io": "io",
}


def draw(xp: Any, description: Row) -> Any:
    """An array of CuPy or NumPy, from the distribution that `inputs.rs` has under that name."""
    shape, dtype = tuple(description["shape"]), description["dtype"]
    low, high, last = description["low"], description["high"], shape[-1]
    uniform = xp.random.random(shape)
    match description["distribution"]:
        case "Uniform":
            values = uniform * (high - low) + low
        case "Normal":
            values = xp.random.standard_normal(shape)
        case "Skewed":
            values = uniform**8 * high
        case "Quartic":
            values = uniform**4 * high
        case "Ascending":
            values = (xp.arange(last) + uniform) * (high / last)
        case "Permutation":
            values = uniform.argsort()
        case "PositiveDefinite":
            values = uniform @ uniform.swapaxes(-1, -2) / last + xp.eye(last)
        case "Blobs" | "Regions" as kind:
            ndimage = importlib.import_module(
                "scipy.ndimage" if xp is np else "cupyx.scipy.ndimage"
            )
            blobs = ndimage.gaussian_filter(uniform, 2) > 0.51
            values = blobs if kind == "Blobs" else ndimage.label(blobs)[0]
    if dtype.startswith("complex"):
        values = values + 1j * xp.random.uniform(low, high, shape)
    return values >= 1 if dtype == "bool" else values.astype(dtype)


class NumPy:
    """Also the base of the other peers."""

    def __init__(self, module: str = "numpy", scipy: str = "scipy") -> None:
        # The module that draws inputs.
        self.xp: Any = importlib.import_module(module)
        self.scipy = scipy
        self.modules = [self.xp, importlib.import_module(f"{scipy}.special")]
        self.helpers: Row = {
            "rng": self.xp.random.default_rng(1),
            "windows": self.xp.lib.stride_tricks.sliding_window_view,
            "sp_fft": importlib.import_module(f"{scipy}.fft"),
            "sp_linalg": importlib.import_module(f"{scipy}.linalg"),
            "ndimage": importlib.import_module(f"{scipy}.ndimage"),
            "BytesIO": io.BytesIO,
        }
        if self.xp is np:
            # CuPy has some distributions only in its module, where NumPy's are old and slow.
            self.helpers["random"] = self.helpers["rng"]
            self.helpers["cdist"] = importlib.import_module("scipy.spatial.distance").cdist

    def look_up(self, name: str) -> Any:
        if name in self.helpers:
            return self.helpers[name]
        if name in LATE_MODULES:
            return importlib.import_module(f"{self.scipy}.{LATE_MODULES[name]}")
        for module in self.modules:
            if hasattr(module, name):
                return getattr(module, name)
        raise NameError(f"{type(self).__name__} has no `{name}`")

    def adopt(self, array: Any) -> Any:
        """The library's own copy of an array of `xp`."""
        return array.copy()

    def sparse_matrix(self, form: str, array: Any) -> Any:
        """The CSR matrix that `inputs.rs` makes of an array of `xp`."""
        sparse = self.look_up("sparse")
        if form == "Laplacian":
            side = len(array)
            line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side), "csr")
            identity = sparse.eye(side, format="csr")
            return sparse.kron(line, identity, "csr") + sparse.kron(identity, line, "csr")
        side = array.shape[1] // 8
        rows, columns = ((u * side).astype("int32") for u in ((array[0] ** 2) ** 2, array[1]))
        return sparse.coo_matrix((array[2], (rows, columns)), (side, side)).tocsr()

    def to_host(self, array: Any) -> Any:
        return np.asarray(array.get() if hasattr(array, "get") else array)

    def describe(self, result: Any) -> Row:
        array = result if hasattr(result, "dtype") else np.asarray(result)
        return {"shape": list(array.shape), "dtype": str(array.dtype)}

    def wait(self) -> None:
        pass

    def trim(self) -> None:
        pass

    def temporary_bytes(self, call: Callable[[], Any]) -> int | None:
        """The most that a call holds, beyond what it returns."""
        tracemalloc.start()
        try:
            _results = call()
            held, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        return peak - held


class CuPy(NumPy):
    def __init__(self) -> None:
        super().__init__("cupy", "cupyx.scipy")
        self.wait()

    def wait(self) -> None:
        self.xp.cuda.runtime.deviceSynchronize()

    def trim(self) -> None:
        pool = self.xp.get_default_memory_pool()
        if pool.total_bytes() > LARGEST_POOL:
            pool.free_all_blocks()

    def temporary_bytes(self, call: Callable[[], Any]) -> int | None:
        held = [0]

        class Counter(self.xp.cuda.MemoryHook):  # type: ignore[name-defined, misc]
            name = "Counter"

            def malloc_postprocess(self, **event: int) -> None:
                held.append(held[-1] + event["mem_size"])

            def free_postprocess(self, **event: int) -> None:
                held.append(held[-1] - event["mem_size"])

        # A transform's workspace belongs to its cached plan, so the plan is made and dropped in view.
        plans = self.xp.fft.config.get_plan_cache()
        plans.clear()
        with Counter():
            _results = call()
            plans.clear()
        return max(held) - held[-1]


class PyTorch(NumPy):
    def __init__(self, *, cpu: bool) -> None:
        # PyTorch comes first, so that CuPy loads no other copies of NVIDIA's libraries.
        self.torch: Any = importlib.import_module("torch")
        self.source = NumPy() if cpu else CuPy()
        self.xp, self.is_on_gpu = self.source.xp, not cpu
        self.modules = [self.torch, self.torch.special]
        device = self.torch.device("cpu" if cpu else "cuda")
        self.helpers = {
            "device": device,
            "fft_convolve": self.fft_convolve,
            # PyTorch's own also computes the indices, which it has no way to leave out.
            "sort": lambda a, axis=-1: self.torch.sort(a, axis).values,
            "inf": math.inf,
            # A tensor of one value, for a distribution's parameter.
            "filled": lambda value, n: self.torch.full((1,), value, device=device).expand(n),
        }

    def fft_convolve(self, a: Any, b: Any) -> Any:
        length, fft = len(a) + len(b) - 1, self.torch.fft
        padded = 1 << (length - 1).bit_length()
        return fft.irfft(fft.rfft(a, padded) * fft.rfft(b, padded), padded)[:length]

    def adopt(self, array: Any) -> Any:
        self.source.wait()
        tensor = self.torch.from_dlpack(array).clone()
        self.wait()
        return tensor

    def sparse_matrix(self, form: str, array: Any) -> Any:
        own = self.source.sparse_matrix(form, array)
        parts = map(self.adopt, (own.indptr, own.indices, own.data))
        return self.torch.sparse_csr_tensor(*parts, own.shape)

    def to_host(self, array: Any) -> Any:
        is_tensor = isinstance(array, self.torch.Tensor)
        return array.numpy(force=True) if is_tensor else np.asarray(array)

    def wait(self) -> None:
        if self.is_on_gpu:
            self.torch.cuda.synchronize()

    def trim(self) -> None:
        self.source.trim()
        if self.is_on_gpu and self.torch.cuda.memory_reserved() > LARGEST_POOL:
            self.torch.cuda.empty_cache()

    def temporary_bytes(self, call: Callable[[], Any]) -> int | None:
        return None


def load(name: str, *, cpu: bool) -> NumPy:
    return PyTorch(cpu=cpu) if name == "PyTorch" else {"NumPy": NumPy, "CuPy": CuPy}[name]()
