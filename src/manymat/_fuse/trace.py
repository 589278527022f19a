"""A fused function's program for one choice of shapes, kinds of number and static keywords."""

from __future__ import annotations

import functools
import itertools
import math
import types
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from manymat._fuse.graph import build
from manymat._fuse.graph.nodes import Graph, Input, is_library, ordered
from manymat._fuse.program import Program, program_for
from manymat._fuse.signature import Shape, Signature
from manymat._fuse.tracing.array import Traced, lift
from manymat._fuse.tracing.loops import scan
from manymat._fuse.tracing.scope import Scope, nested, refusal, required
from manymat._fuse.tracing.surroundings import Surroundings, stand_in
from manymat._ops.arrays import CHECKED, MARKED, Mode
from manymat._ops.op import Op

_pins = itertools.count()


class Form(NamedTuple):
    """One problem's array, with NumPy's letter for its kind."""

    shape: Shape
    kind: str


@dataclass
class Trace:
    program: Program
    graph: Graph  # equal to its program's, which may have the lines of another function
    results: list[Form]
    surroundings: Surroundings
    again: Callable[[], Trace]
    _pinned: Op | None = None

    def pinned(self) -> Op:
        """Its op for a compiler's graph. That never calls the function, so this checks it."""

        def compute(xp: Any, *inputs: Any) -> Any:
            if not self.surroundings.is_unchanged() and self.again().program is not self.program:
                raise RuntimeError(
                    "a value that a fused function names has changed since torch.compile traced "
                    "it; pass that value as an input, or call torch.compiler.reset()"
                )
            return xp.bind(self.program, inputs, (), MARKED)

        if not self._pinned:
            facts = {field.name: getattr(self.program, field.name) for field in fields(Op)}
            own: dict[str, Any] = {
                "name": f"{self.program.name}_{next(_pins)}",
                "compute": compute,
                "has_kernel": False,
            }
            self._pinned = Op(**(facts | own))
        return self._pinned


def results_of(
    function: Callable[..., Any],
    signature: Signature,
    inputs: list[Traced],
    static: Mapping[str, Any],
) -> list[Traced]:
    """In the trace that this thread is making."""
    found = stand_in(function)(*inputs, **stand_in(dict(static)))
    name = getattr(function, "__name__", "the function")
    if found is None:
        raise TypeError(f"{name} returns nothing")
    results = list(map(lift, found if isinstance(found, tuple) else [found]))
    signature.check_results(name, [x.shape for x in inputs], [x.shape for x in results])
    return results


def traced(
    function: Callable[..., Any],
    signature: Signature,
    forms: Sequence[Form],
    is_single: bool,
    static: Mapping[str, Any],
) -> Trace:
    nodes = [
        build.new_input(build.matrix_shape(shape), "complex" if kind == "c" else "real")
        for shape, kind in forms
    ]
    with Scope(is_single).entered() as scope:
        with Surroundings().entered() as surroundings:
            inputs = [Traced.of(node, *form) for node, form in zip(nodes, forms, strict=True)]
            for x in inputs:
                x.buffer.why_read_only = "a fused function can't change its inputs; copy it first"
            results = results_of(function, signature, inputs, static)
        scope.raise_what_the_user_caught()
        outputs = [x.node() for x in results]
        failure, faults = scope.failure(outputs)
        if any(isinstance(x, Input) and x not in nodes for x in ordered(outputs)):
            raise refusal(
                "a value from inside a loop's step is used after it; return it from the step"
            )
    ranks = [min(2, len(x.shape)) for x in forms] + [min(2, x.ndim) for x in results]
    graph = build.closed(nodes, [*outputs, failure])
    program = program_for(graph, ranks, is_single, faults)
    again = functools.partial(traced, function, signature, forms, is_single, static)
    return Trace(program, graph, [Form(x.shape, x.kind) for x in results], surroundings, again)


def inlined(
    function: Callable[..., Any],
    signature: Signature,
    args: Sequence[Any],
    static: Mapping[str, Any],
    mode: Mode,
) -> list[Traced]:
    """The results and `info` of a fused function that another calls, perhaps on stacks."""
    arrays, names = list(map(lift, args)), [f"input {n}" for n in range(len(args))]
    own = signature.own_shapes(names, [x.shape for x in arrays])
    stack = np.broadcast_shapes(
        *(x.shape[: x.ndim - len(y)] for x, y in zip(arrays, own, strict=True))
    )
    faults: list[str] = []

    def of_one(_: None, inputs: list[Traced]) -> tuple[None, list[Any]]:
        with nested() as inner:
            results = results_of(function, signature, inputs, static)
            code, faults[:] = inner.failure(x.node() for x in results)
        info = Traced.of(code, (), "i")
        is_spoilt = [mode != CHECKED and x.kind in "fc" for x in results]
        pairs = zip(results, is_spoilt, strict=True)
        return None, [*(np.where(info, np.nan, x) if flag else x.copy() for x, flag in pairs), info]

    if stack:
        pairs = zip(arrays, own, strict=True)
        rows = [np.broadcast_to(x, stack + y).reshape(math.prod(stack), *y) for x, y in pairs]
        found = [x.reshape(stack + x.shape[1:]) for x in scan(of_one, None, rows)[1]]
    else:
        found = of_one(None, arrays)[1]
    if mode == CHECKED and found[-1].size:
        required().check(None, np.max(found[-1]).node(), faults)
    return found


def at_users_line(error: BaseException) -> BaseException:
    """With a traceback that ends at the user's own line, and leaves out the tracer's frames."""
    frames, step, kept = [], error.__traceback__, None
    while step:
        frames += [] if is_library(step.tb_frame.f_globals) else [step]
        step = step.tb_next
    for step in reversed(frames):
        kept = types.TracebackType(kept, step.tb_frame, step.tb_lasti, step.tb_lineno)
    # NumPy hides our refusal to convert a value in a ValueError of its own.
    is_hidden = isinstance(error, ValueError) and isinstance(error.__cause__, TypeError)
    return (error.__cause__ or error if is_hidden else error).with_traceback(
        kept or error.__traceback__
    )
