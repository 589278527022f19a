"""Solves with band matrices. Column r of `ab` is the diagonal r - n // 2 below A's main one."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._generated.bindings.solve_banded import ROUTINE as BANDED
from manymat._generated.bindings.solve_tridiagonal import ROUTINE as TRIDIAGONAL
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


def _times(diagonal: Tangent, x: Array) -> Tangent:
    return diagonal.through(lambda d: d[..., None] * x, lambda g: (g * x.conj()).sum(COLUMNS))


def _solve_banded(xp: Arrays, ab: Array, out: Array, dab: Tangent, db: Tangent, trans: str) -> Any:
    (m, n), rest = ab.shape[-2:], db
    for r in (r for r in range(n) if abs(r - n // 2) < m):
        column = part(xp, dab.conj() if trans == "C" else dab, COLUMNS, r, r + 1, n)
        diagonal = column.through(lambda c: c[..., 0], lambda g: g[..., None])
        if trans == "N":
            rest = rest - _lowered(xp, _times(diagonal, out), r - n // 2, m)
        else:
            rest = rest - _times(diagonal, _lowered(xp, out, n // 2 - r, m))
    return solved(xp, solve_banded, (ab,), rest, trans)


def _solve_tridiagonal(
    xp: Arrays,
    dl: Array,
    d: Array,
    du: Array,
    out: Array,
    ddl: Tangent,
    dd: Tangent,
    ddu: Tangent,
    db: Tangent,
    trans: str,
) -> Any:
    changes = [x.conj() if trans == "C" else x for x in (ddl, dd, ddu)]
    below, main, above = changes if trans == "N" else reversed(changes)
    m, rest = d.shape[-1], db - _times(main, out)
    if m > 1:
        rest = rest - padded(xp, _times(below, out[..., :-1, :]), ROWS, 1, m, m)
        rest = rest - padded(xp, _times(above, out[..., 1:, :]), ROWS, 0, m - 1, m)
    return solved(xp, solve_tridiagonal, (dl, d, du), rest, trans)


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


def _three_diagonals(dl: Array, d: Array, du: Array, b: Array) -> tuple[Array, ...]:
    places = np.asarray(np.arange(d.shape[-1] - 1) % dl.shape[-1], like=d)
    return dl.take(places, -1), d + 9, du.take(places, -1), b


def _tridiagonal_residual(dl: Array, d: Array, du: Array, b: Array, x: Array) -> Array:
    ab = np.zeros((*d.shape, 3), d.dtype, like=d)
    ab[..., 1:, 0], ab[..., 1], ab[..., :-1, 2] = du, d, dl
    return _residual(ab, b, x)


solve_banded = define(
    "solve_banded",
    BANDED,
    derivative=_solve_banded,
    linear_in=("b",),
    fault=SINGULAR,
    prepare=_dominant,
    residual=_residual,
)
solve_tridiagonal = define(
    "solve_tridiagonal",
    TRIDIAGONAL,
    derivative=_solve_tridiagonal,
    linear_in=("b",),
    fault=SINGULAR,
    prepare=_three_diagonals,
    residual=_tridiagonal_residual,
)
