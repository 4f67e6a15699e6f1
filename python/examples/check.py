"""Hands one library's tensors to the module of scores.rs, and checks what comes back.

Usage: python3 python/examples/check.py [numpy | cupy | torch | jax] [the built module]
"""

import gc
import importlib
import sys
import weakref
from importlib.machinery import ExtensionFileLoader
from importlib.util import module_from_spec, spec_from_loader
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_equal, assert_raises, assert_raises_regex

HOST = np.random.default_rng(1).normal(size=(300, 2000)).astype(np.float32)


def load(path: str) -> Any:
    spec = spec_from_loader("scores", ExtensionFileLoader("scores", path))
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class Peer:
    """A library, with its arrays on a GPU if it has one."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.xp: Any = importlib.import_module("jax.numpy" if name == "jax" else name)

    def array(self, host: Any) -> Any:
        device = {"device": "cuda"} if self.name == "torch" else {}
        return self.xp.asarray(host.copy(), **device)

    def values(self, result: Any) -> Any:
        return np.array(self.xp.from_dlpack(result).tolist(), np.float32)


def check_softmax(scores: Any, peer: Peer) -> None:
    """A strided view is read where it is, after the work that makes it."""
    before = scores.bytes_moved()
    result = scores.softmax((peer.array(HOST) * 2)[1:, ::2])
    terms = np.exp(HOST[1:, ::2] * 2)
    for _ in range(2):
        assert_allclose(peer.values(result), terms / terms.sum(-1, keepdims=True), rtol=1e-5)
    assert_equal(scores.bytes_moved() - before, terms.nbytes, "only the result is allocated")


def check_errors(scores: Any, peer: Peer) -> None:
    x, rows = peer.array(HOST), peer.array(np.array([2, 300], np.int32))
    assert_raises_regex(IndexError, "index 300 is out of range", scores.parts, x, rows)
    assert_raises_regex(TypeError, "holds int32, and float32 was", scores.softmax, rows)
    assert_raises_regex(TypeError, "a list is not a tensor", scores.softmax, [1.0])
    assert_raises(ValueError, scores.softmax(x).__dlpack__, stream=0)
    assert_raises(BufferError, scores.softmax(x).__dlpack__, dl_device=(2, 99))


def check_lifetimes(scores: Any) -> None:
    """A result neither holds its input, nor sees later writes to it."""
    x = HOST.copy()
    chosen, column = scores.parts(x, np.array([-1], np.int32))
    x[:] = 0
    watcher = weakref.ref(x)
    del x
    gc.collect()
    assert watcher() is None, "the input is still borrowed"
    assert_equal(np.from_dlpack(chosen), HOST[-1:])
    assert_equal(np.from_dlpack(column), HOST[:, 0])


class OldTensor:
    """Hides DLPack 1 from both sides."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor
        self.__dlpack_device__ = tensor.__dlpack_device__

    def __dlpack__(self, stream: int | None = None) -> Any:
        return self.tensor.__dlpack__(stream=stream)


def check_old_protocol(scores: Any) -> None:
    result: Any = OldTensor(scores.softmax(OldTensor(np.zeros(4, np.float32))))
    assert '"dltensor"' in repr(result.__dlpack__())
    assert_equal(np.from_dlpack(result), [0.25] * 4)


def main() -> None:
    peer = Peer(sys.argv[1] if len(sys.argv) > 1 else "numpy")
    scores = load(sys.argv[2] if len(sys.argv) > 2 else "target/debug/examples/libscores.so")
    check_softmax(scores, peer)
    check_errors(scores, peer)
    check_lifetimes(scores)
    check_old_protocol(scores)
    if peer.name in ("cupy", "torch"):
        side = peer.xp.cuda.Stream()
        with peer.xp.cuda.stream(side) if peer.name == "torch" else side:
            check_softmax(scores, peer)
    print(f"{peer.name}: right, with no copies")


if __name__ == "__main__":
    main()
