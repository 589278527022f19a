"""Forward and reverse mode on nodes. An op's own rule, traced, gives that of its call.

None stands for zero. Adjoints are those of the real inner product, as in `_ops/tangent.py`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np

from manymat._fuse.graph import build
from manymat._fuse.graph.build import apply
from manymat._fuse.graph.nodes import Call, Gather, Loop, Map, Node, Result, dependent, ordered

Linear = Callable[[Node], Node]
Slope = tuple[Linear, Linear]  # a linear map, and its adjoint
Terms = list[Node | None]


class OpRules(Protocol):
    def push(self, call: Call, tangents: Terms) -> Terms: ...
    def pull(self, call: Call, gradients: Terms, wanted: list[bool]) -> Terms: ...


add, subtract, multiply, divide = (
    functools.partial(apply, name) for name in ("add", "subtract", "multiply", "divide")
)


def _square(x: Node) -> Node:
    return multiply(x, x)


def _sign(x: Node) -> Node:
    """Or its phase; 0 at 0."""
    size = apply("absolute", x)
    return divide(x, apply("where", size, size, 1))


def _share_if_greater(x: Node, y: Node) -> Node:
    return multiply(add(apply("less", y, x), apply("less_equal", y, x)), 0.5)


def _root_of_one_less_square(x: Node) -> Node:
    return apply("sqrt", multiply(subtract(1, x), add(1, x)))


def _of_power(out: Node, x: Node, y: Node) -> list[Node]:
    """A zero that the other factor would turn into NaN stays zero."""
    lowered = apply("where", apply("absolute", y), subtract(y, 1), 1)
    logarithm = apply("log", apply("where", apply("absolute", x), x, 1))
    return [multiply(y, apply("power", x, lowered)), multiply(out, logarithm)]


def _of_arctan2(out: Node, y: Node, x: Node) -> list[Node]:
    size = apply("hypot", x, y)
    return [divide(divide(top, size), size) for top in (x, apply("negative", y))]


# The partial derivatives, from the result and the arguments.
_PARTIALS: dict[str, Callable[..., Sequence[Node | float | None]]] = {
    "add": lambda out, x, y: [1.0, 1.0],
    "subtract": lambda out, x, y: [1.0, -1.0],
    "negative": lambda out, x: [-1.0],
    "real": lambda out, x: [1.0],
    "to_complex": lambda out, x: [1.0],
    "multiply": lambda out, x, y: [y, x],
    "divide": lambda out, x, y: [divide(1, y), apply("negative", divide(out, y))],
    "power": _of_power,
    "absolute": lambda out, x: [apply("conjugate", _sign(x))],
    "sqrt": lambda out, x: [divide(0.5, out)],
    "exp": lambda out, x: [out],
    "exp2": lambda out, x: [multiply(out, math.log(2))],
    "expm1": lambda out, x: [apply("exp", x)],
    "log": lambda out, x: [divide(1, x)],
    "log1p": lambda out, x: [divide(1, add(1, x))],
    "log2": lambda out, x: [divide(1 / math.log(2), x)],
    "log10": lambda out, x: [divide(1 / math.log(10), x)],
    "sin": lambda out, x: [apply("cos", x)],
    "cos": lambda out, x: [apply("negative", apply("sin", x))],
    "tan": lambda out, x: [add(1, _square(out))],
    "arcsin": lambda out, x: [divide(1, _root_of_one_less_square(x))],
    "arccos": lambda out, x: [divide(-1, _root_of_one_less_square(x))],
    "arctan": lambda out, x: [divide(1, add(1, _square(x)))],
    "sinh": lambda out, x: [apply("cosh", x)],
    "cosh": lambda out, x: [apply("sinh", x)],
    "tanh": lambda out, x: [subtract(1, _square(out))],
    "arcsinh": lambda out, x: [divide(1, apply("hypot", x, 1))],
    "arccosh": lambda out, x: [divide(1, apply("sinh", out))],
    "arctanh": lambda out, x: [divide(1, multiply(subtract(1, x), add(1, x)))],
    "arctan2": _of_arctan2,
    "hypot": lambda out, x, y: [divide(x, out), divide(y, out)],
    "fmod": lambda out, x, y: [1.0, apply("rint", divide(subtract(out, x), y))],
    "copysign": lambda out, x, y: [multiply(_sign(x), apply("copysign", 1, y)), None],
    "maximum": lambda out, x, y: [_share_if_greater(x, y), _share_if_greater(y, x)],
    "minimum": lambda out, x, y: [_share_if_greater(y, x), _share_if_greater(x, y)],
}
_STEPS = {"less", "less_equal", "equal", "floor", "rint", "to_index", "from_index"}


def _times(factor: Node | complex) -> Slope:
    mirror = apply("conjugate", factor) if isinstance(factor, Node) else factor.conjugate()
    return lambda x: multiply(x, factor), lambda g: multiply(g, mirror)


def _slopes(node: Node) -> Sequence[Slope | None]:
    """By argument, of a Map or a Product. The caller drops what is not real in a real's term."""
    if not isinstance(node, Map):
        a, b = node.args
        return [
            (lambda x: build.product(x, b), lambda g: build.product(g, build.adjoint(b))),
            (lambda x: build.product(a, x), lambda g: build.product(build.adjoint(a), g)),
        ]
    if node.function in _STEPS:
        return [None] * len(node.args)
    if node.function == "imag":
        return [_times(-1j)]
    if node.function == "conjugate":
        return [(functools.partial(apply, "conjugate"),) * 2]
    if node.function == "where":
        then, otherwise = (
            lambda x: apply("where", node.args[0], x, 0),
            lambda x: apply("where", node.args[0], 0, x),
        )
        return [None, (then, then), (otherwise, otherwise)]
    partials = _PARTIALS[node.function](node, *node.args)
    return [None if partial is None else _times(partial) for partial in partials]


