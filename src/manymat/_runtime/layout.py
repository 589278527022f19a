"""Checks a call's operands against the routine's description, and works out where their data is."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manymat._backends import Array, Backend, backend_of
from manymat._dense import require_dense
from manymat._runtime.description import Description, Operand
from manymat._runtime.pointer_batch import PointerBatch

MAX_SIZE = 2**30  # kernels count rows and columns in ints, and step past the last

# In place of a scalar output, such as `info`, that need not be stored.
UNWANTED: Any = object()

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    """One operand over the whole batch. Strides are in bytes, and 0 along an axis of one entry."""

    batch: Shape
    core: Shape
    batch_strides: Shape
    core_strides: Shape
    itemsize: int
    indirect: bool = False

    @classmethod
    def of(cls, batch: Shape, core: Shape, strides: Shape, itemsize: int) -> Layout:
        kept = tuple(s if n > 1 else 0 for n, s in zip(batch + core, strides, strict=True))
        return cls(batch, core, kept[: len(batch)], kept[len(batch) :], itemsize)

    @classmethod
    def contiguous(cls, batch: Shape, core: Shape, itemsize: int) -> Layout:
        shape = batch + core
        strides = tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return cls.of(batch, core, strides, itemsize)

    @property
    def batch_stride(self) -> int | None:
        """The one stride that steps through the whole batch, if there is one."""
        axes = [(n, s) for n, s in zip(self.batch, self.batch_strides, strict=True) if n > 1]
        inner = itertools.pairwise(axes)
        if any(outer != length * stride for (_, outer), (length, stride) in inner):
            return None
        return axes[-1][1] if axes else 0

    def words(self, transposed: bool) -> tuple[int, int, int, int]:
        """The members of the C++ `Batch` that follow its pointer."""
        row, column = (stride // self.itemsize for stride in (*self.core_strides, 0, 0)[:2])
        row, column = (column, row) if transposed else (row, column)
        return self.indirect, (self.batch_stride or 0) // self.itemsize, row, column


class Problem:
    """The back end, dtype, sizes and batch shape that a call's operands agree on."""

    def __init__(self, routine: Description, values: Sequence[Array | None]) -> None:
        self._routine = routine
        given = {
            operand: value
            for operand, value in zip(routine.operands, values, strict=True)
            if (operand.intent != "out" or (value is not None and value is not UNWANTED))
            and not is_number(operand, value)
        }
        inputs = {operand: value for operand, value in given.items() if operand.intent != "out"}
        self.backend = self._backend(given)
        self.dtype = self._dtype(inputs)
        for operand, value in zip(routine.operands, values, strict=True):
            fits = isinstance(value, numbers.Real) or self.dtype.kind == "c"
            if is_number(operand, value) and not fits:
                raise TypeError(f"{operand.name} is complex, but the arrays are {self.dtype}")
        self.sizes = self._sizes(inputs)
        self.batch = broadcast_batches({o.name: _split(o, value)[0] for o, value in inputs.items()})
        self.layouts = {operand: self._layout(operand, value) for operand, value in given.items()}

    def _backend(self, given: dict[Operand, Array]) -> Backend:
        for operand, value in given.items():
            if operand.may_be_number and not hasattr(value, "dtype"):
                kind = type(value).__name__
                raise TypeError(f"{operand.name} must be a number or an array, not {kind}")
            if isinstance(value, PointerBatch):
                require_dense(value._maskable, operand.name)
        backends = {
            operand.name: value._backend
            if isinstance(value, PointerBatch)
            else backend_of(value, operand.name)
            for operand, value in given.items()
        }
        (first, backend), *others = backends.items()
        for name, other in others:
            if other is not backend:
                raise ValueError(
                    f"{first} is on {backend.name} but {name} is on {other.name}; "
                    "move them to one device"
                )
        return backend

    def _dtype(self, inputs: dict[Operand, Array]) -> np.dtype[Any]:
        operand, value = next(
            (o, value) for o, value in inputs.items() if o.element == "T" and not o.may_be_number
        )
        dtype: np.dtype[Any] = value.dtype
        if dtype.name not in self._routine.dtypes or not dtype.isnative:
            choices = ", ".join(self._routine.dtypes)
            raise TypeError(f"{operand.name} has dtype {dtype}; it must be one of {choices}")
        return dtype

    def _sizes(self, inputs: dict[Operand, Array]) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for operand, value in inputs.items():
            for axis, length in zip(operand.axes, _split(operand, value)[1], strict=True):
                if length > MAX_SIZE:
                    raise ValueError(f"{operand.name} has an axis of over {MAX_SIZE} entries")
                if len(axis) == 1 and isinstance(axis[0], str):
                    sizes.setdefault(axis[0], length)
        if limit := self._routine.broken_limit(sizes):
            found = ", ".join(f"{dim} = {size}" for dim, size in sizes.items())
            raise ValueError(f"{self._routine.name} needs {limit}, but has {found}")
        return sizes

    def _layout(self, operand: Operand, value: Array) -> Layout:
        name, (batch, core) = operand.name, _split(operand, value)
        if value.dtype != (dtype := operand.dtype(self.dtype)):
            raise TypeError(f"{name} has dtype {value.dtype}, but must have {dtype}")
        wanted = operand.shape(self.sizes)
        if core != wanted or (operand.is_written and batch != self.batch):
            raise ValueError(self._misfit(operand, value, batch, wanted))

        indirect = isinstance(value, PointerBatch)
        if operand.is_written and not (
            value._is_writeable if indirect else self.backend.is_writeable(value)
        ):
            raise ValueError(f"{name} is read-only")
        # A table's entries are counted like elements.
        strides = (dtype.itemsize, *value._strides) if indirect else value.strides
        own = Layout.of(batch, core, (*strides, 0)[: len(batch + core)], dtype.itemsize)
        broadcast = (0,) * (len(self.batch) - len(batch)) + own.batch_strides
        layout = Layout(self.batch, core, broadcast, own.core_strides, dtype.itemsize, indirect)
        if indirect and (len(batch) != 1 or layout.batch_stride is None):
            raise ValueError(
                f"{name} is a PointerBatch of shape {value.shape}, but must be one of "
                f"{math.prod(self.batch)} arrays of shape {wanted}, beside one batch axis"
            )
        return layout

    def _misfit(self, operand: Operand, value: Array, batch: Shape, core: Shape) -> str:
        wanted, hint = (self.batch if operand.is_written else batch) + core, ""
        if operand.may_be_vector and len(value.shape) == 1 and len(wanted) == 2:
            wanted = wanted[:1]
        elif operand.may_be_vector and value.shape[-1:] == core[:1]:
            hint = f". If it is a batch of vectors, pass {operand.name}[..., None]"
        return f"{operand.name} has shape {value.shape}, but must have {wanted}{hint}"


