"""One operation at one size: its input, its least traffic, and the check of its result."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import manymat
from manymat._backends import Array
from manymat._bench.devices import Device
from manymat._bench.operations import OPERATIONS

_MATRICES_CHECKED = 256


class Contender(NamedTuple):
    """One library's way to do a case."""

    call: Callable[[], Any]
    # From what `call` returned: the result as manymat gives it, in the device's kind of array.
    result: Callable[[Any], Any] = lambda returned: returned
    reset: Callable[[], object] = lambda: None  # before each call, untimed
    uses_own_stream: bool = False  # if so, `call` waits, and the host's clock times it


class Case:
    """As many problems as fit in `size` bytes of matrices, but at least one."""

    def __init__(self, device: Device, operation: str, dtype: str, n: int, size: int) -> None:
        self.device, self.operation, self.dtype, self.n = device, operation, dtype, n
        self._facts = facts = OPERATIONS[operation]
        itemsize = np.dtype(dtype).itemsize
        self.count = max(1, size // (n * n * itemsize))
        self.inputs: list[Array] = [facts.prepare(device.random((self.count, n, n), dtype))]
        if columns := facts.sides(n):
            self.inputs.append(device.random((self.count, n, columns), dtype))
        real_bytes = facts.reals(n) * np.finfo(dtype).dtype.itemsize
        self.least_bytes = facts.entries(n) * itemsize + real_bytes + 4 * facts.integers(n)

    def call(self, inputs: Sequence[Array] = ()) -> Callable[[], Any]:
        """manymat's way, on the case's own inputs or on copies of them."""
        function = getattr(manymat, self.operation)
        return functools.partial(function, *(inputs or self.inputs), **self._facts.keywords)

    def residual(self, result: Array | Sequence[Array]) -> float:
        """The worst of matrices from all over the batch; NaN if any is."""
        spread = np.linspace(0, self.count - 1, min(self.count, _MATRICES_CHECKED), dtype=int)
        picks = self.device.xp.asarray(spread)
        outputs = result if isinstance(result, Sequence) else [result]
        return float(self._facts.residual(*(x[picks] for x in (*self.inputs, *outputs))).max())
