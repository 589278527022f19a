"""The one way from a public function to its op."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from manymat._arrays import interpreter_for
from manymat._arrays.interpreter import Interpreter
from manymat._arrays.promotion import promoted, require_matrices
from manymat._linalg.ragged import Ragged, apply_ragged
from manymat._ops.arrays import CHECKED, MARKED, UNCHECKED
from manymat._ops.op import Op
from manymat._runtime import Array
from manymat._runtime.routine import Options

Function = TypeVar("Function", bound=Callable[..., Any])

# By an op's name: a public call that takes its inputs, and gives its results, under the first
# letter of each option. Keywords are passed on. The tests and the benchmark go by this.
PUBLIC_CALLS: dict[str, functools.partial[Any]] = {}
# By their own names, under which a fused function finds them for numpy.linalg's.
PUBLIC_FUNCTIONS: dict[str, Callable[..., Any]] = {}


def offers(
    op: Op, how: Callable[..., Any] | None = None, **keywords: Any
) -> Callable[[Function], Function]:
    """The function reaches this op with these keywords; or as `how(function, *inputs)` does."""

    def register(function: Function) -> Function:
        call = functools.partial(how, function) if how else function
        PUBLIC_CALLS[op.name] = functools.partial(call, **keywords)
        PUBLIC_FUNCTIONS[function.__name__] = function
        return function

    return register


def built_on_others(function: Function) -> Function:
    """For a public function that has no op of its own."""
    PUBLIC_FUNCTIONS[function.__name__] = function
    return function


def _packed(first: Array, *others: Array) -> Any:
    return (first, *others) if others else first


def apply(
    op: Op,
    values: Sequence[Any],
    options: Options = (),
    check: bool = True,
    return_info: bool = False,
    out: Array | None = None,
    like: Any = None,
    pack: Callable[..., Any] = _packed,
    in_double: bool = False,
) -> Any:
    """The op's one result, or `pack(*results)`, by default a tuple; perhaps with `info`.

    Matrices come back in the NumPy subclass of `like`, as they do from numpy.linalg.
    """
    xp = interpreter_for(values)
    mode, rounded = MARKED if return_info else CHECKED if check else UNCHECKED, None
    # A 1-D last input stands for a column, and so does the first result.
    is_vector = op.takes_vector and getattr(values[-1], "ndim", 0) == 1
    results = (
        None if out is not None or in_double else xp.repeat(op, values, options, mode, is_vector)
    )
    if results is None and Ragged in map(type, values):
        if out is not None:
            raise TypeError("out cannot be used with a Ragged")
        results = apply_ragged(op, values, options, mode)
    elif results is None:
        inputs, rounded = promoted(xp, op, values, in_double)
        for i, name, is_square in op.matrices:
            require_matrices(inputs[i], name, is_square)
        target = None if rounded else out
        if is_vector := op.takes_vector and inputs[-1].ndim == 1:
            inputs[-1] = _as_column(op, inputs, target)
            target = out[..., None] if out is not None and hasattr(target, "shape") else target
        results = xp.bind(op, inputs, options, xp.needed(mode, op, inputs[0]), target)
    if op.has_info:
        info = results.pop()
    elif return_info:
        info = xp.no_failures(results[0], results[0].ndim - len(op.outputs[0].axes))

    if is_vector:
        results[0] = results[0][..., 0]
    if rounded:
        results = [_rounded(xp, x, rounded) for x in results]
    if out is not None:
        results[0] = xp.write(out, results[0]) if rounded else out
    elif op.has_scalar or (type(like) is not np.ndarray and isinstance(like, np.ndarray)):
        results = [
            _as_numpy_gives(x, len(o.axes), like) for o, x in zip(op.outputs, results, strict=False)
        ]
    result = pack(*results)
    return (result, info) if return_info else result


def wrap_like(original: Any, result: Array) -> Array:
    if (
        type(original) is not np.ndarray
        and isinstance(original, np.ndarray)
        and isinstance(result, np.ndarray)
    ):
        return original.__array_wrap__(result)
    return result


def scalar_if_single(x: Array) -> Array:
    return x[()] if isinstance(x, np.ndarray) and x.ndim == 0 else x


def _as_numpy_gives(x: Array, own_axes: int, like: Any) -> Array:
    return wrap_like(like, x) if own_axes == 2 else scalar_if_single(x)


def _as_column(op: Op, inputs: list[Array], out: Any) -> Array:
    """Its mistakes are told in the caller's shapes."""
    b, name = inputs[-1], op.inputs[-1].name
    length = inputs[op.main].shape[-len(op.inputs[op.main].axes)]
    if b.shape[0] != length:
        raise ValueError(f"{name} has shape {tuple(b.shape)}, but must have ({length},)")
    if hasattr(out, "shape") and tuple(out.shape[-1:]) != (length,):
        raise ValueError(f"out has shape {tuple(out.shape)}, but must have (..., {length})")
    return b[:, None]


def _rounded(xp: Interpreter, x: Array, real: str) -> Array:
    name = xp.dtype_name(x)
    return x if name == "int32" else xp.converted(x, "complex64" if "complex" in name else real)
