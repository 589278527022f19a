"""Checks a call's shapes and dtypes against the routine's description. It needs no data."""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from manymat._backends import Outline, Shape
from manymat._runtime.description import Description, Operand

MAX_SIZE = 2**30  # kernels count rows and columns in ints, and step past the last

# In place of a scalar output, such as `info`, that need not be stored.
UNWANTED: Any = object()


class Shapes:
    """The dtype, sizes and batch shape that a call's operands agree on.

    Each value is an Outline, a number, UNWANTED, or None for an output that is yet to be made.
    The lengths of batch axes may be a tracer's symbols.
    """

    def __init__(self, routine: Description, values: Sequence[Any], options: Sequence[str]) -> None:
        self.options = routine.letters(options)
        self.declared, self.routine = routine, routine.as_passed(self.options)
        routine = self.routine
        pairs = list(zip(routine.operands, values, strict=True))
        self.given = {operand: value for operand, value in pairs if isinstance(value, Outline)}
        inputs = {o: value for o, value in self.given.items() if o.intent != "out"}
        self.dtype = self._dtype(inputs)
        for operand, value in pairs:
            if is_number(operand, value):
                require_fitting(operand, value, self.dtype.name)
        self.sizes = self._sizes(inputs)
        self.batch = broadcast_batches({o.name: split(o, x)[0] for o, x in inputs.items()})
        for operand, value in self.given.items():
            self._check(operand, value)

    def outline(self, operand: Operand) -> Outline:
        return Outline(self.batch + operand.shape(self.sizes), operand.dtype(self.dtype))

    def _dtype(self, inputs: dict[Operand, Outline]) -> np.dtype[Any]:
        operand, value = next(
            (o, value) for o, value in inputs.items() if o.element == "T" and not o.may_be_number
        )
        if value.dtype.name not in self.routine.dtypes or not value.dtype.isnative:
            choices = ", ".join(self.routine.dtypes)
            raise TypeError(f"{operand.name} has dtype {value.dtype}; it must be one of {choices}")
        return value.dtype

    def _sizes(self, inputs: dict[Operand, Outline]) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for operand, value in inputs.items():
            for axis, length in zip(operand.axes, split(operand, value)[1], strict=True):
                if length > MAX_SIZE:
                    raise ValueError(f"{operand.name} has an axis of over {MAX_SIZE} entries")
                if len(axis) == 1 and isinstance(axis[0], str):
                    sizes.setdefault(axis[0], length)
        if limit := self.routine.broken_limit(sizes):
            found = ", ".join(f"{dim} = {size}" for dim, size in sizes.items())
            raise ValueError(f"{self.routine.name} needs {limit}, but has {found}")
        return sizes

    def _check(self, operand: Operand, value: Outline) -> None:
        name, (batch, core) = operand.name, split(operand, value)
        if value.dtype != (dtype := operand.dtype(self.dtype)):
            raise TypeError(f"{name} has dtype {value.dtype}, but must have {dtype}")
        own = operand.shape(self.sizes)
        if core == own and (not operand.is_written or batch == self.batch):
            return
        wanted, hint = (self.batch if operand.is_written else batch) + own, ""
        if operand.may_be_vector and len(value.shape) == 1 and len(wanted) == 2:
            wanted = wanted[:1]
        elif operand.may_be_vector and value.shape[-1:] == own[:1]:
            hint = f". If it is a batch of vectors, pass {name}[..., None]"
        raise ValueError(f"{name} has shape {value.shape}, but must have {wanted}{hint}")


def broadcast_batches(batches: Mapping[str, Shape]) -> Shape:
    """Not `numpy.broadcast_shapes`, which stops at 32 axes where arrays may have 64."""
    common = []
    for lengths in itertools.zip_longest(*map(reversed, batches.values()), fillvalue=1):
        longer = [length for length in lengths if length != 1]
        if any(length != longer[0] for length in longer[1:]):
            listed = ", ".join(f"{name} has {shape}" for name, shape in batches.items())
            raise ValueError(f"the batch axes do not broadcast: {listed}")
        common.append(longer[0] if longer else 1)
    return tuple(reversed(common))


def require_fitting(operand: Operand, number: Any, dtype: str) -> None:
    """`dtype` names that of the call's arrays."""
    if operand.element == "int32":
        if not isinstance(number, (int, np.integer)):
            raise TypeError(f"{operand.name} must be an integer, not {number!r}")
        if not -(2**31) <= number < 2**31:
            raise ValueError(f"{operand.name} is {number}, which an int32 cannot hold")
    elif isinstance(number, (complex, np.complexfloating)):
        if operand.element == "real":
            raise TypeError(f"{operand.name} is complex, but must be real")
        if "complex" not in dtype and operand.element == "T":
            raise TypeError(f"{operand.name} is complex, but the arrays are {dtype}")


def is_number(operand: Operand, value: object) -> bool:
    """Whether a scalar is passed by value, and not in an array."""
    return operand.may_be_number and isinstance(value, numbers.Complex)


def split(operand: Operand, value: Outline) -> tuple[Shape, Shape]:
    """An operand's batch axes and its own."""
    shape = value.shape
    if operand.may_be_vector and len(shape) == 1 + value.is_indirect:
        shape += (1,)
    batch_axes = len(shape) - len(operand.axes)
    if batch_axes < 0:
        kind = "a matrix" if len(operand.axes) == 2 else "a vector"
        raise ValueError(f"{operand.name} has shape {shape}, but must be {kind} or a batch of them")
    return shape[:batch_axes], tuple(map(int, shape[batch_axes:]))
