"""Solves with a band matrix. Column r of `ab` is the diagonal r - n // 2 below A's main one."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._generated.bindings.solve_banded import ROUTINE
from manymat._ops.algebra import COLUMNS, ROWS, padded, part
from manymat._ops.arrays import Arrays
from manymat._ops.op import define
from manymat._ops.tangent import Tangent
from manymat._ops.triangular import SINGULAR, solved
from manymat._runtime import Array


def _lowered(xp: Arrays, x: Any, by: int, m: int) -> Any:
    """Its m rows, moved down by so many."""
    start, stop = max(0, -by), min(m, m - by)
    return padded(xp, part(xp, x, ROWS, start, stop, m), ROWS, start + by, stop + by, m)


def _times(column: Tangent, x: Array) -> Tangent:
    return column.through(lambda c: c * x, lambda g: (g * x.conj()).sum(COLUMNS)[..., None])


def _solve_banded(xp: Arrays, ab: Array, out: Array, dab: Tangent, db: Tangent, trans: str) -> Any:
    (m, n), rest = ab.shape[-2:], db
    for r in (r for r in range(n) if abs(r - n // 2) < m):
        column = part(xp, dab.conj() if trans == "C" else dab, COLUMNS, r, r + 1, n)
        if trans == "N":
            rest = rest - _lowered(xp, _times(column, out), r - n // 2, m)
        else:
            rest = rest - _times(column, _lowered(xp, out, n // 2 - r, m))
    return solved(xp, solve_banded, (ab,), rest, trans)


def _dominant(ab: Array, b: Array) -> tuple[Array, Array]:
    n = ab.shape[-1]
    return ab + np.asarray(3 * n * np.eye(1, n, n // 2, dtype=ab.dtype), like=ab), b


def _residual(ab: Array, b: Array, x: Array) -> Array:
    """|A x - b| / (|A| |x| eps)."""
    (m, n), errors = ab.shape[-2:], -b.astype(np.promote_types(b.dtype, float))
    for by in range(max(-(n // 2), 1 - m), min(n - n // 2, m)):
        rows = slice(max(0, -by), min(m, m - by))
        terms = ab[..., rows, by + n // 2, None].astype(errors.dtype) * x[..., rows, :]
        errors[..., rows.start + by : rows.stop + by, :] += terms
    size = abs(ab).sum(-1).max(-1) * float(np.finfo(x.dtype).eps) / 2
    return (abs(errors).sum(-2) / abs(x).sum(-2)).max(-1) / size


solve_banded = define(
    "solve_banded",
    ROUTINE,
    derivative=_solve_banded,
    linear_in=("b",),
    fault=SINGULAR,
    prepare=_dominant,
    residual=_residual,
)
