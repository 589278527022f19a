"""A graph as the statements of a kernel, and the form of each value. fused.hpp describes those."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from manymat._fuse.graph import build
from manymat._fuse.graph.nodes import (
    Call,
    Constant,
    Element,
    Gather,
    Graph,
    Loop,
    Map,
    Node,
    Product,
    Result,
    Shape,
    ordered,
)
from manymat._fuse.lowering.callees import Callee, callees_of
from manymat._fuse.lowering.indexing import Piece, as_gather, pieces_of

Form = Literal["lazy", "held", "kept", "turned", "streamed", "operand"]

# To repeat these costs no more than to read their results.
_FREE = ("negative", "conjugate", "real", "imag", "to_complex", "from_index")
_MOST_NESTED = 24


@dataclass(eq=False)
class Value:
    """Its `kind` is that of its node, or: input, state, row (of a sequence) or result."""

    kind: str
    name: str
    shape: Shape
    element: Element
    loops: tuple[LoopStep, ...]  # those that it is in
    node: Any = None
    sources: list[Value] = field(default_factory=list)
    number: int = 0  # which input, or which of a loop's states
    pieces: list[Piece] = field(default_factory=list)

    form: Form = "lazy"
    cells: Any = None  # see placement.py
    # How it is read.
    readers: int = 0
    nesting: int = 0
    is_scattered: bool = False  # by threads that need not hold that place
    is_repeated: bool = False
    is_sequence: bool = False  # at a place that only the running kernel knows
    is_operand: bool = False  # by a team's call, which needs cells


@dataclass(eq=False)
class CallStep:
    node: Call
    callees: dict[str, Callee]
    sources: list[Value]
    results: list[Value]
    loops: tuple[LoopStep, ...]
    kind: str = "call"


@dataclass(eq=False)
class LoopStep:
    node: Loop
    name: str
    first: list[Value]
    loops: tuple[LoopStep, ...]
    made: list[Value] = field(default_factory=list)  # the new sequences
    body: list[Step] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    kind: str = "loop"


Step = Value | CallStep | LoopStep


def flattened(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, LoopStep):
            yield from flattened(step.body)


class Steps:
    def __init__(self, graph: Graph, is_single: bool) -> None:
        self._is_single, self._numbers = is_single, itertools.count()
        self.inputs = [self._value("input", x, (), number=n) for n, x in enumerate(graph.inputs)]
        known = dict[Node, Any](zip(graph.inputs, self.inputs, strict=True))
        self.body: list[Step] = [*self.inputs, *self._steps(graph.outputs, known, ())]
        self.outputs: list[Value] = [known[node] for node in graph.outputs]
        self.all = list(flattened(self.body))

    def _value(self, kind: str, node: Node, loops: tuple[LoopStep, ...], **facts: Any) -> Value:
        return Value(
            kind, f"v{next(self._numbers)}", node.shape, node.element, loops, node, **facts
        )

    def _steps(
        self, outputs: Sequence[Node], known: dict[Node, Any], loops: tuple[LoopStep, ...]
    ) -> list[Step]:
        steps: list[Step] = []
        for node in (x for x in ordered(outputs, known) if x not in known):
            sources = [known[arg] for arg in node.args]
            if isinstance(node, Constant) and (same := as_gather(node)):
                steps += self._steps([same], known, loops)
                known[node] = known[same]
            elif isinstance(node, Result):
                known[node] = sources[0][node.number]
            elif isinstance(node, Call):
                known[node] = [self._value("result", x, loops) for x in node.results()]
                callees = callees_of(node, self._is_single)
                steps.append(CallStep(node, callees, sources, known[node], loops))
            elif isinstance(node, Loop):
                loop = self._loop(node, sources, loops)
                last = [
                    self._value("state", x, loops, number=n, sources=[loop])
                    for n, x in enumerate(node.results()[: node.states])
                ]
                known[node] = last + loop.made
                steps += [loop, *last]
            else:
                known[node] = self._value(type(node).__name__.lower(), node, loops, sources=sources)
                known[node].pieces = pieces_of(node) if isinstance(node, Gather) else []
                steps.append(known[node])
        return steps

    def _loop(self, node: Loop, args: list[Value], loops: tuple[LoopStep, ...]) -> LoopStep:
        (first, sequences, others), (states, rows, _) = (
            node.split(args),
            node.split(node.body.inputs),
        )
        loop = LoopStep(node, f"loop{next(self._numbers)}", first, loops)
        loop.made = [self._value("result", x, loops) for x in node.results()[node.states :]]
        inside = (*loops, loop)
        own = [
            self._value("state", x, inside, number=n, sources=[loop]) for n, x in enumerate(states)
        ]
        own += [
            self._value("row", x, inside, sources=[y]) for x, y in zip(rows, sequences, strict=True)
        ]
        known = dict[Node, Any](zip(node.body.inputs, own + others, strict=True))
        loop.body = [*own, *self._steps(node.body.outputs, known, inside)]
        loop.outputs = [known[x] for x in node.body.outputs]
        return loop

    # ---- Forms. A value's follows from how later ones read it.

    def choose_forms(self, is_large: Callable[[Value], bool]) -> None:
        for value in self.outputs:
            _read(value, (), is_scattered=is_large(value))
        for step in self.all:
            if isinstance(step, LoopStep):
                for value in step.outputs:
                    _read(value, (*step.loops, step))
        for step in reversed(self.all):
            if isinstance(step, Value):
                step.form = _form_of(step, is_large(step))
                _read_sources(step)
                continue
            for value in step.results if isinstance(step, CallStep) else step.made:
                value.form = "streamed" if is_large(value) else "kept"
            if isinstance(step, LoopStep):
                for value in step.first:
                    _read(value, step.loops)
            else:
                needs_cells = step.callees["gpu"].threads > 1
                for operand, value in zip(step.node.op.inputs, step.sources, strict=True):
                    _read(value, step.loops, is_scattered=True, is_repeated=True)
                    value.is_operand |= needs_cells and not operand.may_be_number


def _read(value: Value, loops: tuple[LoopStep, ...], nesting: int = 0, **how: bool) -> None:
    value.readers, value.nesting = value.readers + 1, max(value.nesting, nesting)
    value.is_repeated |= value.readers > 1 or len(loops) > len(value.loops)
    for name, is_so in how.items():
        setattr(value, name, is_so or getattr(value, name))


def _is_free(value: Value) -> bool:
    if isinstance(value.node, Gather):
        return len(value.pieces) <= 2 and all(x.bounds is not None for x in value.pieces)
    node = value.node
    if isinstance(node, Map) and node.function == "absolute":
        return node.args[0].element == "real"
    return isinstance(node, Constant) or (isinstance(node, Map) and node.function in _FREE)


def _is_transposed_input(value: Value) -> bool:
    places = [piece.place for piece in value.pieces]
    if places != [((0, 1, 0), (1, 0, 0))]:
        return False
    return value.sources[0].kind == "input" and value.sources[0].shape == value.shape[::-1]


def _form_of(value: Value, is_large: bool) -> Form:
    if value.kind == "input":
        return "operand" if is_large or value.is_sequence else "kept"
    is_dear = value.is_repeated and not _is_free(value)
    must_exist = value.is_operand or is_dear or value.nesting > _MOST_NESTED
    if is_large:
        return "streamed" if must_exist else "lazy"
    if not (must_exist or value.kind in ("product", "state")):
        return "lazy"
    if value.is_operand and _is_transposed_input(value):
        return "turned"
    is_shared = value.is_scattered and value.shape != (1, 1)
    return "kept" if value.is_operand or is_shared else "held"


def _read_sources(value: Value) -> None:
    if value.kind == "state":
        return
    node, is_lazy = value.node, value.form == "lazy"
    repeats = isinstance(node, Product)
    if isinstance(node, Gather):
        repeats = len(np.unique(build.table_of(node))) < node.size
    for source in dict.fromkeys(value.sources):
        _read(
            source,
            value.loops[: -1 if value.kind == "row" else None],
            nesting=(value.nesting + 1) * is_lazy,
            is_scattered=value.kind != "map"
            or value.form == "streamed"
            or (is_lazy and value.is_scattered),
            is_repeated=repeats
            or (is_lazy and value.is_repeated)
            or value.sources.count(source) > 1,
            is_sequence=value.kind == "row" or (is_lazy and value.is_sequence),
        )
