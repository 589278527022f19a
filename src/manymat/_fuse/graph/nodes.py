"""The kinds of node. Make them with build.py, which folds what it can.

Every value is a matrix, and two nodes are equal if they compute the same in the same way. So
repeated work is one node, and dead work is whatever the outputs don't reach.
"""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Container, Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from manymat._ops.op import Op
from manymat._runtime.routine import Options

# A truth or a count is real. An index is what an op takes or gives as an int32.
Element = Literal["real", "complex", "index"]
Shape = tuple[int, int]
Table = NDArray[np.int32]
Line = tuple[str, int]


def users_line() -> Line:
    """The innermost that is not manymat's, NumPy's or SciPy's."""
    frame = sys._getframe(1)
    while frame.f_back and is_library(frame.f_globals):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def is_library(names: dict[str, Any]) -> bool:
    return str(names.get("__name__")).partition(".")[0] in ("manymat", "numpy", "scipy")


def _digest(*facts: object) -> bytes:
    parts = (x if isinstance(x, bytes) else repr(x).encode() for x in facts)
    return hashlib.blake2b(b"\0".join(parts), digest_size=16).digest()


class Node:
    def __init__(self, args: Sequence[Node], shape: Shape, element: Element, *facts: object):
        self.args, self.shape, self.element = tuple(args), shape, element
        self.size, self.line = shape[0] * shape[1], users_line()
        self.digest = _digest(type(self).__name__, shape, element, *facts, *digests(args))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)


def digests(nodes: Iterable[Node]) -> list[bytes]:
    return [node.digest for node in nodes]


class Input(Node):
    """A graph's are numbered from 0. While it is being made, each has a negative number."""

    def __init__(self, number: int, shape: Shape, element: Element) -> None:
        super().__init__((), shape, element, number)
        self.number = number


class Constant(Node):
    """In double precision. If all its entries are the same, `uniform` is that number."""

    def __init__(self, value: NDArray[Any], element: Element) -> None:
        bits = np.ascontiguousarray(value).view(np.int64).reshape(value.size, value.itemsize // 8)
        is_uniform = bool((bits == bits[:1]).all())
        self.value, self.uniform = value, value.item(0) if is_uniform and value.size else None
        shape = value.shape[0], value.shape[1]
        super().__init__((), shape, element, (bits[:1] if is_uniform else bits).tobytes())


class Gather(Node):
    """Any movement of entries: entry (i, j) is entry `flat[i, j]` of argument `which[i, j]`."""

    def __init__(self, args: Sequence[Node], which: Table, flat: Table) -> None:
        self.which, self.flat, shape = which, flat, (flat.shape[0], flat.shape[1])
        super().__init__(args, shape, args[0].element, which.tobytes(), flat.tobytes())


class Map(Node):
    """One of entrywise.py's functions, of arguments that have its shape."""

    def __init__(self, function: str, args: Sequence[Node], element: Element) -> None:
        super().__init__(args, args[0].shape, element, function)
        self.function = function


class Product(Node):
    """The right factor may be real, and the left complex."""

    def __init__(self, left: Node, right: Node) -> None:
        super().__init__((left, right), (left.shape[0], right.shape[1]), left.element)


class Several(Node):
    """It has no value of its own, but a Result for each of its `forms`."""

    def __init__(
        self, args: Sequence[Node], forms: Sequence[tuple[Shape, Element]], *facts: object
    ) -> None:
        super().__init__(args, (0, 0), "real", *facts)
        self.forms = tuple(forms)

    def results(self) -> list[Node]:
        return [Result(self, number) for number in range(len(self.forms))]


class Result(Node):
    def __init__(self, of: Several, number: int) -> None:
        super().__init__((of,), *of.forms[number], number)
        self.of, self.number = of, number


class Call(Several):
    def __init__(
        self, op: Op, options: Options, args: Sequence[Node], forms: Sequence[tuple[Shape, Element]]
    ) -> None:
        super().__init__(args, forms, op.name, op.routine.header or op.routine.binding, options)
        self.op, self.options = op, options


class Loop(Several):
    """Its arguments are the first states, the sequences, and what the body takes from outside.

    The body takes the states, a row of each sequence in any shape, and those others. It gives the
    next states, and then rows of the sequences that are the loop's further results. If the loop
    `stops`, it takes a step only while its first state is not 0.
    """

    def __init__(
        self, body: Graph, steps: int, states: int, sequences: int, stops: bool, args: list[Node]
    ) -> None:
        forms = [
            (x.shape if n < states else (steps, x.size), x.element)
            for n, x in enumerate(body.outputs)
        ]
        super().__init__(args, forms, body.digest, steps, states, sequences, stops)
        self.body, self.steps, self.stops = body, steps, stops
        self.states, self.sequences = states, sequences

    def split(self, args: Sequence[Any]) -> tuple[list[Any], list[Any], list[Any]]:
        """For anything that there is one of for each argument."""
        end = self.states + self.sequences
        return [*args[: self.states]], [*args[self.states : end]], [*args[end:]]


class Graph:
    def __init__(self, inputs: Sequence[Node], outputs: Sequence[Node]) -> None:
        # First, and in order, so that pickling does not recurse along a long chain.
        self.nodes = ordered(outputs)
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        self.digest = _digest(len(inputs), *digests(inputs), *digests(outputs))


def ordered(outputs: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """All that they depend on, short of what is known. Arguments come first."""
    found: dict[Node, None] = {}
    waiting = [(node, False) for node in reversed(list(outputs))]
    while waiting:
        node, is_ready = waiting.pop()
        if is_ready:
            found[node] = None
        elif node not in found and node not in known:
            waiting += [(node, True), *((arg, False) for arg in reversed(node.args))]
    return list(found)


def dependent(nodes: Iterable[Node], sources: Iterable[Node]) -> set[Node]:
    """The sources, and those of the ordered nodes that depend on them."""
    found = set(sources)
    for node in nodes:
        if not found.isdisjoint(node.args):
            found.add(node)
    return found