def broadcast_batches(batches: dict[str, Shape]) -> Shape:
    """Not `numpy.broadcast_shapes`, which stops at 32 axes where arrays may have 64."""
    common = []
    for lengths in itertools.zip_longest(*map(reversed, batches.values()), fillvalue=1):
        if len(longer := set(lengths) - {1}) > 1:
            listed = ", ".join(f"{name} has {shape}" for name, shape in batches.items())
            raise ValueError(f"the batch axes do not broadcast: {listed}")
        common.append(max(longer, default=1))
    return tuple(reversed(common))


def is_number(operand: Operand, value: object) -> bool:
    """Whether a scalar is passed by value, and not in an array."""
    return operand.may_be_number and isinstance(value, numbers.Complex)


def _split(operand: Operand, value: Array) -> tuple[Shape, Shape]:
    """An operand's batch axes and its own."""
    shape: Shape = value.shape
    if operand.may_be_vector and len(shape) == 1 + isinstance(value, PointerBatch):
        shape += (1,)
    batch_axes = len(shape) - len(operand.axes)
    if batch_axes < 0:
        kind = "a matrix" if len(operand.axes) == 2 else "a vector"
        raise ValueError(f"{operand.name} has shape {shape}, but must be {kind} or a batch of them")
    return shape[:batch_axes], shape[batch_axes:]
