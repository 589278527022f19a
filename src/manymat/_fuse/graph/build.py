"""Makes nodes. Constants are folded, and so is any chain of transposes, slices and the like."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manymat._arrays.eager import EAGER
from manymat._backends import Outline
from manymat._fuse.graph import entrywise
from manymat._fuse.graph.nodes import (
    Call,
    Constant,
    Element,
    Gather,
    Graph,
    Input,
    Loop,
    Map,
    Node,
    Product,
    Result,
    Shape,
    dependent,
    ordered,
)
from manymat._ops.op import Op
from manymat._runtime import Operand
from manymat._runtime.routine import Options

# From the states and the sequences' rows, to the next states and the new sequences' rows.
Step = Callable[[list[Node], list[Node]], Sequence[Node]]
# From a node and its new arguments, to what stands for it or for its results; or None.
Rewrite = Callable[[Node, list[Any]], Any]

_unused_numbers = itertools.count(-1, -1)


def matrix_shape(shape: Sequence[int]) -> Shape:
    """An array's as a node. A vector is a column, and the first axis of any is its rows."""
    return (shape[0], math.prod(shape[1:])) if shape else (1, 1)


def new_input(shape: Shape, element: Element) -> Node:
    return Input(next(_unused_numbers), shape, element)


def constant(value: Any, shape: Shape, element: Element | None = None) -> Node:
    element = element or ("complex" if np.iscomplexobj(value) else "real")
    array = np.array(value, complex if element == "complex" else float)
    return Constant(array if array.shape == shape else np.broadcast_to(array, shape), element)


def zeros_like(node: Node) -> Node:
    return constant(0, node.shape, node.element)


def is_always(node: Node, number: float) -> bool:
    return isinstance(node, Constant) and node.uniform == number


def places(node: Node) -> NDArray[Any]:
    """Its entries' numbers."""
    return np.arange(node.size, dtype=np.int32).reshape(node.shape)


# ---- Moving entries


def gather(sources: Sequence[Node], table: NDArray[Any]) -> Node:
    """The table numbers the sources' entries, end to end. Its -1 stands for a zero."""
    element: Element = "complex" if any(x.element == "complex" for x in sources) else "real"
    if len(sources) == 1 and table.size and table.min() >= 0:  # as most are
        if isinstance(first := sources[0], Constant):
            return constant(first.value.flat[table], matrix_shape(table.shape), element)
        if np.array_equal(table, places(first)):
            return first
        if not isinstance(first, Gather):
            return Gather(sources, np.zeros(table.shape, np.int32), table.astype(np.int32))
    if not table.size:
        return constant(0, matrix_shape(table.shape), element)
    sources = [constant(0, (1, 1)), *sources]
    starts = np.cumsum([-1, *(x.size for x in sources)])
    given = np.searchsorted(starts, table, "right") - 1
    which, flat = np.zeros(table.shape, np.int32), (table - starts[given]).astype(np.int32)

    # Number 0 is for all the constants, which become one.
    numbers: dict[Node | None, int] = {None: 0}
    fixed = np.zeros(table.shape, complex if element == "complex" else float)
    for n in np.unique(given):
        source, here = promoted(sources[n], element), given == n
        inner, own = np.zeros(here.sum(), int), flat[here]
        args = source.args if isinstance(source, Gather) else (source,)
        if isinstance(source, Gather):
            inner, own = source.which.flat[own], source.flat.flat[own]
        keys = [None if isinstance(arg, Constant) else arg for arg in args]
        which[here] = np.array([numbers.setdefault(key, len(numbers)) for key in keys])[inner]
        flat[here], values = own, fixed[here]
        for k, arg in enumerate(args):
            if isinstance(arg, Constant):
                values[inner == k] = arg.value.flat[own[inner == k]]
        fixed[here] = values
    return _tidied(list(numbers), which, flat, fixed)


