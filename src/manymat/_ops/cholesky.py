"""Positive definite matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._generated.bindings.cho_solve import ROUTINE as CHO_SOLVE
from manymat._generated.bindings.cholesky import ROUTINE as CHOLESKY
from manymat._ops import residuals
from manymat._ops.algebra import adjoint, lower, mirrored, triangle
from manymat._ops.arrays import Arrays
from manymat._ops.op import define
from manymat._ops.product import minus_product, product
from manymat._ops.tangent import Tangent
from manymat._ops.triangular import SINGULAR, divide_left, well_conditioned
from manymat._runtime import Array


def _cholesky(xp: Arrays, out: Array, da: Tangent, uplo: str) -> Any:
    factor = out if uplo == "L" else adjoint(out)
    half = divide_left(xp, factor, mirrored(xp, da, uplo), "L")
    inner = divide_left(xp, factor, adjoint(half), "L")
    change = lower(xp, product(xp, factor, (lower(xp, inner) + lower(xp, inner, -1)) * 0.5))
    return change if uplo == "L" else adjoint(change)


def _cho_solve(xp: Arrays, c: Array, out: Array, dc: Tangent, db: Tangent, uplo: str) -> Any:
    factor, change = triangle(xp, c, uplo), triangle(xp, dc, uplo)
    if uplo == "U":
        factor, change = adjoint(factor), adjoint(change)
    half = product(xp, change, adjoint(factor))
    rest = db + minus_product(xp, half + adjoint(half), out)
    return rest.through(lambda x: cho_solve(xp, c, x, uplo=uplo))


cholesky = define(
    "cholesky",
    CHOLESKY,
    takes_ragged=True,
    derivative=_cholesky,
    fuses_backward=True,
    fault="Matrix is not positive definite",
    tries_again=True,
    prepare=lambda a: [
        residuals.hermitian(a) + (4 * a.shape[-1] + 20) * residuals.identity_like(a)
    ],
    residual=lambda a, c: residuals.factors_residual(a, np.tril(c), adjoint(np.tril(c))),
)
cho_solve = define(
    "cho_solve",
    CHO_SOLVE,
    takes_ragged=True,
    derivative=_cho_solve,
    linear_in=("b",),
    fault=SINGULAR,
    prepare=lambda c, b: (np.tril(well_conditioned(c)), b),
    residual=lambda c, b, x: residuals.solve_residual(c @ adjoint(c), b, x),
)
