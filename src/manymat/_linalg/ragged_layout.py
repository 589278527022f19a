"""Sorts problems of mixed sizes into a few classes, each a padded batch."""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manymat._arrays.interpreter import Interpreter
from manymat._errors import LinAlgError
from manymat._ops.op import Op
from manymat._runtime import Array, Operand

Integers = NDArray[np.int64]
# They are fixed, so that a matrix has the same bits in any company.
_CLASSES = np.array([4, 8, 12, 16, *range(24, 65, 8), *(2**k for k in range(7, 31))])


class Shapes:
    """A Ragged's, with one row for each problem. They are quick to hash and to compare."""

    def __init__(self, rows: Integers) -> None:
        self._bytes = rows.astype(np.int64).tobytes()
        self.rows: Integers = np.frombuffer(self._bytes, np.int64).reshape(rows.shape)

    def __hash__(self) -> int:
        return hash(self._bytes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shapes) and (self.rows.shape, self._bytes) == (
            other.rows.shape,
            other._bytes,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Shapes, (self.rows,)


class Tables(NamedTuple):
    """Indices into flat arrays. After an input's data come 0, 1, 2 and so on, for its padding."""

    gathers: list[list[Array]]  # for each class, its padded inputs
    scatters: list[Array]  # each result, from the classes' padded ones end to end


class Layout:
    def __init__(self, op: Op, shapes: list[Integers]) -> None:
        self.op, self.sizes = op, _sizes(op, shapes)
        self.orders = shapes[0].max(1)
        classes = np.searchsorted(_CLASSES, self.orders)
        # Each one's members, and its order.
        self.classes = [
            (np.flatnonzero(classes == k), int(_CLASSES[k]))
            for k in np.flatnonzero(np.bincount(classes)).tolist() or [0]
        ]
        self.largest_class = self.classes[-1][1]
        has_vectors = op.takes_vector and shapes[-1].shape[1] == 1
        self.result_shapes = [Shapes(self.shapes(o)[:, : 2 - has_vectors]) for o in op.outputs]
        self._on_host: Tables | None = None
        self._uploaded: dict[Any, Tables] = {}

    def tables(self, xp: Interpreter, like: Array) -> Tables:
        """Where that array is."""
        key = (type(like), str(like.device)) if xp.is_concrete(like) else None
        if not (tables := self._uploaded.get(key)):
            gathers, scatters = self._on_host = self._on_host or self._tables_on_host()
            *gathers, scatters = [[xp.constant(x, like) for x in xs] for xs in (*gathers, scatters)]
            tables = Tables(gathers, scatters)
            if key and xp.can_be_kept(scatters[0]):
                self._uploaded[key] = tables
        return tables

    def _tables_on_host(self) -> Tables:
        op = self.op
        alike = {o.axes: o for o in op.inputs + op.outputs}
        places = {axes: self._places(operand) for axes, operand in alike.items()}
        gathers = [self._gathers(o, places[o.axes]) for o in op.inputs]
        by_class = [*map(list, zip(*gathers, strict=True))]
        return Tables(by_class, [places[o.axes] for o in op.outputs])

    def shapes(self, operand: Operand) -> Integers:
        shapes = np.array([self.sizes[axis[-1]] for axis in operand.axes], np.int64)
        return shapes.reshape(len(operand.axes), len(self.orders)).T

    def _padded(self, operand: Operand, members: Integers, size: int) -> tuple[int, ...]:
        sizes = {dim: int(x[members].max(initial=1)) for dim, x in self.sizes.items()}
        return operand.shape(sizes | {dim: size for (dim,) in self.op.inputs[0].axes})

    def _places(self, operand: Operand) -> Integers:
        """Of each of its entries, in the classes' padded batches end to end."""
        count, done = len(self.orders), 0
        rows, columns = [*self.shapes(operand).T, *np.ones((2, count), np.int64)][:2]
        corners, pitches = np.empty((2, count), np.int64)
        for members, size in self.classes:
            padded = self._padded(operand, members, size)
            corners[members] = done + np.arange(len(members)) * math.prod(padded)
            pitches[members] = math.prod(padded[1:])
            done += len(members) * math.prod(padded)
        return _runs(_runs(corners, rows, pitches), np.repeat(columns, rows))

    def _gathers(self, operand: Operand, places: Integers) -> list[Integers]:
        shapes = [(len(own), *self._padded(operand, own, size)) for own, size in self.classes]
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        parts = np.split(whole := np.empty(ends[-1], np.int64), ends[:-1])
        batches = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        for batch, (_, size) in zip(batches, self.classes, strict=True):
            padding: Any = np.arange(size) if operand.element == "int32" else 0
            if operand is self.op.inputs[0] and self.op.has_info:
                padding = np.eye(size, dtype=int)
            batch[...] = len(places) + padding
        whole[places] = np.arange(len(places))
        return batches


def _runs(firsts: Integers, lengths: Integers, steps: Integers | None = None) -> Integers:
    """Arithmetic progressions, end to end. By default each step is 1."""
    starts, found = np.cumsum(lengths) - lengths, np.arange(lengths.sum())
    if steps is not None:
        starts, found = starts * steps, found * np.repeat(steps, lengths)
    found += np.repeat(firsts - starts, lengths)
    return found


def _sizes(op: Op, shapes: list[Integers]) -> dict[str, Integers]:
    """Of each dim, in each problem. Raises an error that names the first that does not fit."""
    sizes: dict[str, Integers] = {}
    first = op.inputs[0].name
    for operand, own in zip(op.inputs, shapes, strict=True):
        name, axes = operand.name, len(operand.axes)
        if len(own) != len(shapes[0]):
            raise ValueError(f"{first} has {len(shapes[0])} problems, but {name} has {len(own)}")
        if operand.may_be_vector and own.shape[1] == 1:
            own = np.column_stack([own, np.ones(len(own), np.int64)])
        if own.shape[1] != axes:
            raise ValueError(f"{name} must hold {'matrices' if axes == 2 else 'vectors'}")
        if operand is op.inputs[0] and op.has_info:
            for k in np.flatnonzero(own[:, 0] != own[:, 1])[:1]:
                raise LinAlgError(f"{name}[{k}] has shape {tuple(own[k].tolist())}, not square")
        pairs = zip(operand.axes, own.T, strict=True)
        wanted = np.column_stack([sizes.setdefault(dim, lengths) for (dim,), lengths in pairs])
        for k in np.flatnonzero((own != wanted).any(1))[:1]:
            has, needs = (tuple(x[k].tolist()) for x in (own, wanted))
            raise ValueError(f"{name}[{k}] has shape {has}, but {first}[{k}] needs {needs}")
    return sizes


@functools.lru_cache(maxsize=2)  # a preconditioner comes back with the same sizes
def layout_of(op: Op, shapes: tuple[Shapes, ...]) -> Layout:
    return Layout(op, [x.rows for x in shapes])
