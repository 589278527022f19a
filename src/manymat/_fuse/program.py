"""A graph as an op, which every kind of array can run. Its derivatives are such ops too."""

from __future__ import annotations

import hashlib
import inspect
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from manymat._arrays.interpreter import Interpreter
from manymat._errors import SharedMemoryError
from manymat._fuse.graph import build, passes
from manymat._fuse.graph.derivatives import or_zeros
from manymat._fuse.graph.evaluate import Evaluation, dtype_name
from manymat._fuse.graph.nodes import Graph, Node, ordered
from manymat._fuse.lowering.callees import TooLargeError
from manymat._fuse.lowering.placement import Placement
from manymat._fuse.lowering.routine import Interface, generated
from manymat._fuse.tracing.interpreter import DERIVATIVES, expanded
from manymat._fuse.tracing.scope import Scope
from manymat._ops.arrays import MARKED, UNCHECKED, Mode
from manymat._ops.op import Op
from manymat._ops.tangent import ZERO, Tangent
from manymat._runtime import Array, Operand, Routine
from manymat._runtime.shapes import broadcast_batches, is_number

_making = threading.RLock()
PROGRAMS: dict[str, Program] = {}


def program_for(
    graph: Graph, ranks: Sequence[int], is_single: bool, faults: Sequence[str] = ()
) -> Program:
    """The graph's last output is the code of a failure. Each other operand has 0, 1 or 2 axes."""
    facts = graph.digest + repr((list(ranks), is_single, list(faults))).encode()
    name = f"fused_{hashlib.blake2b(facts, digest_size=10).hexdigest()}"
    with _making:
        if name not in PROGRAMS:
            PROGRAMS[name] = Program(name, graph, tuple(ranks), is_single, tuple(faults))
    return PROGRAMS[name]