def _tidied(args: list[Any], which: NDArray[Any], flat: NDArray[Any], fixed: NDArray[Any]) -> Node:
    is_fixed = which == 0
    if is_fixed.all():
        return constant(fixed, matrix_shape(fixed.shape))
    if is_fixed.any():
        args[0] = constant(fixed[is_fixed][:, None], (int(is_fixed.sum()), 1))
        if args[0].uniform is None:
            args[0] = constant(fixed, matrix_shape(fixed.shape))
            flat[is_fixed] = places(args[0])[is_fixed]
        else:
            args[0], flat[is_fixed] = constant(args[0].uniform, (1, 1)), 0
    used, firsts = np.unique(which, return_index=True)
    used = used[np.argsort(firsts)]
    first: Node = args[used[0]]
    if len(used) == 1 and np.array_equal(flat, places(first)):
        return first
    renumbered = np.zeros(len(args), np.int32)
    renumbered[used] = range(len(used))
    return Gather([args[n] for n in used], renumbered[which], flat)


def table_of(node: Gather) -> NDArray[Any]:
    """As `gather` takes it."""
    table: NDArray[Any] = np.cumsum([0, *(x.size for x in node.args)])[node.which] + node.flat
    return table


def reshaped(node: Node, shape: Shape) -> Node:
    return node if node.shape == shape else gather([node], places(node).reshape(shape))


def transposed(node: Node) -> Node:
    return gather([node], places(node).T)


def adjoint(node: Node) -> Node:
    return apply("conjugate", transposed(node))


# ---- Arithmetic


def promoted(node: Node, element: Element) -> Node:
    return apply("to_complex", node) if (node.element, element) == ("real", "complex") else node


def converted(node: Node, element: Element) -> Node:
    """Between real and complex, either way."""
    return promoted(node, element) if element == "complex" else apply("real", node)


def apply(function: str, *operands: Node | complex) -> Node:
    """A number is spread over the others' shape."""
    shape = next(x.shape for x in operands if isinstance(x, Node))
    args = [x if isinstance(x, Node) else constant(x, shape) for x in operands]
    alike = args[function == "where" :]
    common: Element = "complex" if any(x.element == "complex" for x in alike) else "real"
    if function == "multiply":  # a real factor comes last, and stays real
        args.sort(key=lambda x: x.element != common)
    stays_real = {"where": 0, "multiply": 1, "divide": 1}.get(function)
    args = [x if n == stays_real else promoted(x, common) for n, x in enumerate(args)]
    element = entrywise.ELEMENTS.get(function, common)

    if 0 in shape:
        return constant(0, shape, element)
    if len(values := [x.value for x in args if isinstance(x, Constant)]) == len(args):
        with np.errstate(all="ignore"):
            return constant(entrywise.computed(EAGER, function, *values), shape, element)
    shorter = _shortcut(function, args, common)
    return promoted(shorter, element) if shorter else Map(function, args, element)


def _shortcut(function: str, args: list[Node], common: Element) -> Node | None:
    first = args[0]
    inner = first.function if isinstance(first, Map) else None
    if function in ("conjugate", "real") and common == "real":
        return first
    if function == "imag" and common == "real":
        return zeros_like(first)
    if function in ("multiply", "divide") and is_always(args[1], 1):
        return first
    if function == "multiply" and is_always(first, 1):
        return args[1]
    if function == "where" and isinstance(first, Constant):
        then, otherwise = places(first), places(first) + first.size
        return gather(args[1:], np.where(first.value != 0, then, otherwise))
    undone = [("real", "to_complex"), ("to_index", "from_index")]
    undone += [("negative", "negative"), ("conjugate", "conjugate")]
    return first.args[0] if (function, inner) in undone else None


def product(left: Node, right: Node) -> Node:
    left, shape = promoted(left, right.element), (left.shape[0], right.shape[1])
    if isinstance(left, Constant) and isinstance(right, Constant):
        with np.errstate(all="ignore"):
            return constant(left.value @ right.value, shape, left.element)
    if not (left.size and right.size):
        return constant(0, shape, left.element)
    if left.shape[1] == 1:
        factors = (gather([x], np.broadcast_to(places(x), shape)) for x in (left, right))
        return apply("multiply", *factors)
    return Product(left, right)


def row_sums(node: Node) -> Node:
    return product(node, constant(1, (node.shape[1], 1)))


# ---- Ops


def own_shape(operand: Operand, node: Node) -> tuple[int, ...]:
    """That which the op knows it by."""
    return node.shape[: len(operand.axes)]


