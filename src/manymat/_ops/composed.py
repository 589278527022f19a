"""Ops that are compositions of others. Each runs as a fused function, with its own derivative."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from manymat._ops.op import Op, define
from manymat._runtime import Array, Operand, Routine

_DTYPES = ("float32", "float64", "complex64", "complex128")


def given(name: str, dims: str, element: str = "T") -> Operand:
    """An input, with a letter for each axis. One without axes may be a number."""
    return Operand(name, "in", element, tuple(zip(dims)), may_be_number=not dims)


def found(name: str, dims: str, element: str = "T") -> Operand:
    return Operand(name, "out", element, tuple(zip(dims)))


def _routine(name: str, operands: Sequence[Operand], limited_by: Op | None = None) -> Routine:
    dims = tuple(dict.fromkeys(dim for operand in operands for (dim,) in operand.axes))
    every = (*operands, found("info", "", "int32"))
    limits = limited_by.routine.limits if limited_by else {}
    return Routine(name, name, _DTYPES, dims, {}, every, (), {}, {}, limits)


def stage(function: Callable[..., Any], *operands: Operand) -> Callable[..., list[Array]]:
    """A fused launch of its own, for an op that goes `in_stages`. It also gives `info`."""
    op = Op("stage", _routine("stage", operands), has_kernel=False, is_made_on_demand=True)
    return lambda xp, *inputs: Op.run_fused(op, function, xp, inputs)


def compose(
    name: str,
    function: Callable[..., Any],
    *operands: Operand,
    limited_by: Op | None = None,
    in_stages: Callable[..., list[Array] | None] = lambda *_: None,
    **facts: Any,
) -> Op:
    """`function` takes `xp` and the inputs of one problem, and is traced. `in_stages` takes its
    place, unless it returns None."""
    routine = _routine(name, operands, limited_by)

    def compute(xp: Any, *inputs: Any) -> Any:
        return in_stages(xp, *inputs) or Op.run_fused(op, function, xp, inputs)

    op = define(name, routine, compute=compute, has_kernel=False, **facts)
    return op
