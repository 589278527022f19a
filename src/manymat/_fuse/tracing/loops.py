"""Loops that stay loops in a kernel. Outside a fused function they are Python's, on one problem."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from manymat._errors import LinAlgError
from manymat._fuse.graph import build
from manymat._fuse.graph.nodes import Node
from manymat._fuse.tracing import scope, trees
from manymat._fuse.tracing.array import KINDS, Traced, lift, require_size
from manymat._fuse.tracing.side_effects import without_side_effects
from manymat._fuse.tracing.ufuncs import truth

MOST_STEPS = 2**31 - 1
_NOT_DONE = "A while_loop reached max_steps"


def scan(step: Callable[[Any, Any], tuple[Any, Any]], state: Any, xs: Any) -> tuple[Any, Any]:
    """A loop over the first axis of `xs`, which a fused function does not unroll.

    Parameters
    ----------
    step : callable
        `step(state, x)` returns `(state, y)`. The state keeps its shapes, and `y` may be None.
    state, xs : array, or nested tuples, lists or dicts of arrays

    Returns
    -------
    state, ys
        The last state, and each step's `y` along a new first axis.
    """
    xs = trees.mapped(lift if scope.current() else np.array, xs)
    lengths = {x.shape[:1] for x in trees.leaves(xs)}
    if len(lengths) != 1 or () in lengths:
        raise ValueError(f"xs must have arrays with one first axis, not {trees.outline(xs)}")
    (steps,) = lengths.pop()

    def checked(now: Any, x: Any) -> tuple[Any, Any]:
        if not isinstance(found := step(now, x), tuple) or len(found) != 2:
            raise scope.refusal("scan's step must return a pair, (state, y); y may be None")
        return found

    if scope.current():
        step = without_side_effects(step)
        return _Loop(checked, state, steps, xs).results()
    ys = []
    for n in range(steps):
        state, y = checked(_copied(state), trees.mapped(operator.itemgetter(n), xs))
        ys.append(_copied(y))
    stacks = map(np.stack, zip(*map(trees.leaves, ys), strict=True))
    return state, trees.like(ys[0], stacks) if ys else None


def while_loop(
    condition: Callable[[Any], Any], body: Callable[[Any], Any], state: Any, max_steps: int
) -> Any:
    """`while condition(state): state = body(state)`, where each problem stops on its own.

    A problem fails if its condition still holds after `max_steps`. The state is as for `scan`.
    Reverse-mode derivatives can't go through this.
    """
    if not 0 <= operator.index(max_steps) <= MOST_STEPS:
        raise ValueError(f"max_steps must be from 0 to {MOST_STEPS}, not {max_steps}")
    if scope.current():
        condition, body = map(without_side_effects, (condition, body))
        return _Loop(lambda now, _: (body(now), None), state, max_steps, (), condition).results()[0]
    for _ in range(max_steps):
        if not condition(state):
            return state
        state = body(_copied(state))
    if condition(state):
        raise LinAlgError(_NOT_DONE)
    return state


def _copied(tree: Any) -> Any:
    return trees.mapped(lambda x: x.copy() if isinstance(x, np.ndarray) else x, tree)


class _WiderStateError(Exception):
    """A step made a state complex, say. It is traced again, from states of these dtypes."""


class _Loop:
    """Its own states come before the user's: any condition, and then the code of a failure."""

    def __init__(
        self, step: Callable[..., Any], state: Any, steps: int, xs: Any, condition: Any = None
    ) -> None:
        self._step, self._steps, self._xs, self._condition = (
            step,
            operator.index(steps),
            xs,
            condition,
        )
        self._state = trees.mapped(lift, state)
        self._own = 1 + bool(condition)

    def results(self) -> tuple[Any, Any]:
        while True:
            try:
                nodes = self._nodes()
                break
            except _WiderStateError as error:
                pairs = zip(trees.leaves(self._state), error.args, strict=True)
                self._state = trees.like(self._state, [x.astype(dtype) for x, dtype in pairs])
        here, work = scope.required(), nodes[0].args[0] if self._steps else None
        here.check(work, nodes[self._own - 1], self._faults)
        if self._condition:
            here.check(work, nodes[0], [_NOT_DONE])
        states, ys = trees.leaves(self._state), trees.leaves(self._y)
        shapes = [x.shape for x in states] + [(self._steps, *y.shape) for y in ys]
        triples = zip(nodes[self._own :], shapes, states + ys, strict=True)
        arrays = [Traced.of(node, shape, x.kind) for node, shape, x in triples]
        form = self._after if self._steps else self._state
        return trees.like(form, arrays), trees.like(self._y, arrays[len(states) :])

    def _nodes(self) -> list[Node]:
        first = [self._goes_on(self._state)] if self._condition else []
        first += [build.constant(0, (1, 1)), *(x.node() for x in trees.leaves(self._state))]
        sequences = [(x.node(), build.matrix_shape(x.shape[1:])) for x in trees.leaves(self._xs)]
        return build.loop(self._traced_step, self._steps, first, sequences, bool(self._condition))

    def _goes_on(self, state: Any) -> Node:
        if (answer := truth(self._condition(state))).size != 1:
            raise ValueError(f"a condition must be one truth, not {answer.shape}; use .any()")
        return answer.node()

    def _traced_step(self, now: list[Node], rows: list[Node]) -> list[Node]:
        before, xs = trees.leaves(self._state), trees.leaves(self._xs)
        with scope.nested() as inner:
            states = [
                Traced.of(n, x.shape, x.kind) for n, x in zip(now[self._own :], before, strict=True)
            ]
            items = [Traced.of(n, x.shape[1:], x.kind) for n, x in zip(rows, xs, strict=True)]
            for item in items:
                item.buffer.why_read_only = "a step can't change xs; copy its x first"
            found = self._step(trees.like(self._state, states), trees.like(self._xs, items))
            self._after, self._y = trees.mapped(lift, found)
            arrays = self._as_before(self._after) + trees.leaves(self._y)
            for y in trees.leaves(self._y):
                require_size((self._steps, *y.shape))
            outputs = [x.node() for x in arrays]
            flags = [self._goes_on(trees.like(self._state, arrays))] if self._condition else []
            failure, self._faults = inner.failure(flags + outputs, now[self._own - 1])
        return [*(build.apply("where", failure, 0, x) for x in flags), failure, *outputs]

    def _as_before(self, state: Any) -> list[Traced]:
        if (old := trees.outline(self._state)) != (new := trees.outline(state)):
            raise scope.refusal(
                f"a loop's state must keep its shapes, but went from {old} to {new}"
            )
        pairs = list(zip(trees.leaves(self._state), trees.leaves(state), strict=True))
        if any(KINDS.index(x.kind) < KINDS.index(y.kind) for x, y in pairs):
            wider = (max(pair, key=lambda x: KINDS.index(x.kind)) for pair in pairs)
            raise _WiderStateError(*(x.dtype for x in wider))
        return [y.astype(x.dtype, copy=False) for x, y in pairs]
