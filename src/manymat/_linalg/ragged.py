"""Matrices of mixed sizes. They are sorted into a few classes, each a padded batch."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manymat._arrays import failures, interpreter_for
from manymat._arrays.interpreter import Interpreter
from manymat._arrays.promotion import promoted
from manymat._backends import BACKENDS
from manymat._errors import LinAlgError
from manymat._ops.arrays import CHECKED, MARKED, RETRIED, Mode
from manymat._ops.op import Op
from manymat._runtime import Array, Operand
from manymat._runtime.routine import Options

Integers = NDArray[np.int64]
_CLASSES = np.array([2, 4, 6, 8, 12, 16, 24, 32, 48, 64, *(2**k for k in range(7, 31))])


class Ragged:
    """Matrices of different sizes, row-major and end to end in one flat array.

    `inv`, `solve`, `det`, `slogdet`, `lu_factor`, `lu_solve`, `cholesky`, `cho_solve` and `matmul`
    take it and return it.

    Parameters
    ----------
    data : (entries,) array
    shapes : (count, 2) integers, on the host
        Or (count, 1), for vectors.
    """

    __module__ = "manymat"

    def __init__(self, data: Any, shapes: Any) -> None:
        self.data = interpreter_for((data,)).array(data, "data")
        given = np.asarray(shapes)
        given = np.zeros((0, 2), int) if given.shape == (0,) else given
        if given.dtype.kind not in "iu":
            raise TypeError(f"shapes must hold integers, not {given.dtype}")
        if given.shape[1:] not in ((1,), (2,)):
            raise ValueError(f"shapes must have shape (count, 2) or (count, 1), not {given.shape}")
        if self.data.ndim != 1:
            raise ValueError(f"data must be flat, but has shape {tuple(self.data.shape)}")
        self.shapes: Integers = given.astype(np.int64)
        self.shapes.flags.writeable = False
        ends, length = np.cumsum(self.shapes.prod(1, dtype=float)), self.data.shape[0]
        for k in np.flatnonzero((self.shapes < 0).any(1) | (ends > length))[:1]:
            cause = (
                "is negative" if given[k].min() < 0 else f"ends past the {length} entries of data"
            )
            raise ValueError(f"shapes[{k}] = {tuple(given[k].tolist())} {cause}")
        if (total := int(ends[-1:].sum())) != length:
            raise ValueError(f"the shapes end after {total} entries, but data has {length}")

    @classmethod
    def from_list(cls, arrays: Iterable[Any]) -> Ragged:
        """All are matrices, or all vectors."""
        given = list(arrays)
        xp = interpreter_for(given[:1])
        parts = [xp.array(x, f"arrays[{k}]") for k, x in enumerate(given)]
        for k, x in enumerate(parts):
            if x.ndim not in (1, 2) or x.ndim != parts[0].ndim:
                cause = "all must be matrices, or all vectors"
                raise ValueError(f"arrays[{k}] has shape {tuple(x.shape)}; {cause}")
        data = xp.concatenate([x.reshape(-1) for x in parts]) if parts else np.zeros(0)
        return cls(data, [tuple(x.shape) for x in parts])

    def to_list(self) -> list[Array]:
        """Views of `data`, where its library has views."""
        pairs = zip(_starts(self.shapes).tolist(), self.shapes.tolist(), strict=True)
        return [self.data[at : at + math.prod(shape)].reshape(shape) for at, shape in pairs]

    def __len__(self) -> int:
        return len(self.shapes)

    def __repr__(self) -> str:
        kind = "matrices" if self.shapes.shape[1] == 2 else "vectors"
        return f"<Ragged: {len(self)} {kind} of {self.data.dtype}>"

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("this function does not take a Ragged; use its to_list() or its data")


def apply_ragged(op: Op, values: Sequence[Any], options: Options, mode: Mode) -> list[Any]:
    """The op's results, and `info` if it has one. A number for each problem is a plain array."""
    for operand, x in zip(op.inputs, values, strict=True):
        if not (op.takes_ragged and isinstance(x, Ragged)):
            cause = f"{operand.name} must be one too" if op.takes_ragged else "it takes none"
            raise TypeError(f"{op.name} was given a Ragged, but {cause}")
    xp = interpreter_for([x.data for x in values])
    flat, rounded = promoted(xp, op, [x.data for x in values])
    layout = _layout(op, tuple((x.shapes.tobytes(), x.shapes.shape[1]) for x in values))
    like, inner = flat[0], min(xp.needed(max(mode, MARKED), op, flat[0]), RETRIED)

    flat = [_with_padding(xp, x, o, layout) for o, x in zip(op.inputs, flat, strict=True)]
    by_class = []
    for gathers in layout.gathers:
        inputs = [x[xp.constant(own, like)] for x, own in zip(flat, gathers, strict=True)]
        by_class.append(xp.bind(op, inputs, options, max(inner, MARKED)))
    results: list[Any] = []
    for (places, shapes), parts in zip(layout.scatters, zip(*by_class, strict=True), strict=True):
        data = xp.concatenate([x.reshape(-1) for x in parts])[xp.constant(places, like)]
        if rounded and xp.dtype_name(data) != "int32":
            data = xp.converted(data, rounded)
        results.append(Ragged(data, shapes) if shapes.shape[1] else data)
    if mode == CHECKED and op.fault and xp.is_concrete(info := results[-1]) and info.any():
        failures.report(op, info if type(info) in BACKENDS else np.asarray(info))
    return results


