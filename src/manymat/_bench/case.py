"""One operation at one size: its input, its least traffic, and the check of its result."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from manymat._backends import Array
from manymat._bench.devices import Device
from manymat._bench.shapes import Shape
from manymat._linalg.calls import PUBLIC_CALLS
from manymat._ops.op import OPS

_MATRICES_CHECKED = 256


def default_mebibytes(operation: str) -> int:
    """For the iterations, which have limits, the peers need far more time and memory."""
    return 32 if OPS[operation].routine.limits else 256


class Contender(NamedTuple):
    """One library's way to do a case."""

    call: Callable[[], Any]
    # From what `call` returned: the result as manymat gives it, in the device's kind of array.
    result: Callable[[Any], Any] = lambda returned: returned
    reset: Callable[[], object] = lambda: None  # before each call, untimed
    uses_own_stream: bool = False  # if so, `call` waits, and the host's clock times it


class Case:
    """As many problems as fit in `size` bytes of matrices, but at least one."""

    def __init__(self, device: Device, operation: str, dtype: str, shape: Shape, size: int) -> None:
        self.device, self.operation, self.dtype, self.shape = device, operation, dtype, shape
        self._op = op = OPS[operation]
        entries = shape.m * (shape.n if op.matrices else len(op.inputs))
        self.count = max(1, size // (entries * np.dtype(dtype).itemsize))
        self._sizes = shape.sizes(op)
        self.inputs = op.sample(
            lambda *core: device.random((self.count, *core), dtype), self._sizes
        )

    @property
    def least_bytes(self) -> int:
        """Of one problem. Only a triangle need be read, unless a result has its whole shape."""
        op, total = self._op, 0
        given = {o: np.shape(x)[1:] for o, x in zip(op.inputs, self.inputs, strict=True)}
        for operand in op.routine.operands[: len(op.routine.operands) - op.has_info]:
            shape = given.get(operand, operand.shape(self._sizes))
            entries = 0 if operand.may_be_number else math.prod(shape)
            if operand.triangle and all(other.axes != operand.axes for other in op.outputs):
                entries = (entries + self.shape.n) // 2
            total += entries * operand.dtype(np.dtype(self.dtype)).itemsize
        return total

    def call(self, inputs: Sequence[Array] = ()) -> Callable[[], Any]:
        """manymat's way, on the case's own inputs or on copies of them."""
        return functools.partial(
            PUBLIC_CALLS[self.operation], *(inputs or self.inputs), check=False
        )

    def residual(self, result: Array | Sequence[Array]) -> float:
        """The worst of matrices from all over the batch; NaN if any is."""
        spread = np.linspace(0, self.count - 1, min(self.count, _MATRICES_CHECKED), dtype=int)
        picks = self.device.xp.asarray(spread)
        operands = (*self.inputs, *(result if isinstance(result, Sequence) else [result]))
        assert self._op.residual
        return float(self._op.residual(*(x[picks] if np.ndim(x) else x for x in operands)).max())
