"""QR factorization."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._generated.bindings.qr_complete import ROUTINE as QR_COMPLETE
from manymat._generated.bindings.qr_r import ROUTINE as QR_R
from manymat._generated.bindings.qr_raw import ROUTINE as QR_RAW
from manymat._generated.bindings.qr_reduced import ROUTINE as QR_REDUCED
from manymat._ops import residuals
from manymat._ops.algebra import (
    COLUMNS,
    ROWS,
    adjoint,
    diagonal,
    identity,
    lower,
    padded,
    part,
    skew_part,
    upper,
)
from manymat._ops.arrays import Arrays
from manymat._ops.lu import change_of_factors
from manymat._ops.op import define
from manymat._ops.product import product
from manymat._ops.tangent import Tangent
from manymat._ops.triangular import divide_left, divide_right
from manymat._ops.vectors import completed, projector
from manymat._runtime import Array


def _qr_reduced(xp: Arrays, q: Array, r: Array, da: Tangent) -> tuple[Tangent, Tangent]:
    k, n = r.shape[-2:]
    b = divide_right(xp, part(xp, da, COLUMNS, 0, k, n), r[..., :k], "U")
    c = product(xp, adjoint(q), b)
    # Q^H dQ is skew, and must leave R triangular with a real diagonal.
    turn = skew_part(lower(xp, c) + lower(xp, c, -1))
    dr = upper(xp, product(xp, adjoint(q), da) - product(xp, turn, r))
    if q.shape[-2] == k:
        return product(xp, q, turn), dr
    return b - product(xp, q, c - turn), dr


def _qr_complete(xp: Arrays, q: Array, r: Array, da: Tangent) -> Any:
    m, n = r.shape[-2:]
    dq, dr = _qr_reduced(xp, q[..., :n], r[..., :n, :], da)
    if m <= n:
        return dq, dr
    return completed(xp, q, n, dq, dq), padded(xp, dr, ROWS, 0, n, m)


def _qr_r(xp: Arrays, a: Array, da: Tangent) -> Any:
    q, r = qr_reduced(xp, a)
    return _qr_reduced(xp, q, r, da)[1]


def _qr_raw(xp: Arrays, a: Array, h: Array, da: Tangent) -> Any:
    """The reflectors are the L of I - Q, factored without pivoting, and tau is its U's diagonal."""
    m, n = a.shape[-2:]
    k = min(m, n)
    q, r = qr_reduced(xp, a)
    dq, dr = _qr_reduced(xp, q, r, da)
    u = divide_left(xp, h[..., :k, :k], identity(xp, a, k) - q[..., :k, :], "L", diag="U")
    lu = lower(xp, h[..., :k], -1) + padded(xp, upper(xp, u), ROWS, 0, k, m)
    change = change_of_factors(xp, lu, -dq)
    dh = padded(xp, lower(xp, change, -1), COLUMNS, 0, k, n) + padded(xp, dr, ROWS, 0, k, m)
    return dh, diagonal(xp, part(xp, change, ROWS, 0, k, m))


def _residual(a: Array, q: Array, r: Array) -> Array:
    return np.maximum(residuals.factors_residual(a, q, r), residuals.orthogonality_residual(q))


qr_raw = define("qr", QR_RAW, derivative=_qr_raw, residual=residuals.raw_qr_residual)
qr_reduced = define("qr_reduced", QR_REDUCED, derivative=_qr_reduced, residual=_residual)
qr_complete = define(
    "qr_complete",
    QR_COMPLETE,
    derivative=_qr_complete,
    determined=lambda q, r: (q[..., : r.shape[-1]], projector(q[..., r.shape[-1] :]), r),
    residual=_residual,
)
qr_r = define(
    "qr_r",
    QR_R,
    derivative=_qr_r,
    residual=lambda a, r: residuals.factors_residual(adjoint(a) @ a, adjoint(r), r),
)
