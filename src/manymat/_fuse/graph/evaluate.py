"""Runs a graph node by node on whole batches, for a program that does not fit one kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from manymat._arrays.interpreter import Interpreter
from manymat._fuse.graph import build, entrywise
from manymat._fuse.graph.nodes import (
    Call,
    Constant,
    Element,
    Gather,
    Graph,
    Loop,
    Map,
    Node,
    Result,
)
from manymat._ops.product import matmul
from manymat._runtime import Array


def dtype_name(element: Element, is_single: bool) -> str:
    names = {"real": ("float64", "float32"), "complex": ("complex128", "complex64")}
    return names[element][is_single] if element in names else "int32"


class Evaluation:
    """Each value has the shape of its node, after any batch axes that broadcast to `batch`."""

    def __init__(self, xp: Interpreter, like: Array, is_single: bool, batch: tuple[int, ...]):
        self._xp, self._like, self._is_single, self._batch = xp, like, is_single, batch

    def of(self, graph: Graph, inputs: Sequence[Array]) -> list[Array]:
        values = dict[Node, Any](zip(graph.inputs, inputs, strict=True))
        last_use = {arg: node for node in graph.nodes for arg in node.args}
        for node in graph.nodes:
            if node not in values:
                values[node] = self._value(node, [values[arg] for arg in node.args])
            for arg in set(node.args).difference(graph.outputs):
                if last_use[arg] == node:
                    del values[arg]
        return [values[node] for node in graph.outputs]

    def whole(self, x: Array) -> Array:
        return self._xp.broadcast_to(x, self._batch + tuple(x.shape[-2:]))

    def _value(self, node: Node, args: list[Any]) -> Any:
        xp, dtype = self._xp, dtype_name(node.element, self._is_single)
        if isinstance(node, Constant):
            return xp.constant(node.value.astype(dtype), self._like)
        if isinstance(node, Gather):
            return self._gathered(node, args)
        if isinstance(node, Map):
            return xp.converted(entrywise.computed(xp, node.function, *args), dtype)
        if isinstance(node, Result):
            return args[0][node.number]
        if isinstance(node, Call):
            return self._called(node, args)
        if isinstance(node, Loop):
            return self._looped(node, args)
        return xp.launch(matmul.routine, [xp.converted(x, dtype) for x in args])[0]

    def _gathered(self, node: Gather, args: list[Array]) -> Array:
        xp = self._xp
        if len(args) == 1 and np.array_equal(node.flat, build.places(node.args[0]).T):
            return args[0].swapaxes(-1, -2)
        batch = np.broadcast_shapes(*(x.shape[:-2] for x in args))
        flat = [
            xp.broadcast_to(x, batch + arg.shape).reshape(*batch, arg.size)
            for x, arg in zip(args, node.args, strict=True)
        ]
        return xp.concatenate(flat, axis=-1)[..., xp.constant(build.table_of(node), self._like)]

    def _called(self, node: Call, args: list[Array]) -> list[Array]:
        xp, op = self._xp, node.op
        inputs = [
            x[(..., *[0] * (2 - len(operand.axes)))]
            for operand, x in zip(op.inputs, args, strict=True)
        ]
        results = (op.compute and op.compute(xp, *inputs)) or xp.launch(
            op.routine, inputs, node.options
        )
        return [
            x[(..., *[None] * (2 - len(operand.axes)))]
            for operand, x in zip(op.outputs, results, strict=True)
        ]

    def _looped(self, node: Loop, args: list[Array]) -> list[Array]:
        xp, (first, sequences, others) = self._xp, node.split(args)
        shapes = [row.shape for row in node.split(node.body.inputs)[1]]

        def step(states: list[Array], number: Any) -> tuple[list[Array], list[Array]]:
            rows = [
                x[..., number, :].reshape(*x.shape[:-2], *shape)
                for x, shape in zip(sequences, shapes, strict=True)
            ]
            found = list(map(self.whole, self.of(node.body, [*states, *rows, *others])))
            after = found[: node.states]
            if node.stops:
                after = [
                    xp.where(states[0] != 0, *pair) for pair in zip(after, states, strict=True)
                ]
            sizes = (x.size for x in node.body.outputs[node.states :])
            return after, [x.reshape(*self._batch, next(sizes)) for x in found[node.states :]]

        states = list(map(self.whole, first))
        if node.stops:
            return xp.while_loop(
                lambda now: (now[0] != 0).any(), lambda now: step(now, 0)[0], states, node.steps
            )
        states, made = xp.scan(step, states, node.steps)
        return [*states, *(xp.moveaxis(x, 0, -2) for x in made)]
