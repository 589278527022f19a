"""What is done to a graph once no more derivatives will be taken of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from manymat._fuse.graph import build
from manymat._fuse.graph.nodes import Call, Gather, Loop, Map, Node, Result, dependent, ordered
from manymat._generated.bindings.lu_balanced import ROUTINE as LU_BALANCED
from manymat._ops import determinant, lu
from manymat._ops.op import op_of

_BY_LU = (lu.solve, lu.inv, determinant.det, determinant.slogdet)


def simplified(
    outputs: Sequence[Node], expand: Callable[[Call], list[Node]], varying: Sequence[Node] = ()
) -> list[Node]:
    """`expand` gives the results of an op that has no kernel. In a loop, `varying` are its own."""
    while (pruned := _without_dead_results(outputs)) != outputs:
        outputs = pruned

    def inside(node: Node, args: list[Any]) -> list[Node] | None:
        if isinstance(node, Call) and not node.op.has_kernel:
            return expand(Call(node.op, node.options, args, node.forms))
        if not isinstance(node, Loop):
            return None
        states, sequences, others = node.split(args)

        def step(now: list[Node], rows: list[Node]) -> list[Node]:
            own = [build.new_input(x.shape, x.element) for x in others]
            found = simplified(build.applied(node.body, [*now, *rows, *own]), expand, now + rows)
            return build.rebuilt(found, dict(zip(own, others, strict=True)))

        return build.like(node, step, states, sequences)

    return _with_shared_factors(build.rebuilt(outputs, {}, inside), varying)


def _without_dead_results(outputs: Sequence[Node]) -> list[Node]:
    used = defaultdict[Node, set[int]](set)
    for node in ordered(outputs):
        if isinstance(node, Result):
            used[node.of].add(node.number)

    def pruned(node: Node, args: list[Any]) -> list[Node | None] | None:
        if not isinstance(node, Loop):
            return None
        body, live = node.body, used[node] | ({0} if node.stops else set())
        while True:
            needed = set(ordered(body.outputs[n] for n in live))
            if not (new := {n for n in range(node.states) if body.inputs[n] in needed} - live):
                break
            live |= new
        if len(live) == len(node.forms):
            return None
        states, sequences, others = node.split(args)
        kept = [n for n in sorted(live) if n < node.states]

        def step(now: list[Node], rows: list[Node]) -> list[Node]:
            own = dict(zip(kept, now, strict=True))
            inputs = [*(own.get(n, x) for n, x in enumerate(states)), *rows, *others]
            return [x for n, x in enumerate(build.applied(body, inputs)) if n in live]

        results = iter(build.like(node, step, [states[n] for n in kept], sequences))
        return [next(results) if n in live else None for n in range(len(node.forms))]

    return build.rebuilt(outputs, {}, pruned)


def _untransposed(a: Node) -> tuple[Node, str]:
    """The matrix that this is the transpose or the adjoint of, if any; and which."""
    inner, is_transposed, is_conjugated = a, False, False
    while len(inner.args) == 1:
        if isinstance(inner, Map) and inner.function == "conjugate":
            is_conjugated = not is_conjugated
        elif isinstance(inner, Gather) and np.array_equal(
            inner.flat, build.places(inner.args[0]).T
        ):
            is_transposed = not is_transposed
        else:
            break
        inner = inner.args[0]
    return (inner, "TC"[is_conjugated]) if is_transposed else (a, "N")


def _with_shared_factors(outputs: Sequence[Node], varying: Sequence[Node]) -> list[Node]:
    """A matrix that several calls eliminate, or a loop does at every step, is factored once."""
    nodes, users = ordered(outputs), defaultdict[Node, list[Node]](list)
    for node in nodes:
        is_by_lu = isinstance(node, Call) and node.op in _BY_LU
        if is_by_lu and not LU_BALANCED.broken_limit({"n": node.args[0].shape[0]}):
            users[_untransposed(node.args[0])[0]].append(node)
    changing = dependent(nodes, varying)
    sharing = {
        call
        for a, calls in users.items()
        for call in calls
        if len(calls) > 1 or (call in changing and a not in changing)
    }

    def by_factors(node: Node, args: list[Any]) -> list[Node] | None:
        if node not in sharing or not isinstance(node, Call):
            return None
        (a, trans), n = _untransposed(args[0]), args[0].shape[0]
        factors, piv, scales, det, sign, logarithm, info = build.call(op_of(LU_BALANCED), (), [a])
        info = build.apply("to_index", info)
        if trans == "C":
            det, sign = build.apply("conjugate", det), build.apply("conjugate", sign)
        if node.op in (determinant.det, determinant.slogdet):
            return [det, info] if node.op is determinant.det else [sign, logarithm, info]

        b = args[1] if node.op is lu.solve else build.constant(np.eye(n), (n, n))
        scales = build.gather([scales], np.broadcast_to(build.places(scales), b.shape))
        if trans == "N":
            b = build.apply("multiply", b, scales)
        x, _ = build.call(lu.lu_solve, (trans,), [factors, piv, b])
        return [x if trans == "N" else build.apply("multiply", x, scales), info]

    return build.rebuilt(outputs, {}, by_factors)
