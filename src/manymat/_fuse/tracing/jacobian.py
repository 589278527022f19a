"""Derivatives inside a fused function."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from manymat._arrays.eager import EAGER
from manymat._errors import LinAlgError
from manymat._fuse.graph import build
from manymat._fuse.graph.derivatives import or_zeros
from manymat._fuse.graph.evaluate import Evaluation
from manymat._fuse.graph.nodes import Graph, Loop, Node, ordered
from manymat._fuse.tracing import scope, trees
from manymat._fuse.tracing.array import Traced, lift
from manymat._fuse.tracing.interpreter import DERIVATIVES
from manymat._fuse.tracing.surroundings import Surroundings, stand_in


def jacobian(function: Callable[..., Any]) -> Callable[..., Any]:
    """The derivative of a function of one problem, with respect to its first argument.

    That must be real. For a result of shape `(m,)` and an argument of `(n,)` the derivative has
    `(m, n)`, and likewise for any shapes; a tuple of results gives a tuple. It may be nested.
    Inside a fused function it is part of the kernel. Outside, it takes NumPy arrays.
    """

    @functools.wraps(function)
    def derivative(x: Any, /, *args: Any, **keywords: Any) -> Any:
        if scope.current():
            return _traced(lambda at: stand_in(function)(at, *args, **keywords), lift(x))
        return _at_once(function, x, args, keywords)

    return derivative


def _traced(function: Callable[[Traced], Any], x: Traced) -> Any:
    if x.kind == "c":
        raise scope.refusal("manymat.jacobian takes a real argument; pass its two parts")
    point = x.node()
    variable = build.new_input(point.shape, "real")
    with scope.nested() as inner:
        results = trees.mapped(lift, function(Traced.of(variable, x.shape)))
        outputs = [y.node() for y in trees.leaves(results)]
        failure, faults = inner.failure(outputs)
    blocks = [_block(y, variable) for y in outputs]
    failure, *blocks = build.rebuilt([failure, *blocks], {variable: point})
    scope.required().check(None, failure, faults)
    pairs = zip(blocks, trees.leaves(results), strict=True)
    return trees.like(results, [Traced.of(block, y.shape + x.shape) for block, y in pairs])


def _block(y: Node, x: Node) -> Node:
    """A row at a time in reverse mode, if there are fewer rows; or else a column at a time."""
    nodes = ordered([y])
    by_rows = y.size < x.size and y.element == "real" and not any(map(_stops, nodes))
    seeded, found, parts = (y, x, []) if by_rows else (x, y, [])
    scope.required().count(seeded.size * len(nodes) // 2)
    for unit in np.eye(seeded.size):
        seed = build.constant(unit.reshape(seeded.shape), seeded.shape)
        parts += DERIVATIVES.pull([y], [seed], [x]) if by_rows else DERIVATIVES.push([y], {x: seed})
    table = np.arange(x.size * y.size).reshape(seeded.size, found.size)
    return build.gather(or_zeros(parts, [found] * len(parts)), table if by_rows else table.T)


def _stops(node: Node) -> bool:
    return isinstance(node, Loop) and (node.stops or any(map(_stops, node.body.nodes)))


def _at_once(function: Callable[..., Any], x: Any, args: Any, keywords: Any) -> Any:
    x = EAGER.array(x, "jacobian's argument")
    with scope.Scope(x.dtype == np.float32).entered() as own, Surroundings().entered() as seen:
        function, args, keywords = seen.stand_in((function, args, keywords))
        results = _traced(lambda at: function(at, *args, **keywords), lift(x))
        outputs = [y.node() for y in trees.leaves(results)]
        failure, faults = own.failure(outputs)
    *values, code = Evaluation(EAGER, x, own.is_single, ()).of(Graph((), [*outputs, failure]), ())
    if code.any():
        raise LinAlgError(" or ".join(faults))
    pairs = zip(values, trees.leaves(results), strict=True)
    return trees.like(results, [value.reshape(y.shape).copy()[()] for value, y in pairs])