def _scattered(node: Gather, number: int, gradient: Node) -> Node:
    """Each entry of an argument gets the sum over the places that it went to."""
    arg, went_to = node.args[number], np.flatnonzero(node.which == number)
    went_to = went_to[np.argsort(node.flat.flat[went_to], kind="stable")]
    entries = node.flat.flat[went_to]
    turns = np.arange(len(entries)) - np.searchsorted(entries, entries)
    table = np.full((arg.size, turns.max() + 1), -1)
    table[entries, turns] = went_to
    return build.reshaped(build.row_sums(build.gather([gradient], table)), arg.shape)


def _total(node: Node, terms: Iterable[Node | None]) -> Node | None:
    found = [build.converted(x, node.element) for x in terms if x is not None]
    found = [x for x in found if not build.is_always(x, 0)]
    return functools.reduce(add, found) if found else None


def or_zeros(terms: Sequence[Node | None], models: Sequence[Node]) -> list[Node]:
    return [x or build.zeros_like(model) for x, model in zip(terms, models, strict=True)]


class Differentiation:
    def __init__(self, ops: OpRules) -> None:
        self._ops = ops

    def push(self, outputs: Sequence[Node], given: Mapping[Node, Node | None]) -> Terms:
        """The outputs' tangents, from those of some nodes."""
        tangents, several = dict(given), dict[Node, Terms]()
        for node in ordered(outputs, given):
            terms = [tangents.get(arg) for arg in node.args]
            if isinstance(node, Result) and node.args[0] in several:
                tangents[node] = _total(node, [several[node.args[0]][node.number]])
            elif not any(terms):
                continue
            elif isinstance(node, Call):
                several[node] = self._ops.push(node, terms)
            elif isinstance(node, Loop):
                several[node] = self._push_loop(node, terms)
            elif isinstance(node, Gather):
                moved = build.gather(or_zeros(terms, node.args), build.table_of(node))
                tangents[node] = _total(node, [moved])
            else:
                pairs = zip(_slopes(node), terms, strict=True)
                tangents[node] = _total(node, [slope[0](x) for slope, x in pairs if slope and x])
        return [tangents.get(node) for node in outputs]

    def pull(self, outputs: Sequence[Node], given: Terms, sources: Sequence[Node]) -> Terms:
        """The sources' gradients, from those of the outputs."""
        nodes = ordered(outputs, set(sources))
        varying, several = dependent(nodes, sources), dict[Node, Terms]()
        gradients: dict[Node, Node | None] = {}

        def pay(nodes: Sequence[Node], terms: Terms) -> None:
            for node, term in zip(nodes, terms, strict=True):
                if node in varying:
                    gradients[node] = _total(node, [gradients.get(node), term])

        pay(outputs, given)
        for node in reversed(nodes):
            gradient, wanted = gradients.get(node), [arg in varying for arg in node.args]
            if isinstance(node, Call) and node in several:
                pay(node.args, self._ops.pull(node, several[node], wanted))
            elif isinstance(node, Loop) and node in several:
                pay(node.args, self._pull_loop(node, several[node], wanted))
            elif gradient is None:
                continue
            elif isinstance(node, Result):
                several.setdefault(node.of, [None] * len(node.of.forms))[node.number] = gradient
            elif isinstance(node, Gather):
                pairs = enumerate(wanted)
                pay(node.args, [_scattered(node, n, gradient) if yes else None for n, yes in pairs])
            else:
                slopes = zip(_slopes(node), wanted, strict=True)
                pay(
                    node.args, [each[1](gradient) if each and yes else None for each, yes in slopes]
                )
        return [gradients.get(node) for node in sources]

    # ---- Loops

    def _varying_states(self, node: Loop, varies: Sequence[bool]) -> list[int]:
        """Those that have a tangent at any step."""
        body, flags = node.body, list(varies)
        while True:
            pairs = zip(body.inputs, flags, strict=True)
            given = {x: build.new_input(x.shape, x.element) for x, flag in pairs if flag}
            after = self.push(body.outputs[: node.states], given)
            if not (new := [n for n, x in enumerate(after) if x and not flags[n]]):
                return [n for n in range(node.states) if flags[n]]
            for n in new:
                flags[n] = True

    def _push_loop(self, node: Loop, terms: Terms) -> Terms:
        """A loop that has the tangents as further states and sequences."""
        varying = self._varying_states(node, [x is not None for x in terms])
        (states, sequences, others), (d_states, d_sequences, d_others) = map(
            node.split, (node.args, terms)
        )
        shapes = [row.shape for row in node.split(node.body.inputs)[1]]
        moving = [n for n, x in enumerate(d_sequences) if x]
        made: list[int] = []

        def step(now: list[Node], rows: list[Node]) -> list[Node]:
            own = [build.new_input(x.shape, x.element) for x in others]
            inputs = [*now[: node.states], *rows[: node.sequences], *own]
            given = dict[Node, Node | None](zip(own, d_others, strict=True))
            given |= zip([now[n] for n in varying], now[node.states :], strict=True)
            given |= zip([rows[n] for n in moving], rows[node.sequences :], strict=True)
            outputs = build.applied(node.body, inputs)
            found = self.push(outputs, given)
            made.extend(n for n in range(node.states, len(outputs)) if found[n])
            tangents = or_zeros(found, outputs)
            return build.rebuilt(
                [*outputs[: node.states], *(tangents[n] for n in varying + made)],
                dict(zip(own, others, strict=True)),
            )

        first = [*states, *(or_zeros(d_states, states)[n] for n in varying)]
        read = [
            *zip(sequences, shapes, strict=True),
            *((d_sequences[n], shapes[n]) for n in moving),
        ]
        results = build.loop(step, node.steps, first, read, node.stops)[node.states :]
        by_number = dict(zip(varying + made, results, strict=True))
        return [by_number.get(n) for n in range(len(node.forms))]

    def _pull_loop(self, node: Loop, gradients: Terms, wanted: list[bool]) -> Terms:
        """One loop stores every state, and a second goes back through them."""
        if node.stops:
            raise NotImplementedError(
                "reverse mode can't go through manymat.while_loop, whose steps are not stored. Use "
                "forward mode, or manymat.scan with a fixed number of steps"
            )
        body, (states, sequences, others) = node.body, node.split(node.args)
        varying = self._varying_states(node, wanted)
        carried = self._carried_back(node, gradients, varying)
        given = [n for n in range(node.states, len(gradients)) if gradients[n]]
        start = node.states + node.sequences
        moving = [n for n in range(node.states, start) if wanted[n]]
        summed = [n for n in range(start, len(wanted)) if wanted[n]]

        def forward(now: list[Node], rows: list[Node]) -> list[Node]:
            return [*build.applied(body, [*now, *rows, *others])[: node.states], *now]

        def backward(now: list[Node], rows: list[Node]) -> list[Node]:
            own = [build.new_input(x.shape, x.element) for x in others]
            inputs = [*rows[:start], *own]
            terms = dict(zip(carried + given, [*now[: len(carried)], *rows[start:]], strict=True))
            sources = [inputs[n] for n in carried + summed + moving]
            outputs = build.applied(body, inputs)
            found = self.pull(outputs, [terms.get(n) for n in range(len(outputs))], sources)
            after = or_zeros(found, sources)
            for n in range(len(carried), len(now)):
                after[n] = add(now[n], after[n])
            return build.rebuilt(after, dict(zip(own, others, strict=True)))

        def reverse(x: Node) -> Node:
            return build.gather([x], build.places(x)[::-1])

        stored = build.like(node, forward, states, sequences)[node.states :]
        read = [*zip(stored + sequences, body.inputs, strict=False)]
        read += [(x, body.outputs[n]) for n in given if (x := gradients[n])]
        last = [gradients[n] or build.zeros_like(states[n]) for n in carried]
        last += [build.zeros_like(node.args[n]) for n in summed]
        results = build.loop(backward, node.steps, last, [(reverse(x), r.shape) for x, r in read])
        results[len(last) :] = map(reverse, results[len(last) :])
        by_number = dict(zip(carried + summed + moving, results, strict=True))
        return [by_number.get(n) for n in range(len(wanted))]

    def _carried_back(self, node: Loop, gradients: Terms, varying: list[int]) -> list[int]:
        """Those of the varying states that have a gradient at any step."""
        body, flags = node.body, [x is not None for x in gradients]
        while True:
            pairs = zip(body.outputs, flags, strict=True)
            given = [build.new_input(x.shape, x.element) if flag else None for x, flag in pairs]
            before = self.pull(body.outputs, given, [body.inputs[n] for n in varying])
            if not (new := [n for n, x in zip(varying, before, strict=True) if x and not flags[n]]):
                return [n for n in varying if flags[n]]
            for n in new:
                flags[n] = True