def _with_padding(xp: Interpreter, x: Array, operand: Operand, layout: _Layout) -> Array:
    """After the data come the numbers 0, 1, 2 and so on, which padding points to."""
    if operand.element == "int32":  # a pivot that is out of range must not find a row there
        x = xp.where(x < xp.constant(np.repeat(layout.orders, layout.orders), x), x, -1)
    numbers = xp.constant(np.arange(layout.largest_class), x)
    return xp.concatenate([x, xp.astype(numbers, x.dtype)])


def _starts(shapes: Integers) -> Integers:
    sizes: Integers = shapes.prod(1)
    return np.cumsum(sizes) - sizes


class _Layout:
    """Where each entry of a class's padded inputs comes from, and each entry of a result."""

    def __init__(self, op: Op, shapes: list[Integers]) -> None:
        self._op, self._shapes, self._sizes = op, shapes, _sizes(op, shapes)
        self.orders = shapes[0].max(1)
        classes = _CLASSES[np.searchsorted(_CLASSES, self.orders)]
        self.largest_class = int(classes.max(initial=_CLASSES[0]))
        self._classes = [
            (np.flatnonzero(classes == size), int(size))
            for size in np.unique([*np.unique(classes), self.largest_class])
        ]
        self.gathers = [
            [self._gather(n, members, size) for n in range(len(shapes))]
            for members, size in self._classes
        ]
        self.scatters = list(map(self._scatter, op.outputs))

    def _padded(self, operand: Operand, members: Integers, size: int) -> tuple[int, ...]:
        sizes = {dim: int(x[members].max(initial=1)) for dim, x in self._sizes.items()}
        return operand.shape(sizes | {dim: size for (dim,) in self._op.inputs[0].axes})

    def _gather(self, number: int, members: Integers, size: int) -> Integers:
        operand, shapes = self._op.inputs[number], self._shapes[number]
        padded, zero = self._padded(operand, members, size), int(shapes.prod(1).sum())
        is_inside, offsets = _cells(shapes[members], padded)
        padding: Any = np.arange(size) if operand.element == "int32" else 0
        if number == 0 and self._op.has_info:
            padding = np.eye(size, dtype=int)
        starts = _starts(shapes)[members].reshape(-1, *[1] * len(padded))
        return np.where(is_inside, starts + offsets, zero + padding)

    def _scatter(self, operand: Operand) -> tuple[Integers, Integers]:
        count = len(self.orders)
        shapes = np.array([self._sizes[axis[-1]] for axis in operand.axes], np.int64)
        shapes = shapes.reshape(len(operand.axes), count).T
        starts, done = _starts(shapes), 0
        places = np.empty(shapes.prod(1).sum(), np.int64)
        for members, size in self._classes:
            padded = self._padded(operand, members, size)
            is_inside, offsets = _cells(shapes[members], padded)
            targets = starts[members].reshape(-1, *[1] * len(padded)) + offsets
            places[targets[is_inside]] = done + np.flatnonzero(is_inside)
            done += is_inside.size
        has_vectors = self._op.takes_vector and self._shapes[-1].shape[1] == 1
        return places, shapes[:, :1] if has_vectors else shapes


def _cells(shapes: Integers, padded: tuple[int, ...]) -> tuple[NDArray[np.bool_], Integers]:
    """For each entry of a padded batch: whether its problem has it, and at what offset."""
    is_inside, offsets = np.ones((len(shapes), *padded), bool), np.zeros((), np.int64)
    for axis, index in enumerate(np.indices(padded, sparse=True)):
        lengths = shapes[:, axis] if axis < shapes.shape[1] else np.ones(len(shapes), np.int64)
        lengths = lengths.reshape(-1, *[1] * len(padded))
        is_inside &= index < lengths
        offsets = offsets * lengths + index
    return is_inside, offsets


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
def _layout(op: Op, shapes: tuple[tuple[bytes, int], ...]) -> _Layout:
    return _Layout(op, [np.frombuffer(x, np.int64).reshape(-1, axes) for x, axes in shapes])
