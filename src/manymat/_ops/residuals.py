"""LAPACK's scaled residuals, for each matrix of a batch. A stable algorithm keeps them near 1.

They are computed where the arrays are, NumPy's or CuPy's.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from manymat._backends import Array, backend_of
from manymat._ops.algebra import adjoint as adjoint

# What LAPACK's own test suite accepts.
THRESHOLD = 30.0


def lu_residual(a: Array, lu: Array, piv: Array) -> Array:
    """|L U - P A| / (n |A| eps), for pivots that count from 0."""
    m, n = a.shape[-2:]
    steps = min(m, n)
    lower = np.tril(_wide(lu)[..., :steps], -1) + np.asarray(np.eye(m, steps), like=a)
    upper = np.triu(_wide(lu)[..., :steps, :])
    return _scaled(lower @ upper - exchanged(a, piv), n * _norm(a), lu)


def exchanged(a: Array, piv: Array) -> Array:
    """P A."""
    m, n = a.shape[-2:]
    rows, pivots = a.reshape(-1, n), backend_of(piv, "piv").download(piv.copy("C"))
    order, firsts = np.arange(len(rows)), np.arange(0, len(rows), m)
    for k, p in enumerate(pivots.reshape(-1, piv.shape[-1]).T):
        order[firsts + k], order[firsts + p] = order[firsts + p], order[firsts + k]
    return rows[np.asarray(order, like=a)].reshape(a.shape)


def inverse_residual(a: Array, x: Array) -> Array:
    """|X A - I| / (n |A| |X| eps)."""
    n = a.shape[-1]
    return _scaled(_wide(x) @ _wide(a) - np.asarray(np.eye(n), like=a), n * _norm(a) * _norm(x), x)


def either_inverse_residual(a: Array, x: Array) -> Array:
    """Libraries differ in whether they make X A - I or A X - I small."""
    right = inverse_residual(a.swapaxes(-1, -2), x.swapaxes(-1, -2))
    return np.minimum(inverse_residual(a, x), right)


def det_residual(a: Array, det: Array) -> Array:
    """The relative error over n cond(A) eps, by the array library's own solver."""
    error = det / np.linalg.det(_wide(a)) - 1
    condition = _norm(a) * _norm(np.linalg.inv(_wide(a)))
    return _scaled(error[..., None, None], a.shape[-1] * condition, det)


def values_residual(a: Array, values: Array, reference: Callable[[Array], Array]) -> Array:
    """The largest error of eigenvalues or singular values, over max(m, n) |A| eps."""
    errors = values - reference(_wide(a))
    return _scaled(errors[..., None, :], max(a.shape[-2:]) * _norm(a), values)


def reference_singular_values(a: Array) -> Array:
    return np.linalg.svd(a, compute_uv=False)


def fit_residual(a: Array, rcond: float, b: Array, x: Array) -> Array:
    """The error of pinv(A) b, over the bound max(m, n) cond(A)^2 |pinv(A)| |b| eps."""
    inverse = np.linalg.pinv(_wide(a), rcond)
    bound = max(a.shape[-2:]) * (_norm(a) * _norm(inverse)) ** 2 * _norm(inverse) * _norm(b)
    return _scaled(inverse @ b - x, bound, x)


def solve_residual(a: Array, b: Array, x: Array) -> Array:
    """|A x - b| / (|A| |x| eps), for the worst column."""
    errors = abs(_wide(a) @ _wide(x) - b).sum(-2) / abs(_wide(x)).sum(-2)
    return _scaled(errors[..., None, :], _norm(a), x)


def product_residual(a: Array, b: Array, c: Array) -> Array:
    """|A B - C| / (|A| |B| eps)."""
    return _scaled(_wide(a) @ _wide(b) - c, _norm(a) * _norm(b), c)


def factors_residual(a: Array, left: Array, right: Array) -> Array:
    """|left right - A| / (max(m, n) |A| eps), for the factors of any decomposition."""
    return _scaled(_wide(left) @ _wide(right) - a, max(a.shape[-2:]) * _norm(a), a)


def orthogonality_residual(q: Array) -> Array:
    """|Q^H Q - I| / (m eps)."""
    m, n = q.shape[-2:]
    return _scaled(adjoint(_wide(q)) @ _wide(q) - np.asarray(np.eye(n), like=q), m, q)


def raw_qr_residual(a: Array, h: Array, tau: Array) -> Array:
    """For geqrf's results: |Q R - A|, or how far a reflector is from unitary if that is worse."""
    m, n = a.shape[-2:]
    v = np.tril(_wide(h), -1) + np.asarray(np.eye(m, n), like=a)
    product, tau = np.triu(_wide(h)), _wide(tau)
    for k in reversed(range(min(m, n))):
        column = v[..., k : k + 1]
        product -= tau[..., k, None, None] * column * (adjoint(column) @ product)
    defects = abs(tau) ** 2 * (abs(v[..., : min(m, n)]) ** 2).sum(-2) - 2 * tau.real
    error = _scaled(product - a, max(m, n) * _norm(a), a)
    return np.maximum(error, _scaled(defects[..., None, :], m, a))


def eigh_residual(a: Array, w: Array, v: Array) -> Array:
    """The worse of |V W V^H - A| and |V^H V - I|, as scaled above."""
    error = factors_residual(a, _wide(v) * w[..., None, :], adjoint(v))
    return np.maximum(error, orthogonality_residual(v))


def svd_residual(a: Array, u: Array, s: Array, vh: Array) -> Array:
    """The worst of |U S Vh - A| and both factors' orthogonality."""
    count = s.shape[-1]
    error = factors_residual(a, _wide(u[..., :count]) * s[..., None, :], vh[..., :count, :])
    return np.maximum(error, np.maximum(*map(orthogonality_residual, (u, adjoint(vh)))))


def hermitian(a: Array) -> Array:
    return (a + adjoint(a)).copy("C")


def identity_like(a: Array, *shape: int) -> Array:
    """By default in the shape of the matrices."""
    return np.asarray(np.eye(*(shape or a.shape[-2:]), dtype=a.dtype), like=a)


def _wide(a: Array) -> Array:
    return a.astype(np.promote_types(a.dtype, np.float64), copy=False)


def _norm(a: Array) -> Array:
    return abs(_wide(a)).sum(-2).max(-1)


def _scaled(error: Array, scale: Array, result: Array) -> Array:
    unit_roundoff = float(np.finfo(result.dtype).eps) / 2
    return _norm(error) / scale / unit_roundoff
