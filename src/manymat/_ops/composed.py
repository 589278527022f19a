"""Ops that are compositions of others. Each runs as a fused function, with its own derivative."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from manymat._ops.op import Op, define
from manymat._runtime import Operand, Routine

_DTYPES = ("float32", "float64", "complex64", "complex128")


def given(name: str, dims: str, **facts: Any) -> Operand:
    """An input, with a letter for each axis. One without axes may be a number."""
    return Operand(name, "in", "T", tuple(zip(dims)), may_be_number=not dims, **facts)


def found(name: str, dims: str, element: str = "T") -> Operand:
    return Operand(name, "out", element, tuple(zip(dims)))


def compose(
    name: str,
    function: Callable[..., Any],
    *operands: Operand,
    limited_by: Op | None = None,
    **facts: Any,
) -> Op:
    """`function` takes `xp` and the inputs of one problem, and is traced."""
    dims = tuple(dict.fromkeys(dim for operand in operands for (dim,) in operand.axes))
    every = (*operands, found("info", "", "int32"))
    limits = limited_by.routine.limits if limited_by else {}
    routine = Routine(name, name, _DTYPES, dims, {}, every, (), {}, {}, limits)

    def compute(xp: Any, *inputs: Any) -> Any:
        return Op.run_fused(op, function, xp, inputs)

    op = define(name, routine, compute=compute, has_kernel=False, **facts)
    return op
