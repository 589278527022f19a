"""Finds formulas for where a Gather's entries come from, so that few kernels need tables."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manymat._fuse.graph import build
from manymat._fuse.graph.nodes import Constant, Gather

Affine = tuple[int, int, int]  # the factors of i and j, and a constant


class Bound(NamedTuple):
    """Where `form` is 0, or at least 0."""

    form: Affine
    is_exact: bool


class Digit(NamedTuple):
    """A term, stride * (e / divisor % length). The last has no length."""

    stride: int
    divisor: int
    length: int | None


class Piece(NamedTuple):
    """The entries from one argument. Any that an earlier piece takes need not be ruled out."""

    source: int
    bounds: list[Bound] | None  # None if the table `which` must tell
    # With neither of these, the table `flat` must tell.
    place: tuple[Affine, Affine] | None  # the source's row and column
    entry: tuple[Affine, list[Digit], int] | None  # e; and the terms and constant of its number


def pieces_of(node: Gather) -> list[Piece]:
    i, j = np.indices(node.shape)
    left, pieces = np.ones(node.shape, bool), []
    for source in map(int, np.argsort(np.bincount(node.which.ravel()), kind="stable")):
        own = node.which == source
        rows, columns = (_affine(own, x) for x in divmod(node.flat, node.args[source].shape[1]))
        place = rows and columns and (rows, columns)
        entry = None if place else _strided(own, node.flat)
        pieces.append(Piece(source, _bounds(own, left, i, j), place, entry))
        left &= ~own
    return pieces


def as_gather(node: Constant) -> Gather | None:
    """Of a few numbers, if it has them in bands and blocks, as an identity does."""
    numbers, inverse = np.unique(node.value, return_inverse=True)
    which = inverse.reshape(node.shape).astype(np.int32)
    if not 1 < len(numbers) <= 4 or numbers[which].tobytes() != node.value.tobytes():
        return None
    args = [build.constant(x, (1, 1), node.element) for x in numbers]
    gather = Gather(args, which, np.zeros_like(which))
    return gather if all(piece.bounds is not None for piece in pieces_of(gather)) else None


def _bounds(own: NDArray[Any], left: NDArray[Any], i: Any, j: Any) -> list[Bound] | None:
    """A band of a rectangle, in which this is all that is left."""
    bounds = []
    for a, b in ((1, 0), (0, 1), (-1, 1)):
        values = a * i + b * j
        low, high = int(values[own].min()), int(values[own].max())
        if low == high and (values[left] != low).any():
            bounds.append(Bound((a, b, -low), True))
        elif low != high:
            bounds += [Bound((a, b, -low), False)] * bool((values[left] < low).any())
            bounds += [Bound((-a, -b, high), False)] * bool((values[left] > high).any())
        left = left & (low <= values) & (values <= high)
    return bounds if np.array_equal(left, own) else None


def _affine(own: NDArray[Any], values: NDArray[Any]) -> Affine | None:
    i, j = np.nonzero(own)
    found = values[own].astype(np.int64)
    di, dj, change = np.diff(i), np.diff(j), np.diff(found)
    along, down = np.flatnonzero(di == 0)[:1], np.flatnonzero(di)[:1]
    b = int((change[along] // dj[along]).sum())
    a = int(((change[down] - b * dj[down]) // di[down]).sum())
    rest = found - a * i - b * j
    return (a, b, int(rest[0])) if (rest == rest[0]).all() else None


def _strided(own: NDArray[Any], flat: NDArray[Any]) -> tuple[Affine, list[Digit], int] | None:
    """For a rectangle whose entries, row by row, are those of some strided view."""
    i, j = np.nonzero(own)
    top, left, width = int(i[0]), int(j[0]), int(j[-1] - j[0]) + 1
    if not np.array_equal((i - top) * width + j - left, np.arange(len(i))):
        return None
    entries, digits, divisor = flat[own].astype(np.int64), [], 1
    while len(entries) > 1:
        steps = np.diff(entries)
        run = 1 + int(np.append(np.flatnonzero(steps != steps[0]), len(steps))[0])
        if len(entries) % run or (np.diff(entries.reshape(-1, run)) != steps[0]).any():
            return None
        digits.append(Digit(int(steps[0]), divisor, run if run < len(entries) else None))
        entries, divisor = entries[::run], divisor * run
    return (width, 1, -top * width - left), [x for x in digits if x.stride], int(entries[0])
