"""LAPACK's scaled residuals, for each matrix of a batch. A stable algorithm keeps them near 1.

They are computed where the arrays are, NumPy's or CuPy's.
"""

from __future__ import annotations

import numpy as np

from manymat._backends import Array

# What LAPACK's own test suite accepts.
THRESHOLD = 30.0


def lu_residual(a: Array, lu: Array, piv: Array) -> Array:
    """|L U - P A| / (n |A| eps), for pivots in a NumPy array that count from 0."""
    m, n = a.shape[-2:]
    steps = min(m, n)
    lower = np.tril(_wide(lu)[..., :steps], -1) + np.asarray(np.eye(m, steps), like=a)
    upper = np.triu(_wide(lu)[..., :steps, :])
    rows, pivots = a.reshape(-1, n), piv.reshape(-1, steps)
    order, firsts = np.arange(len(rows)), np.arange(0, len(rows), m)
    for k, p in enumerate(pivots.T):
        order[firsts + k], order[firsts + p] = order[firsts + p], order[firsts + k]
    permuted = rows[np.asarray(order, like=a)].reshape(a.shape)
    return _scaled(lower @ upper - permuted, n * _norm(a), lu)


def inverse_residual(a: Array, x: Array) -> Array:
    """|X A - I| / (n |A| |X| eps)."""
    n = a.shape[-1]
    return _scaled(_wide(x) @ _wide(a) - np.asarray(np.eye(n), like=a), n * _norm(a) * _norm(x), x)


def solve_residual(a: Array, b: Array, x: Array) -> Array:
    """|A x - b| / (|A| |x| eps), for the worst column."""
    errors = abs(_wide(a) @ _wide(x) - b).sum(-2) / abs(_wide(x)).sum(-2)
    return _scaled(errors[..., None, :], _norm(a), x)


def product_residual(a: Array, b: Array, c: Array) -> Array:
    """|A B - C| / (|A| |B| eps)."""
    return _scaled(_wide(a) @ _wide(b) - c, _norm(a) * _norm(b), c)


def _wide(a: Array) -> Array:
    return a.astype(np.promote_types(a.dtype, np.float64), copy=False)


def _norm(a: Array) -> Array:
    return abs(_wide(a)).sum(-2).max(-1)


def _scaled(error: Array, scale: Array, result: Array) -> Array:
    unit_roundoff = float(np.finfo(result.dtype).eps) / 2
    return _norm(error) / scale / unit_roundoff
