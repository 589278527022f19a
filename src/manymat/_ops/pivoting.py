"""The order of columns in a QR factorization with pivoting."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._ops.composed import compose, found, given
from manymat._ops.tangent import ZERO
from manymat._runtime import Array


def _order(xp: Any, a: Array) -> Array:
    """Each step takes the longest column, and removes its direction from the others. Modified
    Gram-Schmidt leaves the same lengths as reflectors would."""
    numbers = np.arange(float(n := a.shape[1]))

    def step(state: list[Array], _: Array) -> tuple[list[Array], list[Array]]:
        rest, is_free = state
        peak = abs(rest).max()
        rest = rest / xp.where(peak > 0, peak, 1)  # so that no square leaves the range
        squares = (rest.conj() * rest).real.sum(0)
        keys = xp.where(is_free, xp.where(xp.isnan(squares), 0, squares), -1)
        chosen = xp.where(keys == keys.max(), numbers, n).min()
        column, is_free = rest @ (numbers == chosen), is_free & (numbers != chosen)
        weights = column.conj() @ rest / xp.where(keys.max() > 0, keys.max(), 1)
        return [xp.where(is_free, rest - column[:, None] * weights, 0), is_free], [chosen]

    return xp.scan(step, [a, np.ones(n, bool)], n)[1][0]


column_order = compose(
    "column_order", _order, given("a", "mn"), found("out", "n", "real"), derivative=lambda xp: ZERO
)
