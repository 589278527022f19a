"""What the public functions ask of a kind of array."""

from __future__ import annotations

import weakref
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from manymat._backends import Outline
from manymat._ops.arrays import CHECKED, MARKED, UNCHECKED, Arrays, Mode
from manymat._ops.op import Op, op_of
from manymat._runtime import Array, Operand, Routine
from manymat._runtime.routine import Options
from manymat._runtime.shapes import is_number

UNSEEN: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


class Interpreter(Arrays):
    # The dtypes that kernels compute in, each with whether it is of single precision.
    is_single: dict[Any, bool] = {np.dtype(c): c in "fF" for c in "fdFD"}  # noqa: RUF012
    halves: tuple[str, ...] = ()  # those that are computed in float32
    numbers: tuple[type, ...] = (int, float, complex, np.number, np.bool_)

    @abstractmethod
    def array(self, value: Any, name: str) -> Array:
        """An argument, as this kind of array."""

    @abstractmethod
    def bind(
        self, op: Op, inputs: Sequence[Array], options: Options, mode: Mode, out: Array = None
    ) -> list[Array]:
        """If there is an `out`, it is the first result."""

    @abstractmethod
    def call_routine(self, routine: Routine, values: list[Array], options: Options) -> list[Array]:
        """As `Routine.call`."""

    @abstractmethod
    def write(self, out: Array, result: Array) -> Array:
        """Returns `out`."""

    def needed(self, mode: Mode, op: Op, first: Array) -> Mode:
        """No call waits unless it has something to report, or to try again."""
        if mode != CHECKED or op.fault or (op.tries_again and self.is_single.get(first.dtype)):
            return mode
        return UNCHECKED

    def dtype_name(self, x: Array) -> str:
        return str(x.dtype.name)

    def computed_as(self, dtype_name: str) -> str:
        """The library may have no double precision."""
        return dtype_name

    def converted(self, x: Array, dtype_name: str) -> Array:
        return self.astype(x, dtype_name)

    def narrows_halves(self, x: Array) -> bool:
        """Whether a result goes back to the half precision of this input."""
        return True

    def runs_at_once(self, values: Sequence[Any]) -> bool:
        """Whether a kernel may be given their memory, with nothing to record."""
        return False

    def is_concrete(self, x: Array) -> bool:
        """Whether its values can be read now."""
        return True

    def can_be_kept(self, x: Array) -> bool:
        """Whether it may serve in later calls."""
        return self.is_concrete(x)

    def records_for_other_processes(self) -> bool:
        """Whether the ops that are called now may be looked up by name, in a later run."""
        return False

    def is_compiling(self) -> bool:
        """Whether a compiler is reading the Python code of this call."""
        return False

    def unseen(self, handle: str, *arguments: Any) -> list[Array]:
        """`UNSEEN[handle].run(self, *arguments)`, which that compiler does not read."""
        results: list[Array] = UNSEEN[handle].run(self, *arguments)
        return results

    def constant(self, array: NDArray[Any], like: Array) -> Array:
        """As this kind of array, on the same device."""
        return self.array(array, "a constant")

    def scan(
        self, step: Callable[[list[Array], Any], Any], states: list[Array], steps: int
    ) -> tuple[list[Array], list[Array]]:
        """`step(states, number)` gives the next states and some arrays, which this stacks."""
        made = []
        for number in range(steps):
            states, arrays = step(states, number)
            made.append(arrays)
        return states, [self.stack(each) for each in zip(*made, strict=True)]

    def while_loop(
        self, goes_on: Callable[..., Any], step: Callable[..., Any], states: list[Array], most: int
    ) -> list[Array]:
        for _ in range(most):
            if not goes_on(states):
                break
            states = step(states)
        return states


class Symbolic:
    """An array that has no values, and brings its own interpreter."""

    interpreter: ClassVar[Interpreter]


class Immutable(Interpreter):
    """For arrays that are never written."""

    kind: str
    advice = ""

    def write(self, out: Array, result: Array) -> Array:
        raise TypeError(f"out cannot be used with {self.kind}, which are never written")

    def call_routine(self, routine: Routine, values: list[Array], options: Options) -> list[Array]:
        op, options, inputs = op_of(routine), tuple(routine.letters(options).values()), []
        for operand, x in zip(routine.operands, values, strict=True):
            if operand.is_written and x is not None:
                raise TypeError(
                    f"{routine.name} writes {operand.name}, so it takes no {self.kind}{self.advice}"
                )
            if not operand.is_written:
                inputs.append(x if is_number(operand, x) else self.array(x, operand.name))
        results = self.bind(op, with_columns(op.inputs, inputs), options, MARKED)
        return op.operands(inputs, results)


def outline_of(x: Array) -> Outline:
    return Outline(tuple(x.shape), x.dtype)


def mapped_first(
    move_axis: Callable[[Array, int, int], Array],
    arrays: Sequence[Array],
    mapped: Sequence[int | None],
    own_axes: Sequence[int],
) -> list[Array]:
    """The one rule for `vmap`: the mapped axis becomes the first batch axis of all that have it."""
    triples = list(zip(arrays, mapped, own_axes, strict=True))
    depth = max(x.ndim - own - (axis is not None) for x, axis, own in triples if hasattr(x, "ndim"))
    return [
        x
        if axis is None
        else move_axis(x, axis, 0)[(slice(None), *[None] * (depth + own + 1 - x.ndim))]
        for x, axis, own in triples
    ]


def with_columns(operands: Sequence[Operand], values: Sequence[Any]) -> list[Any]:
    """With a column for each vector that stands for one. Under `vmap` it would seem a matrix."""
    return [
        x[:, None] if operand.may_be_vector and getattr(x, "ndim", 0) == 1 else x
        for operand, x in zip(operands, values, strict=True)
    ]
