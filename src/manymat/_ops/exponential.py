"""The matrix exponential, by a Padé approximant and squaring (Al-Mohy and Higham, 2009)."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from manymat._ops import residuals
from manymat._ops.algebra import COLUMNS, ROWS, adjoint, padded
from manymat._ops.arrays import Arrays
from manymat._ops.composed import compose, found, given, stage
from manymat._ops.lu import solve
from manymat._ops.product import matmul
from manymat._ops.tangent import Tangent
from manymat._runtime import Array

# Up to this norm, an approximant of degree 9 is exact in double precision, and of 7 in single.
_MOST_NORM = 2.097
_MOST_SQUARINGS = 1100
_FEW_SQUARINGS = 2
# Of a matrix whose powers fit in shared memory together.
_MOST_BYTES_FUSED = 8 * 1024


def _degree(dtype: Any) -> int:
    return 7 if np.finfo(dtype).bits == 32 else 9


def _room(dtype: Any) -> int:
    """An exponent whose multiples, up to the highest power, are in range."""
    return int(np.finfo(dtype).maxexp) // 9


def _exponential(xp: Any, a: Array) -> Array:
    scaled, *halvings = _scaled(xp, a)
    powers = _even_powers(scaled, _degree(a.dtype), operator.matmul)
    even, odd_factor, squarings = _polynomials(xp, *halvings, *powers)
    odd = scaled @ odd_factor
    return _squared(xp, solve.checked(xp, even - odd, odd), squarings)


def _scaled(xp: Any, a: Array) -> tuple[Array, Array, Array]:
    """A multiple of A whose powers stay in range, and the halvings that made it. And those that
    `_against_cancellation` asks for."""
    mean = np.full(len(a), 1 / len(a))  # a sum might overflow
    columns, rows = mean @ abs(a), abs(a) @ mean
    root_of_term = (xp.sqrt(columns) * xp.sqrt(rows)).max()  # in the square, at most
    early = xp.maximum(xp.ceil(xp.log2(root_of_term) + math.log2(len(a))) - _room(a.dtype), 0)
    return a * xp.exp2(-early), early, _against_cancellation(xp, a, columns)


def _even_powers(a: Array, degree: int, multiply: Callable[[Array, Array], Array]) -> list[Array]:
    powers = [multiply(a, a)]
    while len(powers) < degree // 2:
        powers.append(multiply(powers[-1], powers[0]))
    return powers


def _polynomials(xp: Any, early: Array, least: Array, *powers: Array) -> tuple[Array, Array, Array]:
    """The even part of the numerator, its odd part over the scaled A, and the squarings."""
    degree, room = _degree(powers[0].dtype), _room(powers[0].dtype)
    # The powers' norms can be far under that of A. Scaling by that instead would lose accuracy.
    size = xp.maximum(xp.log2(_norm(powers[1])) / 4, xp.log2(_norm(powers[2])) / 6)
    least = xp.maximum(early + size - math.log2(_MOST_NORM), least)
    squarings = xp.ceil(xp.maximum(least, xp.maximum(early - room, 0)))
    squarings = xp.where(xp.isfinite(squarings), squarings, 0)

    factor, factors = xp.exp2(early - squarings), [np.eye(len(powers[0])), *powers]
    weights = [math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)]
    terms = [
        (weight * factor**k if k else weight) * factors[k // 2] for k, weight in enumerate(weights)
    ]
    return sum(terms[::2]), sum(terms[1::2]), squarings


def _norm(a: Array) -> Array:
    return abs(a).sum(0).max()


def _against_cancellation(xp: Any, a: Array, column_means: Array) -> Array:
    """The squarings that make the first term of the error negligible even for abs(A)."""
    n, degree = len(a), _degree(a.dtype)
    order, largest = 2 * degree + 1, column_means.max()
    first_term = math.factorial(degree) ** 2 / math.factorial(order - 1) / math.factorial(order)
    roundoff = float(xp.finfo(a.dtype).eps) / 2
    by_norm = xp.log2(largest) + math.log2(n) + math.log2(first_term / roundoff) / (order - 1)

    # The norm of a power of abs(A) lies between those powers of the least and largest column sums.
    # So it is worth finding only if they are far apart.
    saves_little = (by_norm <= _FEW_SQUARINGS) | (column_means.min() * 2**_FEW_SQUARINGS >= largest)
    weight = 1 / n / largest
    sums, _ = xp.while_loop(
        lambda state: state[1] > 0,
        lambda state: [state[0] @ abs(a) * weight, state[1] - 1],
        [np.ones(n), xp.where(saves_little, 0, order)],
        order,
    )
    return by_norm + xp.log2(sums.max()) / (order - 1)


def _squared(xp: Any, quotient: Array, times: Array) -> Array:
    """Of the approximant I + 2 quotient. Each 1 of the diagonal is kept apart until its entry has
    moved far from it. Otherwise a stiff matrix's slow parts would be rounded away."""

    def step(state: list[Array]) -> list[Array]:
        rest, ones, left = state
        has_moved = ones * (abs(rest.diagonal()) > 0.5)
        rest, ones = rest + xp.diag(has_moved), ones - has_moved
        return [rest @ rest + (ones[:, None] + ones) * rest, ones, left - 1]

    first = [2 * quotient, np.ones(len(quotient)), times]
    rest, ones, _ = xp.while_loop(lambda state: state[2] > 0, step, first, _MOST_SQUARINGS)
    return rest + xp.diag(ones)


# ---- Large matrices on a GPU, whose products are far quicker in launches of their own

_scale = stage(
    _scaled,
    given("a", "nn"),
    found("scaled", "nn"),
    found("early", "", "real"),
    found("least", "", "real"),
)
_subtract = stage(lambda _, x, y: x - y, given("x", "nn"), given("y", "nn"), found("out", "nn"))
_square = stage(_squared, given("quotient", "nn"), given("times", "", "real"), found("out", "nn"))


@functools.cache
def _sum_powers(count: int) -> Callable[..., list[Array]]:
    inputs = given("early", "", "real"), given("least", "", "real")
    powers = (given(f"power{k}", "nn") for k in range(count))
    parts = found("even", "nn"), found("odd_factor", "nn"), found("squarings", "", "real")
    return stage(_polynomials, *inputs, *powers, *parts)


def _in_stages(xp: Arrays, a: Array) -> list[Array] | None:
    if a.shape[-1] ** 2 * a.dtype.itemsize <= _MOST_BYTES_FUSED or not xp.is_on_gpu(a):
        return None

    def multiply(x: Array, y: Array) -> Array:
        with xp.quietly(a):
            return xp.launch(matmul.routine, [x, y])[0]

    scaled, *halvings, _ = _scale(xp, a)
    powers = _even_powers(scaled, _degree(xp.dtype_name(a)), multiply)
    even, odd_factor, squarings, _ = _sum_powers(len(powers))(xp, *halvings, *powers)
    del powers  # their memory serves again
    odd = multiply(scaled, odd_factor)
    denominator, _ = _subtract(xp, even, odd)
    with xp.quietly(a):
        quotient, info = xp.launch(solve.routine, [denominator, odd])
    out, _ = _square(xp, quotient, squarings)
    return [out, info]


# ---- The op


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
    in_stages=_in_stages,
    derivative=_expm,
    fault="Matrix is too far from normal for its exponential",
    prepare=lambda a: [a / a.shape[-1] ** 0.5],
    residual=_residual,
)
