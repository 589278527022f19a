"""Matrix products."""

from __future__ import annotations

from typing import Any

from manymat._generated.bindings.matmul import ROUTINE as MATMUL
from manymat._generated.bindings.minus_matmul import ROUTINE as MINUS_MATMUL
from manymat._ops import residuals
from manymat._ops.algebra import adjoint
from manymat._ops.arrays import Arrays
from manymat._ops.op import Op, define
from manymat._ops.tangent import Tangent
from manymat._runtime import Array


def product(xp: Arrays, first: Any, *others: Any) -> Any:
    """From left to right. One factor may be a Tangent."""
    for factor in others:
        first = _times(xp, matmul, first, factor)
    return first


def minus_product(xp: Arrays, a: Any, b: Any) -> Any:
    return _times(xp, minus_matmul, a, b)


def _times(xp: Arrays, op: Op, a: Any, b: Any) -> Any:
    if type(a) is Tangent:
        return a.through(lambda x: op(xp, x, b), lambda g: op(xp, g, adjoint(b)))
    if type(b) is Tangent:
        return b.through(lambda x: op(xp, a, x), lambda g: op(xp, adjoint(a), g))
    return op(xp, a, b)


def _matmul(xp: Arrays, x1: Array, x2: Array, dx1: Tangent, dx2: Tangent) -> Any:
    return product(xp, dx1, x2) + product(xp, x1, dx2)


def _minus_matmul(xp: Arrays, x1: Array, x2: Array, dx1: Tangent, dx2: Tangent) -> Any:
    return minus_product(xp, dx1, x2) + minus_product(xp, x1, dx2)


matmul = define(
    "matmul",
    MATMUL,
    takes_ragged=True,
    derivative=_matmul,
    linear_in=("x1", "x2"),
    residual=residuals.product_residual,
)
# Only derivatives call it.
minus_matmul = define("minus_matmul", MINUS_MATMUL, derivative=_minus_matmul)
