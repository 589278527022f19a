"""Where a call's data is."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from manymat._backends import Backend, Outline, Shape, backend_of
from manymat._runtime.description import Description, Operand
from manymat._runtime.pointer_batch import PointerBatch
from manymat._runtime.shapes import UNWANTED, Shapes, is_number, split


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


class Problem(Shapes):
    """The same for arrays that exist, with their back end and layouts."""

    def __init__(self, routine: Description, values: Sequence[Any], options: Sequence[str]) -> None:
        self.values = list(map(_outlined, routine.operands, values))
        pairs = zip(routine.operands, self.values, strict=True)
        self.backend = one_backend({o.name: x.backend for o, x in pairs if isinstance(x, Outline)})
        super().__init__(routine, self.values, options)
        self.layouts = {operand: self._layout(operand, x) for operand, x in self.given.items()}

    def _layout(self, operand: Operand, value: Outline) -> Layout:
        (batch, core), itemsize = split(operand, value), value.dtype.itemsize
        if operand.is_written and not value.is_writeable:
            raise ValueError(f"{operand.name} is read-only")
        own = Layout.of(batch, core, (*value.strides, 0)[: len(batch + core)], itemsize)
        broadcast = (0,) * (len(self.batch) - len(batch)) + own.batch_strides
        layout = Layout(self.batch, core, broadcast, own.core_strides, itemsize, value.is_indirect)
        if value.is_indirect and (len(batch) != 1 or layout.batch_stride is None):
            raise ValueError(
                f"{operand.name} is a PointerBatch of shape {value.shape}, but must be one of "
                f"{math.prod(self.batch)} arrays of shape {core}, beside one batch axis"
            )
        return layout


def one_backend(backends: dict[str, Backend]) -> Backend:
    (first, backend), *others = backends.items()
    for name, other in others:
        if other is not backend:
            raise ValueError(
                f"{first} is on {backend.name} but {name} is on {other.name}; "
                "move them to one device"
            )
    return backend


def _outlined(operand: Operand, value: Any) -> Any:
    is_left_out = operand.intent == "out" and (value is None or value is UNWANTED)
    if is_left_out or is_number(operand, value) or isinstance(value, Outline):
        return value
    if operand.may_be_number and not hasattr(value, "dtype"):
        raise TypeError(f"{operand.name} must be a number or an array, not {type(value).__name__}")
    if isinstance(value, PointerBatch):
        return value._outline(operand.name)
    return backend_of(value, operand.name).outline(value)
