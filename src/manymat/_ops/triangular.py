"""Triangular solves."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._generated.bindings.solve_triangular import ROUTINE
from manymat._ops import residuals
from manymat._ops.algebra import adjoint, transpose, triangle
from manymat._ops.arrays import Arrays
from manymat._ops.op import Op, define
from manymat._ops.product import minus_product
from manymat._ops.tangent import Tangent, linear
from manymat._runtime import Array

SINGULAR = "Singular matrix"


def transposed(x: Any, trans: str) -> Any:
    return x if trans == "N" else transpose(x) if trans == "T" else adjoint(x)


def solved(
    xp: Arrays, op: Op, matrix: tuple[Array, ...], b: Any, trans: str, **options: str
) -> Any:
    """For a solver that has the option `trans`, and takes `b` last."""

    def solve(letter: str, x: Array) -> Array:
        return op(xp, *matrix, x, trans=letter, **options)

    def with_adjoint(g: Array) -> Array:
        if trans == "T":
            return solve("N", g.conj()).conj()
        return solve("C" if trans == "N" else "N", g)

    return linear(b, lambda x: solve(trans, x), with_adjoint)


def divide_left(xp: Arrays, t: Array, x: Any, uplo: str, diag: str = "N") -> Any:
    """inv(t) x."""
    return solved(xp, solve_triangular, (t,), x, "N", uplo=uplo, diag=diag)


def divide_right(xp: Arrays, x: Any, t: Array, uplo: str) -> Any:
    """x inv(t)."""
    return adjoint(solved(xp, solve_triangular, (t,), adjoint(x), "C", uplo=uplo))


def _solve_triangular(
    xp: Arrays, a: Array, out: Array, da: Tangent, db: Tangent, uplo: str, trans: str, diag: str
) -> Any:
    change = transposed(triangle(xp, da, uplo, is_strict=diag == "U"), trans)
    rest = db + minus_product(xp, change, out)
    return solved(xp, solve_triangular, (a,), rest, trans, uplo=uplo, diag=diag)


def well_conditioned(a: Array) -> Array:
    """In either triangle. The solution for a plain random one would overflow."""
    return a / a.shape[-1] + 2 * residuals.identity_like(a)


solve_triangular = define(
    "solve_triangular",
    ROUTINE,
    derivative=_solve_triangular,
    linear_in=("b",),
    fault=SINGULAR,
    prepare=lambda a, b: (np.tril(well_conditioned(a)), b),
    residual=residuals.solve_residual,
)
