"""Scaling by powers of two, whose exponents are whole floating-point numbers."""

from __future__ import annotations

import math

from manymat._ops.algebra import largest
from manymat._ops.arrays import Arrays
from manymat._runtime import Array

# So far under any other that a product with 0 vanishes, but small enough for exact sums.
EXPONENT_OF_ZERO = -(2.0**13)


def exponent_of_largest(xp: Arrays, a: Array, axis: int) -> Array:
    return xp.clip(xp.round(xp.log2(largest(xp, abs(a), axis))), EXPONENT_OF_ZERO, None)


def greatest_exponent(xp: Arrays, x: Array) -> int:
    return -round(math.log2(xp.finfo(x.dtype).tiny))


def scaled(xp: Arrays, x: Array, exponent: Array) -> Array:
    """x 2^exponent, in two steps, as the power alone may be out of range."""
    most = greatest_exponent(xp, x)
    first = xp.clip(exponent, -most, most)
    return x * 2.0**first * 2.0 ** xp.clip(exponent - first, -most, most)


def scaled_product(xp: Arrays, factors: Array) -> tuple[Array, Array]:
    """Along the last axis, as a number near 1 and an exponent. No factor may be 0."""
    logarithms = xp.log2(abs(factors))
    # Rounding the running sums keeps every partial product near 1.
    sums = xp.cumsum(logarithms, -1)
    exponents = xp.round(sums) - xp.round(sums - logarithms)
    return scaled(xp, factors, -exponents).prod(-1), exponents.sum(-1)
