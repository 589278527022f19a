"""A built-in op's backward pass as one kernel: its own rule, traced."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from manymat._fuse.graph import build
from manymat._fuse.graph.nodes import ordered
from manymat._fuse.program import Program, program_for
from manymat._fuse.tracing.array import Traced
from manymat._fuse.tracing.interpreter import Tracing
from manymat._fuse.tracing.scope import Scope
from manymat._ops.arrays import CHECKED
from manymat._ops.op import Op
from manymat._ops.tangent import pull
from manymat._runtime import Array
from manymat._runtime.routine import Options

_LARGEST_AXIS = 32


def _fused_pull(
    op: Op,
    xp: Any,
    primals: Mapping[str, Array],
    options: Options,
    gradients: Sequence[Array | None],
    wanted: Sequence[bool],
) -> list[Array | None] | None:
    """For an op that has one matrix for its result, and saves only matrices of that dtype."""
    if isinstance(xp, Tracing) or (gradient := gradients[0]) is None:
        return None
    if xp.records_for_other_processes():  # which would not have made the program
        return None
    arrays = [gradient, *primals.values()]
    shapes = tuple((int(x.shape[-2]), int(x.shape[-1])) for x in arrays)
    kind, is_single = "fc"[xp.is_complex(gradient)], xp.is_single[gradient.dtype]
    if not (found := _program(op, tuple(options), tuple(wanted), shapes, kind, is_single)):
        return None
    program, needed = found
    results = iter(program.called(xp, [arrays[n] for n in needed]))
    return [next(results) if flag else None for flag in wanted]


@functools.cache
def _program(
    op: Op,
    options: Options,
    wanted: tuple[bool, ...],
    shapes: tuple[tuple[int, int], ...],
    kind: str,
    is_single: bool,
) -> tuple[Program, list[int]] | None:
    """With the numbers of the arrays that it takes, of the gradient and then the primals."""
    if not all(0 < length <= _LARGEST_AXIS for shape in shapes for length in shape):
        return None
    inputs = [build.new_input(shape, "complex" if kind == "c" else "real") for shape in shapes]
    with Scope(is_single).entered() as scope:
        gradient, *saved = (Traced.of(x, x.shape) for x in inputs)
        primals, given = dict(zip(op.primals, saved, strict=True)), [gradient, *op.blanks[1:]]
        # Its calls are checked, so that one which fails can have a second try.
        found = pull(Tracing(CHECKED), op, primals, options, given, wanted)
        outputs = [x.node() for x in found if x is not None]
        failure, faults = scope.failure(outputs)
    used = set(ordered(outputs))
    needed = [n for n, x in enumerate(inputs) if x in used]
    graph = build.closed([inputs[n] for n in needed], [*outputs, failure])
    program = program_for(graph, [2] * (len(needed) + len(outputs)), is_single, faults)
    return (program, needed) if program.placement else None


Op.fused_pull = _fused_pull