class Program(Op):
    def __init__(
        self,
        name: str,
        graph: Graph,
        ranks: tuple[int, ...],
        is_single: bool,
        faults: tuple[str, ...],
        least_tier: int = 0,
    ) -> None:
        self.graph, self.ranks, self.is_single, self.faults = graph, ranks, is_single, faults
        self._derived: dict[Any, tuple[Program, list[int]]] = {}
        self._double: Program | None = None
        with Scope(is_single).entered():
            inputs, self._teller = self._as_passed()
            given = [
                build.converted(x, y.element) for x, y in zip(inputs, graph.inputs, strict=True)
            ]
            self.simplified = build.closed(
                inputs, passes.simplified(build.applied(graph, given), expanded)
            )
        self.interface = self._interface(name)
        self.dtypes = [
            o.dtype(np.dtype(self.interface.dtype)).name for o in self.interface.operands
        ]
        routine = self._lowered(least_tier)

        def rule(xp: Interpreter, **known: Any) -> Any:
            return self._tangents(xp, known)

        names = ["xp", *(f"{d}arg{n}" for d in ("", "d") for n in range(len(inputs)))]
        parameters = [inspect.Parameter(x, inspect.Parameter.POSITIONAL_OR_KEYWORD) for x in names]
        rule.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        super().__init__(
            name,
            routine,
            rule,
            fault=" or ".join(faults) or None,
            tries_again=is_single and bool(faults),
            compute=self._compute,
            has_kernel=self.placement is not None,
            is_made_on_demand=True,
        )

    def _lowered(self, least_tier: int) -> Routine:
        try:
            self.placement: Placement | None = Placement(
                self.simplified, self.is_single, least_tier
            )
            return generated(self.interface, self.placement)
        except TooLargeError as error:
            self.placement, self.why_several = None, str(error)
            name, dtype, operands, *_ = self.interface
            return Routine(name, name, (dtype,), (), {}, tuple(operands), (), {}, {})

    def fitting(self, launch: Callable[[], Any]) -> Any:
        while tried := self.placement:
            try:
                return launch()
            except SharedMemoryError:
                with _making:
                    if self.placement is tried:
                        self.routine = self._lowered(tried.tier + 1)
                        self.has_kernel = self.placement is not None
        return launch()

    def __reduce__(self) -> tuple[Any, ...]:
        return program_for, (self.graph, self.ranks, self.is_single, self.faults)

    def _as_passed(self) -> tuple[list[Node], int]:
        """The inputs, and which tells a routine its dtype: its first array that has that dtype.

        So if any operand is complex, and no such input is, the smallest is passed as complex.
        """
        inputs = list(self.graph.inputs)
        is_complex = any(x.element == "complex" for x in (*inputs, *self.graph.outputs))
        arrays = [n for n in range(len(inputs)) if self.ranks[n]] or list(range(len(inputs)))
        fitting = [n for n in arrays if (inputs[n].element == "complex") == is_complex]
        teller = fitting[0] if fitting else min(arrays, key=lambda n: inputs[n].size)
        if not fitting:
            inputs[teller] = build.new_input(inputs[teller].shape, "complex")
        return inputs, teller

    def _interface(self, name: str) -> Interface:
        inputs, results = self.simplified.inputs, self.simplified.outputs[:-1]
        operands, own = [], inputs[self._teller].element
        for n, (x, rank) in enumerate(zip((*inputs, *results), self.ranks, strict=True)):
            is_input = n < len(inputs)
            operands.append(
                Operand(
                    f"arg{n}" if is_input else f"out{n - len(inputs)}",
                    "in" if is_input else "out",
                    "T" if x.element == own else "real",
                    tuple((length,) for length in x.shape[:rank]),
                    may_be_number=is_input and not rank and n != self._teller,
                )
            )
        operands.append(Operand("info", "out", "int32", ()))
        return Interface(name, dtype_name(own, self.is_single), operands)

    # ---- Running

    def prepared(self, xp: Interpreter, values: Sequence[Any]) -> list[Array]:
        """Numbers and arrays of any dtype, as the op takes them."""
        like, inputs = next((x for x in values if hasattr(x, "shape")), np.empty(0)), []
        for operand, dtype, x in zip(self.inputs, self.dtypes, values, strict=False):
            if hasattr(x, "shape"):
                is_real = dtype.startswith("float") and xp.is_complex(x)  # as a term may be
                inputs.append(xp.converted(x.real if is_real else x, dtype))
            else:
                inputs.append(x if operand.may_be_number else xp.constant(np.array(x, dtype), like))
        return inputs

    def _compute(self, xp: Interpreter, *inputs: Array) -> list[Array] | None:
        like = inputs[self._teller]
        if self.is_single and not xp.is_single[like.dtype]:  # for a second try
            self._double = self._double or program_for(self.graph, self.ranks, False, self.faults)
            return xp.bind(self._double, inputs, (), MARKED)
        if self.placement:
            return None
        with xp.quietly(like):
            return self._node_by_node(xp, inputs, like)

    def _node_by_node(self, xp: Interpreter, inputs: Sequence[Array], like: Array) -> list[Array]:
        matrices = {}
        for operand, dtype, x in zip(self.inputs, self.dtypes, inputs, strict=False):
            array = xp.constant(np.array(x, dtype), like) if is_number(operand, x) else x
            matrices[operand.name] = array[(..., *[None] * (2 - len(operand.axes)))]
        batch = broadcast_batches({name: tuple(x.shape[:-2]) for name, x in matrices.items()})
        evaluation = Evaluation(xp, like, self.is_single, batch)
        *values, code = map(evaluation.whole, evaluation.of(self.simplified, [*matrices.values()]))
        results = [xp.where(code != 0, np.nan * x, x) for x in values] + [
            xp.converted(code, "int32")
        ]
        pairs = zip(self.outputs, results, strict=True)
        return [x[(..., *[0] * (2 - len(operand.axes)))] for operand, x in pairs]

    # ---- Derivatives. All the terms go through one kernel, in a bundle.

    def _tangents(self, xp: Interpreter, known: dict[str, Any]) -> tuple[Tangent, ...]:
        primals = [known[operand.name] for operand in self.inputs]
        tangents = [known[f"d{operand.name}"] for operand in self.inputs]
        varying = tuple(n for n, x in enumerate(tangents) if x is not ZERO)
        results = tuple(range(len(self.outputs) - 1))
        bundle = sum((tangents[n].through(*_packing(n)) for n in varying), ZERO).through(
            lambda terms: self._slope(xp, primals, terms, results, is_backwards=False),
            lambda terms: self._slope(xp, primals, terms, varying, is_backwards=True),
        )
        return tuple(bundle.through(*reversed(_packing(n))) for n in results)

    def _slope(
        self,
        xp: Interpreter,
        primals: list[Array],
        terms: _Bundle,
        targets: tuple[int, ...],
        is_backwards: bool,
    ) -> _Bundle:
        key = tuple(sorted(terms)), targets, is_backwards, xp.gradients_are_whole
        if key not in self._derived:
            self._derived[key] = self._derivative(*key)
        program, needed = self._derived[key]
        inputs = [*(terms[n] for n in sorted(terms)), *(primals[n] for n in needed)]
        return _Bundle(zip(targets, program.called(xp, inputs), strict=True))

    def called(self, xp: Interpreter, values: Sequence[Any]) -> list[Array]:
        """For derivatives: the results, without `info`."""
        inputs = self.prepared(xp, values)
        mode: Mode = xp.inner_mode if self.tries_again else UNCHECKED
        return (xp.repeat(self, inputs, (), mode) or xp.bind(self, inputs, (), mode))[:-1]

    def _derivative(
        self, sources: tuple[int, ...], targets: tuple[int, ...], is_backwards: bool, is_whole: bool
    ) -> tuple[Program, list[int]]:
        """It takes the terms, and then those of this program's inputs that it needs."""
        inputs, (*results, failure) = self.graph.inputs, self.graph.outputs
        ends = [(inputs, self.ranks[: len(inputs)]), (results, self.ranks[len(inputs) :])]
        (starts, start_ranks), (goals, goal_ranks) = ends[:: -1 if is_backwards else 1]
        with Scope(self.is_single, gradients_are_whole=is_whole).entered():
            terms = [build.new_input(starts[n].shape, starts[n].element) for n in sources]
            wanted, given = [goals[n] for n in targets], [starts[n] for n in sources]
            if is_backwards:
                found = DERIVATIVES.pull(given, [*terms], wanted)
            else:
                found = DERIVATIVES.push(wanted, dict(zip(given, terms, strict=True)))
            outputs = [*or_zeros(found, wanted), failure]
        used = set(ordered(outputs))
        needed = [n for n, x in enumerate(inputs) if x in used]
        ranks = [start_ranks[n] for n in sources] + [self.ranks[n] for n in needed]
        graph = build.closed([*terms, *(inputs[n] for n in needed)], outputs)
        ranks += [goal_ranks[n] for n in targets]
        return program_for(graph, ranks, self.is_single, self.faults), needed


class _Bundle(dict[int, Array]):
    """Terms, by the numbers of their operands."""

    def __add__(self, other: _Bundle) -> _Bundle:
        both = {n: self[n] + other[n] for n in self.keys() & other.keys()}
        return _Bundle(self | other | both)


def _packing(number: int) -> tuple[Callable[[Array], _Bundle], Callable[[_Bundle], Array]]:
    return lambda x: _Bundle({number: x}), lambda bundle: bundle[number]
