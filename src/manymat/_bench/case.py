"""One operation at one size: its input, its least traffic, and the check of its result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from manymat._backends import Array
from manymat._bench import residuals
from manymat._bench.devices import Device

_MATRICES_CHECKED = 256


class Contender(NamedTuple):
    """One library's way to do a case."""

    call: Callable[[], Any]
    # From what `call` returned: the result as manymat gives it, in the device's kind of array.
    result: Callable[[Any], Any] = lambda returned: returned
    reset: Callable[[], object] = lambda: None  # before each call, untimed
    uses_own_stream: bool = False  # if so, `call` waits, and the host's clock times it


class Case:
    def __init__(self, device: Device, operation: str, dtype: str, n: int, size: int) -> None:
        self.device, self.operation, self.dtype, self.n = device, operation, dtype, n
        itemsize = np.dtype(dtype).itemsize
        self.count = max(1, size // (n * n * itemsize))
        self.inputs: list[Array] = [device.random((self.count, n, n), dtype)]
        if operation == "solve":
            self.inputs.append(device.random((self.count, n, 1), dtype))
        self.least_bytes = {
            "lu_factor": 2 * n * n * itemsize + 4 * n,
            "inv": 2 * n * n * itemsize,
            "solve": (n * n + 2 * n) * itemsize,
        }[operation]

    def residual(self, result: Array | Sequence[Array]) -> float:
        """The worst of matrices from all over the batch; NaN if any is."""
        picks = self.device.xp.asarray(np.linspace(0, self.count - 1, _MATRICES_CHECKED, dtype=int))
        outputs = result if self.operation == "lu_factor" else [result]
        arrays = [self.device.to_host(array[picks]) for array in (*self.inputs, *outputs)]
        if self.operation == "lu_factor":
            return float(residuals.lu_residual(*arrays).max())
        if self.operation == "solve":
            return float(residuals.solve_residual(*arrays).max())
        # Libraries differ in whether they make X A - I or A X - I small.
        left = residuals.inverse_residual(*arrays)
        right = residuals.inverse_residual(*(array.swapaxes(1, 2) for array in arrays))
        return float(np.minimum(left, right).max())
