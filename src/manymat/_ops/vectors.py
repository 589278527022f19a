"""Tangents of vectors that a decomposition does not fully determine.

Each is NaN where it can't be told, and does no harm to a result that doesn't depend on that.
"""

from __future__ import annotations

from typing import Any

from manymat._ops.algebra import COLUMNS, adjoint, largest, on_diagonal, padded, skew_part, with_nan
from manymat._ops.arrays import Arrays
from manymat._ops.product import product
from manymat._ops.tangent import Tangent
from manymat._runtime import Array


def resolution(xp: Arrays, values: Array) -> Array:
    """Eigenvalues or singular values that are closer than this can't be told apart."""
    return 8 * float(xp.finfo(values.dtype).eps) * largest(xp, abs(values))


def gaps(xp: Arrays, values: Array) -> tuple[Array, Array, Array]:
    """Value j less value i; whether those can be told apart; and which values have a tie."""
    between = values[..., None, :] - values[..., :, None]
    are_apart = abs(between) > resolution(xp, values)[..., None]
    return between, are_apart, (~are_apart & ~on_diagonal(xp, between)).any(-2)


def undefined(xp: Arrays, change: Tangent, columns: Array) -> Tangent:
    """In these columns. A gradient that is zero there shows that they are not used."""
    mask = columns[..., None, :]
    return change.through(
        lambda x: with_nan(xp, mask, x), lambda g: with_nan(xp, mask & (g != 0), g)
    )


def free_to_turn(xp: Arrays, change: Tangent, vectors: Array, pairs: Array | bool) -> Tangent:
    """For vectors i and j that may mix where `pairs` holds; on its diagonal, that is a phase.

    A gradient shows whether the result depends on that. A tangent can't, and does not turn them.
    """

    def unless_it_depends(g: Array) -> Array:
        torque = abs(skew_part(product(xp, adjoint(vectors), g)))
        rounding = float(xp.finfo(g.dtype).eps) ** 0.5 * largest(xp, abs(g).sum(-2))[..., None]
        return with_nan(xp, (pairs & (torque > rounding)).any(-2)[..., None, :], g)

    return change.through(lambda x: x, unless_it_depends) if xp.gradients_are_whole else change


def completed(xp: Arrays, q: Array, k: int, change: Tangent, of_rest: Tangent) -> Any:
    """Of a square Q, from that of its first k columns. The rest are any basis of what those leave.

    `of_rest` is `change`, or as much of it as is outside the first columns' span.
    """
    m = q.shape[-1]
    first, rest = q[..., :k], q[..., k:]
    turn = free_to_turn(xp, -product(xp, first, product(xp, adjoint(of_rest), rest)), rest, True)
    return padded(xp, change, COLUMNS, 0, k, m) + padded(xp, turn, COLUMNS, k, m, m)


def projector(vectors: Array) -> Array:
    """Onto their span, which no phase or basis changes."""
    return vectors @ adjoint(vectors)
