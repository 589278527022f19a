"""The matrix exponential, by a Padé approximant and squaring (Al-Mohy and Higham, 2009)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from manymat._ops import residuals
from manymat._ops.algebra import COLUMNS, ROWS, adjoint, padded
from manymat._ops.arrays import Arrays
from manymat._ops.composed import compose, found, given
from manymat._ops.lu import solve
from manymat._ops.tangent import Tangent
from manymat._runtime import Array

# Up to this norm, an approximant of degree 9 is exact in double precision, and of 7 in single.
_MOST_NORM = 2.097
_MOST_SQUARINGS = 1100


def _exponential(xp: Any, a: Array) -> Array:
    limits, eye = xp.finfo(a.dtype), np.eye(len(a))
    degree, room = 7 if limits.bits == 32 else 9, limits.maxexp // 9

    # The powers are first those of a multiple that keeps them in range.
    largest_term = (xp.log2(abs(a).max(0)) + xp.log2(abs(a).max(1))).max()  # of the square
    early = xp.maximum(xp.ceil(largest_term / 2) - room, 0)
    powers = [eye, (scaled := a * 2.0**-early) @ scaled]
    while len(powers) <= degree // 2:
        powers.append(powers[-1] @ powers[1])
    # Their norms can be far under that of A. Scaling by that instead would lose accuracy.
    size = xp.maximum(_norm(powers[2]) ** (1 / 4), _norm(powers[3]) ** (1 / 6))
    least = xp.maximum(early + xp.log2(size / _MOST_NORM), _against_cancellation(xp, a, degree))
    squarings = xp.ceil(xp.maximum(least, xp.maximum(early - room, 0)))
    squarings = xp.where(xp.isfinite(squarings), squarings, 0)

    factor = 2.0 ** (early - squarings)
    weights = [math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)]
    terms = [
        (weight * factor**k if k else weight) * powers[k // 2] for k, weight in enumerate(weights)
    ]
    even, odd = sum(terms[::2]), scaled @ sum(terms[1::2])
    return _squared(xp, solve.checked(xp, even - odd, 2 * odd), squarings)


def _norm(a: Array) -> Array:
    return abs(a).sum(0).max()


def _against_cancellation(xp: Any, a: Array, degree: int) -> Array:
    """The squarings that make the first term of the error negligible even for abs(A)."""
    norm, order = _norm(a), 2 * degree + 1
    divisor = xp.where(norm == 0, 1, norm)
    (sums,), _ = xp.scan(
        lambda rows, _: ([rows[0] @ abs(a) / divisor], []), [np.ones(len(a))], order
    )
    first_term = math.factorial(degree) ** 2 / math.factorial(order - 1) / math.factorial(order)
    roundoff = float(xp.finfo(a.dtype).eps) / 2
    return xp.log2(norm) + (xp.log2(sums.max()) + math.log2(first_term / roundoff)) / (order - 1)


def _squared(xp: Any, beside_identity: Array, times: Array) -> Array:
    """Each 1 of the diagonal is kept apart until its entry has moved far from it. Otherwise a stiff
    matrix's slow parts would be rounded away."""

    def step(state: list[Array]) -> list[Array]:
        rest, ones, left = state
        has_moved = ones * (abs(rest.diagonal()) > 0.5)
        rest, ones = rest + xp.diag(has_moved), ones - has_moved
        return [rest @ rest + (ones[:, None] + ones) * rest, ones, left - 1]

    first = [beside_identity, np.ones(len(beside_identity)), times]
    rest, ones, _ = xp.while_loop(lambda state: state[2] > 0, step, first, _MOST_SQUARINGS)
    return rest + xp.diag(ones)


def _expm(xp: Arrays, a: Array, da: Tangent) -> Any:
    """The exponential of [A E; 0 A] has the change for E in its corner."""
    n = a.shape[-1]

    def at(row: int, column: int, x: Array) -> Array:
        tall = padded(xp, x, ROWS, row, row + n, 2 * n)
        return padded(xp, tall, COLUMNS, column, column + n, 2 * n)

    def change(x: Array, e: Array) -> Array:
        return expm(xp, at(0, 0, x) + at(n, n, x) + at(0, n, e))[..., :n, n:]

    return da.through(lambda e: change(a, e), lambda g: change(adjoint(a), g))


def _residual(a: Array, out: Array) -> Array:
    """Against Taylor's series, which suits a small A."""
    wide = a.astype(np.promote_types(a.dtype, float))
    term = total = eye = residuals.identity_like(wide)
    for k in range(1, 40):
        total = total + (term := term @ wide / k)
    return residuals.factors_residual(out, total, eye)


expm = compose(
    "expm",
    _exponential,
    given("a", "nn"),
    found("out", "nn"),
    derivative=_expm,
    fault="Matrix is too far from normal for its exponential",
    prepare=lambda a: [a / a.shape[-1] ** 0.5],
    residual=_residual,
)
