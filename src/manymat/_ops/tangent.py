"""Forward and reverse mode, from one rule.

A rule does not compute a tangent. It builds a `Tangent`: a linear map from the inputs' tangents, in
steps that each know their adjoint. Forward mode walks the steps one way, and reverse mode the
other. The steps are ordinary array functions, so the frameworks can differentiate them again.
Adjoints are those of the real inner product, as in PyTorch.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from manymat._ops.arrays import Arrays
from manymat._ops.op import Op
from manymat._runtime import Array
from manymat._runtime.routine import Options

Map = Callable[[Array], Array]

_births, _birth_of = itertools.count(), operator.attrgetter("birth")


def _same(x: Array) -> Array:
    return x


class Tangent:
    """The sum of some steps, each a source, a linear map and its adjoint. An input has none."""

    __slots__ = ("birth", "steps")

    def __init__(self, *steps: tuple[Tangent, Map, Map]) -> None:
        self.steps, self.birth = steps, next(_births)

    def through(self, forward: Map, adjoint: Map | None = None) -> Tangent:
        """By default the map is its own adjoint."""
        return self if self is ZERO else Tangent((self, forward, adjoint or forward))

    def __add__(self, other: Tangent) -> Tangent:
        if self is ZERO or other is ZERO:
            return other if self is ZERO else self
        return Tangent((self, _same, _same), (other, _same, _same))

    def __neg__(self) -> Tangent:
        return self.through(operator.neg)

    def __sub__(self, other: Tangent) -> Tangent:
        return self + -other

    def __mul__(self, factor: Array) -> Tangent:
        """The factor may not lengthen any axis but the batch's."""
        if isinstance(factor, float):
            return self.through(lambda x: x * factor)
        return self.through(lambda x: x * factor, lambda g: g * factor.conj())

    def conj(self) -> Tangent:
        return self.through(lambda x: x.conj())

    @property
    def mT(self) -> Tangent:
        return self.through(lambda x: x.mT)

    @property
    def real(self) -> Tangent:
        return self.through(lambda x: x.real)


ZERO = Tangent()


def linear(x: Any, forward: Map, adjoint: Map | None = None) -> Any:
    """Applies a linear map to an array, or to a Tangent."""
    return x.through(forward, adjoint) if isinstance(x, Tangent) else forward(x)


def push(
    xp: Arrays, op: Op, primals: Mapping[str, Array], options: Options, tangents: Sequence[Array]
) -> list[Array | None]:
    """The results' tangents, from the inputs'. None stands for zero; batch axes may be missing."""
    inputs, results = _derivative(xp, op, primals, options, [x is not None for x in tangents])
    ends = [result() if callable(result) else result for result in results]
    values = {node: x for node, x in zip(inputs, tangents, strict=True) if node is not ZERO}
    for node in _in_order(ends):
        for source, forward, _ in node.steps:
            _add(values, node, forward(values[source]))
    return [values.get(end) for end in ends]


def pull(
    xp: Arrays,
    op: Op,
    primals: Mapping[str, Array],
    options: Options,
    gradients: Sequence[Array | None],
    wanted: Sequence[bool],
) -> list[Array | None]:
    """The inputs' gradients, from the results'. They have the whole batch's axes."""
    if op.fuses_backward and (found := op.fused_pull(xp, primals, options, gradients, wanted)):
        return found
    inputs, results = _derivative(xp, op, primals, options, wanted)
    values: dict[Tangent, Array] = {}
    for result, gradient in zip(results, gradients, strict=True):
        if gradient is not None and (end := result() if callable(result) else result) is not ZERO:
            _add(values, end, gradient)
    # The youngest has had all of its terms.
    while values and (node := max(values, key=_birth_of)).steps:
        gradient = values.pop(node)
        for source, _, adjoint in node.steps:
            _add(values, source, adjoint(gradient))
    return list(map(values.get, inputs))


def reduced(xp: Arrays, gradient: Array, shape: Sequence[int], dtype: Any) -> Array:
    """Undoes the broadcasting of an input."""
    if gradient.shape == shape and gradient.dtype == dtype:
        return gradient
    if extra := gradient.ndim - len(shape):
        gradient = gradient.sum(tuple(range(extra)))
    if axes := tuple(i for i, n in enumerate(shape) if n == 1 and gradient.shape[i] != 1):
        gradient = gradient.sum(axes, keepdims=True)
    return gradient if gradient.dtype == dtype else xp.astype(gradient, dtype)


def _derivative(
    xp: Arrays, op: Op, primals: Mapping[str, Array], options: Options, varies: Sequence[bool]
) -> tuple[list[Tangent], list[Any]]:
    """A Tangent for each input and each result. A costly result is a function that gives one."""
    assert op.derivative
    inputs = [Tangent() if flag else ZERO for flag in varies]
    known: dict[str, Any] = {name: inputs[i] for name, i in op.tangents.items()}
    for name, i in op.options.items():
        known[name] = options[i]
    found = op.derivative(xp, **primals, **known)
    floating = iter(found if isinstance(found, tuple) else [found])
    return inputs, [ZERO if o.element == "int32" else next(floating) for o in op.outputs]


def _in_order(ends: list[Tangent]) -> list[Tangent]:
    """All that they depend on, sources first."""
    found, waiting = set(ends), list(ends)
    while waiting:
        for source, _, _ in waiting.pop().steps:
            if source not in found:
                found.add(source)
                waiting.append(source)
    return sorted(found, key=_birth_of)


def _add(values: dict[Tangent, Array], node: Tangent, term: Array) -> None:
    values[node] = values[node] + term if node in values else term
