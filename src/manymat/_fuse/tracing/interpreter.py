"""Ops on traced arrays. Through this, manymat's functions and derivative rules make nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from manymat._arrays.interpreter import Immutable
from manymat._backends import Outline
from manymat._fuse.graph import build
from manymat._fuse.graph.derivatives import Differentiation, Terms
from manymat._fuse.graph.nodes import Call, Node
from manymat._fuse.tracing import algebra, loops, reductions, scope  # noqa: F401 (they fill TRACED)
from manymat._fuse.tracing.array import Traced, lift
from manymat._ops import product, tangent
from manymat._ops.arrays import CHECKED, MARKED, UNCHECKED, Mode
from manymat._ops.op import Op, op_of
from manymat._runtime import Array, Operand, Routine
from manymat._runtime.routine import Options

_MOST_UNROLLED = 3


class Tracing(Immutable):
    library, kind = np, "a fused function's arrays"

    def __init__(self, inner_mode: Mode = UNCHECKED) -> None:
        self.inner_mode = inner_mode

    @property
    def gradients_are_whole(self) -> bool:  # type: ignore[override]
        return scope.required().root.gradients_are_whole

    def array(self, value: Any, name: str) -> Array:
        return lift(value)

    def astype(self, x: Array, dtype: Any) -> Array:
        return lift(x).astype(dtype, copy=False)

    def computed_as(self, dtype_name: str) -> str:
        return lift(np.zeros((), dtype_name)).dtype.name

    def is_concrete(self, x: Array) -> bool:
        return False

    def no_failures(self, x: Array, batch_axes: int) -> Array:
        return lift(np.zeros(x.shape[:batch_axes], np.int32))

    def write(self, out: Array, result: Array) -> Array:
        if out.shape != result.shape:
            raise ValueError(f"out has shape {out.shape}, but must have {result.shape}")
        out[...] = result
        return out

    def needed(self, mode: Mode, op: Op, first: Array) -> Mode:
        return mode

    def fail_if(self, condition: Array) -> None:
        """For a composition, whose op says what the failure means."""
        scope.required().check(None, lift(condition).node(), ["It is outside the domain"])

    def scan(
        self, step: Callable[[list[Array], Any], Any], states: list[Array], steps: int
    ) -> tuple[list[Array], list[Array]]:
        return loops.scan(step, states, np.arange(steps))

    def while_loop(
        self, goes_on: Callable[..., Any], step: Callable[..., Any], states: list[Array], most: int
    ) -> list[Array]:
        return list(loops.while_loop(goes_on, step, states, most))

    def is_on_gpu(self, x: Array) -> bool:
        return False  # its kernel is for every target

    def launch(self, routine: Routine, inputs: Sequence[Array], options: Options = ()) -> Any:
        return self.bind(op_of(routine), inputs, options, MARKED)

    def bind(
        self, op: Op, inputs: Sequence[Array], options: Options, mode: Mode, out: Array = None
    ) -> list[Array]:
        arrays = list(map(lift, inputs))
        if op in (product.matmul, product.minus_matmul):
            found = arrays[0] @ arrays[1]
            results = [found if op is product.matmul else -found]
        else:
            results = _of_stack(op, arrays, options, mode == CHECKED and not op.warns)
        return results if out is None else [self.write(out, results[0]), *results[1:]]


def _of_stack(op: Op, arrays: list[Traced], options: Options, is_checked: bool) -> list[Traced]:
    """Even one problem may have a stack of matrices."""
    dtype = np.dtype(op.routine.dtypes[-1 if any(x.kind == "c" for x in arrays) else 0])
    pairs = list(zip(op.inputs, arrays, strict=True))
    outlines = op.outlines([Outline(x.shape, o.dtype(dtype)) for o, x in pairs], options)
    if not all(x.size for x in arrays):
        raise scope.refusal(f"manymat.fuse does not trace {op.name} of an array without entries")
    stack = outlines[0].shape[: len(outlines[0].shape) - len(op.outputs[0].axes)]
    count, rows = math.prod(stack), []
    for operand, x in pairs:
        own = x.shape[x.ndim - len(operand.axes) :]
        rows.append((np.broadcast_to(x, stack + own).reshape(count, -1), build.matrix_shape(own)))

    if count <= _MOST_UNROLLED:
        each = [
            build.call(op, options, [build.reshaped(x[n].node(), shape) for x, shape in rows])
            for n in range(count)
        ]
        nodes = [
            build.gather(parts, np.arange(count * parts[0].size).reshape(-1, parts[0].shape[1]))
            for parts in zip(*each, strict=True)
        ]
        infos = [build.apply("to_index", results[-1]) for results in each]
    else:
        sequences = [(lift(x).node(), shape) for x, shape in rows]
        nodes = build.loop(lambda _, args: build.call(op, options, args), count, [], sequences)
        infos = nodes[-1:]
    for info in infos if is_checked and op.fault else ():
        code = np.max(abs(Traced.of(build.from_index(info), info.shape)))
        scope.required().check(info.args[0], code.node(), [str(op.fault)])
    return [
        Traced.of(x, like.shape, like.dtype.kind) for x, like in zip(nodes, outlines, strict=True)
    ]


TRACING = Traced.interpreter = Tracing()


def _as_operand(operand: Operand, node: Node | None) -> Traced | None:
    kind = "i" if operand.element == "int32" else "f"
    if node is None:
        return None
    return Traced.of(build.from_index(node), build.own_shape(operand, node), kind)


def _as_terms(arrays: Sequence[Any], operands: Sequence[Operand], like: Sequence[Node]) -> Terms:
    triples = zip(arrays, operands, like, strict=True)
    return [None if x is None else lift(x).node(build.own_shape(o, node)) for x, o, node in triples]


class _Rules:
    def push(self, call: Call, tangents: Terms) -> Terms:
        op, given = call.op, list(map(_as_operand, call.op.inputs, tangents))
        found = tangent.push(TRACING, op, self._primals(call), call.options, given)
        return _as_terms(found, op.outputs, call.results())

    def pull(self, call: Call, gradients: Terms, wanted: list[bool]) -> Terms:
        op, given = call.op, list(map(_as_operand, call.op.outputs, gradients))
        found = tangent.pull(TRACING, op, self._primals(call), call.options, given, wanted)
        return _as_terms(found, op.inputs, call.args)

    def _primals(self, call: Call) -> dict[str, Any]:
        if not (op := call.op).derivative:
            raise NotImplementedError(f"manymat's {op.name} has no derivative")
        operands = list(map(_as_operand, op.inputs + op.outputs, [*call.args, *call.results()]))
        return {name: operands[i] for name, i in op.primals.items()}


DERIVATIVES = Differentiation(_Rules())


def expanded(call: Call) -> list[Node]:
    """The results of an op that has no kernel, from those that have."""
    assert call.op.compute
    results = call.op.compute(TRACING, *map(_as_operand, call.op.inputs, call.args)) or []
    return [
        build.apply("to_index", x.node()) if element == "index" else x.node()
        for x, (_, element) in zip(results, call.forms, strict=True)
    ]
