"""Seeded sparse matrices, and checks of what cupric makes of them. Tests know it as `so`."""

import numpy as np
from scipy import io, sparse
from scipy.sparse import linalg

__all__ = ["io", "linalg", "sparse"]


def whole(shape, dtype, seed=0):
    """Small whole numbers, 0 among them, so that sums and products are exact in any order."""
    x, y = np.random.default_rng(seed).integers(-3, 4, [2, *np.atleast_1d(shape)])
    return (x + 1j * y if np.dtype(dtype).kind == "c" else x).astype(dtype)


def messy(shape, count, dtype, seed=0, skew=1):
    """Triplets in no order, with duplicates, explicit zeros and empty rows."""
    u, v = np.random.default_rng([seed, count]).random([2, count])
    rows = (u**skew * shape[0]).astype(int)
    rows -= rows % 5 == 3
    return sparse.coo_array((whole(count, dtype, seed), (rows, (v * shape[1]).astype(int))), shape)


def with_rows(lens, width, dtype):
    """A matrix whose rows have these numbers of entries."""
    rng = np.random.default_rng(1)
    columns = np.concatenate([rng.choice(width, n, replace=False) for n in lens])
    entries = (np.repeat(np.arange(len(lens)), lens), columns)
    return sparse.coo_array((whole(len(columns), dtype), entries), (len(lens), width))


def poisson(n):
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    return sparse.csr_array(sparse.kronsum(line, line))


def system(kind, dtype):
    """The Poisson matrix, changed so that it is of some kind."""
    a = poisson(14)
    side, rng = a.shape[0], np.random.default_rng(2)
    skew = sparse.triu(a, 1) - sparse.tril(a, -1)
    if np.dtype(dtype).kind == "c":
        a = a + 0.01j * skew
    scale = sparse.diags_array(np.geomspace(1, 30, side)[rng.permutation(side)])
    changed = {
        "definite": a,
        "badly scaled": scale @ a @ scale,
        "indefinite": a - 0.5 * sparse.eye_array(side),
        "unsymmetric": a + 0.4 * skew,
        "tall": sparse.vstack([a + 0.4 * skew, messy((60, side), 400, dtype)]),
        "wide": sparse.hstack([a, messy((side, 60), 400, dtype)]),
    }
    return sparse.csr_array(changed[kind]).astype(dtype)


def canonical(a, form):
    """SciPy leaves the indices of some results unsorted."""
    a = a.asformat("csc" if form == "csc" else "csr", copy=True)
    a.sum_duplicates()
    return a


def steps(name, a, b, rtol, **options):
    """The number of steps in which SciPy's true residual comes within the tolerance."""
    norms = []
    if name == "gmres":
        linalg.gmres(a, b, rtol=rtol, callback=norms.append, callback_type="pr_norm", **options)
        return np.asarray(len(norms))

    def look(x):
        norms.append(np.linalg.norm(b - a @ x) / np.linalg.norm(b))

    if name == "minres" and a.dtype.kind == "c":
        # SciPy's is only for real matrices, and GMRES without restarts is the same method.
        return steps("gmres", a, b, rtol, restart=len(b))
    getattr(linalg, name)(a, b, rtol=rtol / 1e6, callback=look, **options)
    return np.asarray(1 + np.flatnonzero(np.array(norms) <= rtol)[0])


def residual(a, x, b):
    return np.asarray(np.linalg.norm(b - a.astype(complex) @ x))


def ilu0(a):
    """The product of the factors, by elimination on the dense matrix."""
    lu, stored = a.toarray(), a.toarray() != 0
    for i in range(len(lu)):
        for k in np.flatnonzero(stored[i, :i]):
            lu[i, k] /= lu[k, k]
            lu[i, k + 1 :] -= stored[i, k + 1 :] * lu[i, k] * lu[k, k + 1 :]
    return (np.tril(lu, -1) + np.eye(len(lu))) @ np.triu(lu)


def eigenvalues(a, k, which):
    values = np.linalg.eigvalsh(a.astype(complex).toarray())
    rank = {"LM": -abs(values), "SM": abs(values), "LA": -values, "SA": values}[which]
    return np.sort(values[np.argsort(rank)[:k]])


def arpack_steps(a, k, which):
    products = []

    def counted(x):
        products.append(1)
        return a @ x

    start = np.random.default_rng(0).uniform(-1, 1, a.shape[0])
    linalg.eigsh(linalg.LinearOperator(a.shape, counted, dtype=a.dtype), k, which=which, v0=start)
    return np.asarray(len(products))
