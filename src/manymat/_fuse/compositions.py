"""Runs the ops that are compositions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from manymat._backends import Outline
from manymat._fuse.function import Fused
from manymat._fuse.trace import inlined
from manymat._fuse.tracing.interpreter import TRACING, Tracing
from manymat._ops.arrays import MARKED
from manymat._ops.op import Op
from manymat._runtime import Array, Operand


def _run_fused(
    op: Op, function: Callable[..., Any], xp: Any, inputs: Sequence[Array]
) -> list[Array]:
    fused = _fused(op, function)
    if isinstance(xp, Tracing):
        return inlined(fused.function, fused.signature, inputs, {}, MARKED)
    if results := fused.repeated(xp, inputs, {}, MARKED):
        return results
    like = inputs[op.main]
    dtype = np.dtype(xp.dtype_name(like))
    known = [
        Outline(tuple(x.shape), operand.dtype(dtype)) if hasattr(x, "shape") else x
        for operand, x in zip(op.inputs, inputs, strict=True)
    ]
    outlines = op.outlines(known, ())
    if 0 in like.shape[-2:]:  # which can't be traced
        return [xp.constant(np.zeros(x.shape, x.dtype), like) for x in outlines]
    with xp.quietly(like):
        return fused.run(xp, inputs, {}, MARKED)


@functools.cache
def _fused(op: Op, function: Callable[..., Any]) -> Fused:
    def listed(operands: Sequence[Operand]) -> str:
        return ",".join(f"({','.join(dim for (dim,) in x.axes)})" for x in operands)

    signature = f"{listed(op.inputs)}->{listed(op.outputs[:-1])}"
    return Fused(lambda *inputs: function(TRACING, *inputs), signature)


Op.run_fused = staticmethod(_run_fused)
