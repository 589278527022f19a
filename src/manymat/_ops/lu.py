"""LU factorization, and the inverses and solves that rest on it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from manymat._generated.bindings.inv import ROUTINE as INV
from manymat._generated.bindings.lu_factor import ROUTINE as LU_FACTOR
from manymat._generated.bindings.lu_factor_npvt import ROUTINE as LU_FACTOR_NPVT
from manymat._generated.bindings.lu_solve import ROUTINE as LU_SOLVE
from manymat._generated.bindings.solve import ROUTINE as SOLVE
from manymat._ops import residuals, scaling
from manymat._ops.algebra import (
    COLUMNS,
    ROWS,
    adjoint,
    identity,
    largest,
    lower,
    on_diagonal,
    padded,
    part,
    upper,
)
from manymat._ops.arrays import Arrays
from manymat._ops.op import define
from manymat._ops.product import minus_product, product
from manymat._ops.tangent import ZERO, Tangent
from manymat._ops.triangular import (
    SINGULAR,
    divide_left,
    divide_right,
    solved,
    transposed,
    well_conditioned,
)
from manymat._runtime import Array

# Up to this order, `solve` never stores factors.
_LARGEST_FUSED = 64


def change_of_factors(xp: Arrays, lu: Array, change: Tangent) -> Any:
    """Of L and U, packed as in `lu`, for a change of their product."""
    m, n = lu.shape[-2:]
    k = min(m, n)
    head, u = lu[..., :k, :k], upper(xp, lu[..., :k, :])
    unit_lower = lower(xp, lu[..., :k], -1) + identity(xp, lu, m, k)
    if m > n:
        f = divide_right(xp, change, head, "U")
        turn = upper(xp, divide_left(xp, head, part(xp, f, ROWS, 0, k, m), "L", diag="U"))
        dl, du = f - product(xp, unit_lower, turn), product(xp, turn, u)
    else:
        # Nothing is divided by the last pivot, so it may be zero.
        head = xp.where(on_diagonal(xp, head) & (xp.arange(k, lu) == k - 1), 1, head)
        f = divide_left(xp, head, change, "L", diag="U")
        turn = lower(xp, divide_right(xp, part(xp, f, COLUMNS, 0, k, n), head, "U"), -1)
        dl, du = product(xp, unit_lower, turn), f - product(xp, turn, u)
    return padded(xp, lower(xp, dl, -1), COLUMNS, 0, k, n) + padded(
        xp, upper(xp, du), ROWS, 0, k, m
    )


def _exchanged(xp: Arrays, x: Tangent, piv: Array, m: int, backwards: bool = False) -> Tangent:
    """With its m rows exchanged as the pivots say, or the reverse."""
    if x is ZERO or not piv.shape[-1]:
        return x
    # Each exchange as an order of the rows. Then neighbours are composed, until one is left.
    rows, steps = xp.arange(m, piv), xp.arange(piv.shape[-1], piv)[:, None]
    partners = xp.clip(piv, 0, m - 1)[..., None]
    orders = xp.where(rows == steps, partners, xp.where(rows == partners, steps, rows))
    while (count := orders.shape[-2]) > 1:
        pairs = xp.take_along_axis(orders[..., : count - 1 : 2, :], orders[..., 1::2, :], -1)
        orders = xp.concatenate([pairs, orders[..., count - count % 2 :, :]], axis=-2)

    def by(order: Array) -> Any:
        def gather(y: Array) -> Array:
            shape = xp.broadcast_shapes(y.shape, (*order.shape, 1))
            indices = xp.broadcast_to(order[..., None], shape)
            return xp.take_along_axis(xp.broadcast_to(y, shape), indices, -2)

        return gather

    maps = by(orders[..., 0, :]), by(xp.argsort(orders[..., 0, :]))
    return x.through(*maps[:: -1 if backwards else 1])


def _lu_factor(xp: Arrays, lu: Array, piv: Array, da: Tangent) -> Any:
    return change_of_factors(xp, lu, _exchanged(xp, da, piv, lu.shape[-2]))


def _lu_factor_npvt(xp: Arrays, lu: Array, da: Tangent) -> Any:
    return change_of_factors(xp, lu, da)


def _lu_solve(
    xp: Arrays, lu: Array, piv: Array, out: Array, dlu: Tangent, db: Tangent, trans: str
) -> Any:
    unit_lower = lower(xp, lu, -1) + identity(xp, lu)
    change = product(xp, lower(xp, dlu, -1), upper(xp, lu)) + product(
        xp, unit_lower, upper(xp, dlu)
    )
    change = transposed(_exchanged(xp, change, piv, lu.shape[-1], backwards=True), trans)
    return solved(xp, lu_solve, (lu, piv), db + minus_product(xp, change, out), trans)


def _inv(xp: Arrays, out: Array, da: Tangent) -> Any:
    return minus_product(xp, product(xp, out, da), out)


def _solve(xp: Arrays, a: Array, out: Array, da: Tangent, db: Tangent) -> Any:
    rest = db + minus_product(xp, da, out)
    return rest.through(lambda x: solve(xp, a, x), lambda g: solve(xp, adjoint(a), g))


def _solve_with_shared_matrices(xp: Arrays, a: Array, b: Array) -> list[Array] | None:
    """A large matrix that several problems share is factored once, and so needs workspace once."""
    if a.shape[-1] <= _LARGEST_FUSED or b.shape[-2] != a.shape[-1]:
        return None
    shared = xp.distinct(a, own_axes=2)
    if math.prod(shared.shape[:-2]) >= max(math.prod(x.shape[:-2]) for x in (a, b)):
        return None
    with xp.quietly(a):
        # Stored factors can't be balanced, as `solve` balances rows of far-apart scales.
        rows = scaling.exponent_of_largest(xp, shared, COLUMNS)
        spread = largest(xp, rows, ROWS) + largest(xp, -rows, ROWS)
        rows = xp.where(spread > scaling.greatest_exponent(xp, a) // 2, -rows, 0)
        lu, piv, _ = xp.launch(LU_FACTOR, [scaling.scaled(xp, shared, rows)])
        inputs = xp.broadcast_to(lu, a.shape), piv, scaling.scaled(xp, b, rows)
        return list(xp.launch(LU_SOLVE, inputs, ("N",)))


def _with_pivots(lu: Array, piv: Array, b: Array) -> tuple[Array, ...]:
    return well_conditioned(lu), piv + (lu.shape[-1] - 1), b


def _lu_solve_residual(lu: Array, piv: Array, b: Array, x: Array) -> Array:
    a = (np.tril(lu, -1) + residuals.identity_like(lu)) @ np.triu(lu)
    return residuals.solve_residual(a, residuals.exchanged(b, piv), x)


_FACTORS = {"fault": "A pivot is zero", "warns": True, "tries_again": True}

lu_factor = define(
    "lu_factor",
    LU_FACTOR,
    takes_ragged=True,
    derivative=_lu_factor,
    residual=residuals.lu_residual,
    **_FACTORS,
)
lu_factor_npvt = define(
    "lu_factor_npvt",
    LU_FACTOR_NPVT,
    takes_ragged=True,
    derivative=_lu_factor_npvt,
    prepare=lambda a: [well_conditioned(a)],
    residual=residuals.lu_residual,
    **_FACTORS,
)
lu_solve = define(
    "lu_solve",
    LU_SOLVE,
    takes_ragged=True,
    derivative=_lu_solve,
    linear_in=("b",),
    fault=SINGULAR,
    prepare=_with_pivots,
    residual=_lu_solve_residual,
)
inv = define(
    "inv",
    INV,
    takes_ragged=True,
    derivative=_inv,
    fuses_backward=True,
    fault=SINGULAR,
    tries_again=True,
    residual=residuals.either_inverse_residual,
)
solve = define(
    "solve",
    SOLVE,
    takes_ragged=True,
    derivative=_solve,
    fuses_backward=True,
    linear_in=("b",),
    fault=SINGULAR,
    tries_again=True,
    compute=_solve_with_shared_matrices,
    residual=residuals.solve_residual,
)
