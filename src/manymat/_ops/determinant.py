"""Determinants, with derivatives of every order at any rank and scale."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from manymat._generated.bindings.det import ROUTINE as DET
from manymat._generated.bindings.slogdet import ROUTINE as SLOGDET
from manymat._ops import residuals
from manymat._ops.algebra import (
    COLUMNS,
    ROWS,
    adjoint,
    identity,
    inner,
    on_diagonal,
    only,
    transpose,
)
from manymat._ops.arrays import Arrays
from manymat._ops.lu import inv, lu_factor, lu_solve
from manymat._ops.op import define
from manymat._ops.scaling import exponent_of_largest, scaled, scaled_product
from manymat._ops.tangent import Tangent
from manymat._runtime import Array


def _det(xp: Arrays, a: Array, da: Tangent) -> Any:
    return inner(da, transpose(adjugate(xp, a)))


def _slogdet(xp: Arrays, a: Array, sign: Array, da: Tangent) -> Any:
    relative = inner(da, transpose(inv(xp, a)))
    return (relative - relative.conj()) * (sign / 2), relative.real


def _compute_adjugate(xp: Arrays, a: Array) -> list[Array]:
    with xp.quietly(a):
        if a.shape[-1] not in (2, 3):
            return _adjugate_by_lu(xp, a)
        return [transpose(_cofactors(xp, a)), xp.no_failures(a, a.ndim - 2)]


def _cofactors(xp: Arrays, a: Array) -> Array:
    """At order 2 or 3, where their rows and columns are the next ones round."""

    def after(rows: int, columns: int) -> Array:
        return xp.roll(a, (-rows, -columns), (ROWS, COLUMNS))

    if a.shape[-1] == 2:
        return xp.where(on_diagonal(xp, a), after(1, 1), -after(1, 1))
    return after(1, 1) * after(2, 2) - after(1, 2) * after(2, 1)


def _adjugate_by_lu(xp: Arrays, a: Array) -> list[Array]:
    """det(A) inv(A). From one factorization that is accurate however ill-conditioned A is, because
    the errors of a tiny pivot cancel (Stewart, "On the adjugate matrix", 1998)."""
    rows = exponent_of_largest(xp, a, COLUMNS)
    a = scaled(xp, a, -rows)
    columns = exponent_of_largest(xp, a, ROWS)
    a = scaled(xp, a, -columns)

    # Many tiny pivots in a chain would overflow. Noise the size of rounding error breaks it up.
    eps, steps = float(xp.finfo(a.dtype).eps), xp.arange(a.shape[-1], a)
    pivots = xp.launch(lu_factor.routine, [a])[0].diagonal(0, -2, -1)
    places = xp.astype(steps + 1, rows.dtype)
    noise = only(xp, (abs(pivots) < eps).any(-1)[..., None, None], xp.sin(places[:, None] * places))
    lu, piv, info = xp.launch(lu_factor.routine, [a + eps * noise])
    lu = xp.where(on_diagonal(xp, a) & (lu == 0), eps, lu)

    inverse, _ = xp.launch(lu_solve.routine, [lu, piv, identity(xp, a)], ("N",))
    pivots = lu.diagonal(0, -2, -1)
    fraction, exponent = scaled_product(xp, xp.where(piv == steps, pivots, -pivots))
    total = (exponent + (transpose(rows) + columns).sum((-2, -1)))[..., None, None]
    exponents = total - transpose(rows) - transpose(columns)
    return [scaled(xp, inverse * fraction[..., None, None], exponents), info * 0]


def _adjugate(xp: Arrays, a: Array, da: Tangent) -> Any:
    """Row j is linear in each column of A but the jth, so its change takes n more adjugates."""
    is_same = on_diagonal(xp, a)

    def change(x: Array) -> Array:
        replaced = xp.where(is_same[:, None, :], x[..., None, :, :], a[..., None, :, :])
        return only(xp, ~is_same[:, :, None], adjugate(xp, replaced)).sum(-3)

    # It is the determinant's Hessian, and so symmetric.
    return da.through(change, lambda g: adjoint(change(adjoint(g))))


def _of_moderate_determinant(a: Array) -> list[Array]:
    return [a * math.sqrt(math.e / a.shape[-1])]


_FACTS = {"tries_again": True, "takes_ragged": True, "prepare": _of_moderate_determinant}

det = define("det", DET, derivative=_det, residual=residuals.det_residual, **_FACTS)
slogdet = define(
    "slogdet",
    SLOGDET,
    derivative=_slogdet,
    residual=lambda a, sign, logarithm: residuals.det_residual(a, sign * np.exp(logarithm)),
    **_FACTS,
)
# Only derivatives call it.
adjugate = define(
    "adjugate", inv.routine, derivative=_adjugate, compute=_compute_adjugate, has_kernel=False
)