def call(op: Op, options: Options, args: Sequence[Node]) -> list[Node]:
    """Its arguments and results are real where the op's are int32."""
    pairs = list(zip(op.inputs, args, strict=True))
    is_complex = any(x.element == "complex" for operand, x in pairs if operand.element == "T")
    elements: dict[str, Element] = {"real": "real", "complex": "complex", "int32": "index"}
    elements["T"] = "complex" if is_complex else "real"
    dtype = np.dtype(op.routine.dtypes[-1] if is_complex else op.routine.dtypes[0])
    outlines = [Outline(own_shape(o, x), o.dtype(dtype)) for o, x in pairs]
    forms = [
        (matrix_shape(outline.shape), elements[operand.element])
        for operand, outline in zip(op.outputs, op.outlines(outlines, options), strict=True)
    ]
    args = [
        apply("to_index", x) if o.element == "int32" else promoted(x, elements[o.element])
        for o, x in pairs
    ]
    return [from_index(x) for x in Call(op, options, args, forms).results()]


def from_index(node: Node) -> Node:
    return apply("from_index", node) if node.element == "index" else node


# ---- Graphs and loops


def rebuilt(
    outputs: Iterable[Node], replacements: Mapping[Node, Node], rewrite: Rewrite | None = None
) -> list[Node]:
    outputs, new = list(outputs), dict[Node, Any](replacements)
    for node in ordered(outputs, replacements):
        args = [new[arg] for arg in node.args]
        if isinstance(node, Result):
            new[node] = args[0][node.number] if isinstance(args[0], list) else node
        elif (found := rewrite and rewrite(node, args)) is not None:
            new[node] = found
        else:
            new[node] = node if tuple(args) == node.args else _with_args(node, args)
    return [new[node] for node in outputs]


def _with_args(node: Node, args: list[Node]) -> Node | list[Node]:
    found: Node
    if isinstance(node, Loop):
        states, sequences, others = node.split(args)
        return like(
            node, lambda now, rows: applied(node.body, [*now, *rows, *others]), states, sequences
        )
    if isinstance(node, Call):
        found = Call(node.op, node.options, args, node.forms)
    elif isinstance(node, Gather):
        found = gather(args, table_of(node))
    else:
        found = apply(node.function, *args) if isinstance(node, Map) else product(*args)
    found.line = found.line if found in args else node.line
    return found.results() if isinstance(found, Call) else found


def closed(inputs: Sequence[Node], outputs: Sequence[Node]) -> Graph:
    numbered = [Input(n, x.shape, x.element) for n, x in enumerate(inputs)]
    return Graph(numbered, rebuilt(outputs, dict(zip(inputs, numbered, strict=True))))


def applied(graph: Graph, args: Sequence[Node]) -> list[Node]:
    return rebuilt(graph.outputs, dict(zip(graph.inputs, args, strict=True)))


def loop(
    step: Step,
    steps: int,
    states: Sequence[Node],
    sequences: Sequence[tuple[Node, Shape]] = (),
    stops: bool = False,
) -> list[Node]:
    """The last states, and the new sequences. Each sequence comes with the shape of its rows.

    What does not change from step to step is done once, before the loop.
    """
    now = [new_input(x.shape, x.element) for x in states]
    rows = [new_input(shape, x.element) for x, shape in sequences]
    outputs = list(step(now, rows))
    if not steps:
        return [*states, *(constant(0, (0, x.size), x.element) for x in outputs[len(states) :])]
    nodes = ordered(outputs)
    inside = dependent(nodes, now + rows)
    needed = [arg for node in nodes if node in inside for arg in node.args] + outputs
    others = [x for x in dict.fromkeys(needed) if x not in inside and not isinstance(x, Constant)]
    used = [n for n, row in enumerate(rows) if row in needed]
    body = closed([*now, *(rows[n] for n in used), *others], outputs)
    args = [*states, *(sequences[n][0] for n in used), *others]
    return Loop(body, steps, len(states), len(used), stops, args).results()


def like(model: Loop, step: Step, states: Sequence[Node], sequences: Sequence[Node]) -> list[Node]:
    """A loop of the same steps, over sequences whose rows have the shapes of the model's."""
    shapes = [row.shape for row in model.split(model.body.inputs)[1]]
    return loop(step, model.steps, states, list(zip(sequences, shapes, strict=True)), model.stops)
