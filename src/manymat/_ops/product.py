"""Matrix products."""

from __future__ import annotations

from typing import Any

from manymat._generated.bindings.matmul import ROUTINE
from manymat._ops import residuals
from manymat._ops.algebra import adjoint
from manymat._ops.arrays import Arrays
from manymat._ops.op import define
from manymat._ops.tangent import Tangent
from manymat._runtime import Array


def product(xp: Arrays, first: Any, *others: Any) -> Any:
    """From left to right. One factor may be a Tangent."""
    for factor in others:
        first = _times(xp, first, factor)
    return first


def _times(xp: Arrays, a: Any, b: Any) -> Any:
    if type(a) is Tangent:
        return a.through(lambda x: matmul(xp, x, b), lambda g: matmul(xp, g, adjoint(b)))
    if type(b) is Tangent:
        return b.through(lambda x: matmul(xp, a, x), lambda g: matmul(xp, adjoint(a), g))
    return matmul(xp, a, b)


def _matmul(xp: Arrays, x1: Array, x2: Array, dx1: Tangent, dx2: Tangent) -> Any:
    return product(xp, dx1, x2) + product(xp, x1, dx2)


matmul = define(
    "matmul",
    ROUTINE,
    derivative=_matmul,
    linear_in=("x1", "x2"),
    residual=residuals.product_residual,
)
