"""What an op is, and the registry of them."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from manymat._backends import Outline
from manymat._ops.arrays import CHECKED, UNCHECKED, Arrays
from manymat._runtime import UNWANTED, Array, Routine
from manymat._runtime.routine import Options
from manymat._runtime.shapes import Shapes

OPS: dict[str, Op] = {}


@dataclass(eq=False)
class Op:
    """A function of arrays. Its operands, shapes, dtypes and options are those of its routine.

    Attributes
    ----------
    derivative
        Gives the tangent of each floating-point result; see tangent.py. After `xp`, it takes by
        name any operands and options, and for an input `a` the tangent `da`.
    linear_in
        The inputs that its one result is linear in.
    residual
        Of the inputs and then the results, under the first letter of each option. LAPACK's scale.
    determined
        Of the results: what they fix, with no arbitrary phase or basis, and so has a derivative.
    prepare
        Makes valid inputs from random ones.
    fault
        What a nonzero `info` means. Without this, a failed problem has a result like any other.
    warns
        Whether a fault is a warning, and not an error.
    tries_again
        Whether a problem that fails in single precision may succeed in double.
    compute
        Takes the place of the routine's kernel, unless it returns None. It takes `xp` and the
        inputs, and no derivative sees inside it.
    has_kernel
        False if it takes only its shapes from the routine, and must always be computed.
    takes_ragged
        Whether padding with the identity, or for a product with zeros, leaves its results alone.
    fuses_backward
        Whether reverse mode runs its rule as one kernel, at the sizes that suit that.
    wants_few_threads
        Whether each thread of its team repeats much of the others' work.
    """

    name: str
    routine: Routine
    derivative: Callable[..., Any] | None = None
    linear_in: tuple[str, ...] = ()
    residual: Callable[..., Array] | None = None
    determined: Callable[..., Sequence[Array]] = lambda *results: results
    prepare: Callable[..., Sequence[Array]] = lambda *inputs: inputs
    fault: str | None = None
    warns: bool = False
    tries_again: bool = False
    compute: Callable[..., list[Array] | None] | None = None
    has_kernel: bool = True
    takes_ragged: bool = False
    fuses_backward: bool = False
    wants_few_threads: bool = False
    # Takes the op and then what `tangent.pull` does, and may return None. A higher layer sets it.
    fused_pull: ClassVar[Callable[..., list[Array | None] | None]]
    # The same for composed.py. It takes the op, its function, `xp` and the inputs.
    run_fused: ClassVar[Callable[..., list[Array]]]
    is_made_on_demand: bool = False  # as a fused function's is; it is not in OPS

    def __post_init__(self) -> None:
        """Works out what every call reads."""
        operands, rule = self.routine.operands, self.derivative
        self.inputs = tuple(operand for operand in operands if operand.intent != "out")
        self.outputs = tuple(operand for operand in operands if operand.intent == "out")
        self.names = tuple(operand.name for operand in self.inputs + self.outputs)
        self.is_in_order = operands == self.inputs + self.outputs
        self.has_info = any(operand.name == "info" for operand in self.outputs[-1:])
        self.has_scalar = not all(o.axes for o in self.outputs[: len(self.outputs) - self.has_info])
        self.takes_vector = self.inputs[-1].may_be_vector
        self.blanks = (None,) * len(self.outputs)
        self.blanks_without_info = (*self.blanks[1:], UNWANTED) if self.has_info else self.blanks
        # The inputs that must be matrices: each one's place and name, and whether it is square.
        self.matrices = tuple(
            (i, operand.name, operand.axes[0] == operand.axes[1])
            for i, operand in enumerate(self.inputs)
            if len(operand.axes) == 2 and not operand.may_be_vector
        )
        # The place of the input that sets the order: the first matrix, or else vector, that does.
        rows = self.inputs[-1].axes[:1] if self.inputs else ()
        vectors = (i for i, operand in enumerate(self.inputs) if operand.axes[:1] == rows)
        self.main = self.matrices[0][0] if self.matrices else next(vectors, 0)
        self.first_letters = {name: letters[0] for name, letters in self.routine.options.items()}
        # What the derivative takes: operands, tangents and options, each by its name and place.
        needs = inspect.signature(rule).parameters if rule else ()
        self.primals, self.tangents, self.options = (
            {name: i for i, name in enumerate(names) if name in needs}
            for names in (self.names, [f"d{o.name}" for o in self.inputs], self.routine.options)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """For Dask's workers, which import it."""
        if OPS.get(self.name) is self:
            return _registered, (self.name,)
        modules = list(sys.modules.items())
        return _of_binding, (
            next(
                n for n, m in modules if getattr(m, "__dict__", {}).get("ROUTINE") is self.routine
            ),
        )

    def __call__(self, xp: Arrays, *inputs: Array, **options: str) -> Any:
        """For derivatives: the result or results, without `info`.

        Either the last input or the others may be real, and the rest complex.
        """
        letters = tuple((self.first_letters | options).values())
        first, last = inputs[self.main], inputs[-1]
        if first.dtype != last.dtype:
            dtype = (first if xp.is_complex(first) else last).dtype
            inputs = tuple(
                x if o.element != "T" or o.may_be_number else xp.astype(x, dtype)
                for o, x in zip(self.inputs, inputs, strict=True)
            )
        mode = xp.inner_mode if self.tries_again else UNCHECKED
        results = xp.repeat(self, inputs, letters, mode) or xp.bind(self, inputs, letters, mode)
        if self.has_info:
            results.pop()
        return results if len(results) > 1 else results[0]

    def checked(self, xp: Arrays, *inputs: Array) -> Any:
        """The same for compositions, which fail where it does."""
        *results, _ = xp.bind(self, inputs, tuple(self.first_letters.values()), CHECKED)
        return results if len(results) > 1 else results[0]

    def fitting(self, launch: Callable[[], Any]) -> Any:
        """What this gives, which compiles its kernel. An op that makes its own may try others."""
        return launch()

    def operands(self, inputs: Sequence[Any], outputs: Sequence[Any] | None = None) -> list[Any]:
        """Both, in the routine's order. By default the outputs are None."""
        remaining = {False: iter(inputs), True: iter(outputs or [None] * len(self.outputs))}
        return [next(remaining[operand.intent == "out"]) for operand in self.routine.operands]

    def results(self, operands: list[Any]) -> list[Any]:
        """The reverse."""
        pairs = zip(self.routine.operands, operands, strict=True)
        return [x for operand, x in pairs if operand.intent == "out"]

    def outlines(self, inputs: Sequence[Any], options: Options) -> list[Outline]:
        """Those of the results. Raises an error that names a wrong input."""
        shapes = Shapes(self.routine, self.operands(inputs), options)
        return [shapes.outline(o) for o in shapes.routine.operands if o.intent == "out"]

    def sample(self, random: Callable[..., Array], sizes: Mapping[str, int]) -> Sequence[Array]:
        """Valid inputs. `random(*shape)` gives a batch of normal numbers."""
        inputs = []
        for operand in self.inputs:
            x = random(*operand.shape(sizes))
            inputs.append(np.zeros_like(x, np.int32) if operand.element == "int32" else x)
        return self.prepare(*inputs)


def define(name: str, routine: Routine, **facts: Any) -> Op:
    op = OPS[name] = Op(name, routine, **facts)
    return op


@functools.cache
def op_of(routine: Routine) -> Op:
    """A routine as its binding offers it: with no derivative, and no check."""
    return Op(routine.name, routine)


def _registered(name: str) -> Op:
    return OPS[name]


def _of_binding(module: str) -> Op:
    return op_of(importlib.import_module(module).ROUTINE)
