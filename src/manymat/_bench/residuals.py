"""LAPACK's scaled residuals, for each matrix of a batch. A stable algorithm keeps them near 1."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# What LAPACK's own test suite accepts.
THRESHOLD = 30.0

Matrices = NDArray[Any]


def lu_residual(a: Matrices, lu: Matrices, piv: Matrices) -> Matrices:
    """|L U - P A| / (n |A| eps), for pivots that count from 0."""
    m, n = a.shape[-2:]
    steps = min(m, n)
    lower = np.tril(_wide(lu)[..., :steps], -1) + np.eye(m, steps)
    upper = np.triu(_wide(lu)[..., :steps, :])
    permuted = _wide(a).reshape(-1, m, n)
    each = np.arange(len(permuted))
    for k, p in enumerate(piv.reshape(-1, steps).T):
        permuted[each, k], permuted[each, p] = permuted[each, p], permuted[each, k].copy()
    return _scaled(lower @ upper - permuted.reshape(a.shape), n * _norm(a), lu)


def inverse_residual(a: Matrices, x: Matrices) -> Matrices:
    """|X A - I| / (n |A| |X| eps)."""
    n = a.shape[-1]
    return _scaled(_wide(x) @ _wide(a) - np.eye(n), n * _norm(a) * _norm(x), x)


def solve_residual(a: Matrices, b: Matrices, x: Matrices) -> Matrices:
    """|A x - b| / (|A| |x| eps), for the worst column."""
    errors = abs(_wide(a) @ _wide(x) - b).sum(-2) / abs(_wide(x)).sum(-2)
    return _scaled(errors[..., None, :], _norm(a), x)


def _wide(a: Matrices) -> Matrices:
    return a.astype(np.promote_types(a.dtype, np.float64))


def _norm(a: Matrices) -> Matrices:
    return np.asarray(abs(_wide(a)).sum(-2).max(-1))


def _scaled(error: Matrices, scale: Matrices, result: Matrices) -> Matrices:
    unit_roundoff = np.finfo(result.dtype).eps / 2
    return np.asarray(_norm(error) / scale / unit_roundoff)
