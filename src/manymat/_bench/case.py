"""One operation at one size: its input, its least traffic, and the check of its result."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import manymat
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
    """As many problems as fit in `size` bytes of matrices, but at least one."""

    def __init__(self, device: Device, operation: str, dtype: str, n: int, size: int) -> None:
        self.device, self.operation, self.dtype, self.n = device, operation, dtype, n
        itemsize = np.dtype(dtype).itemsize
        self.count = max(1, size // (n * n * itemsize))
        a = device.random((self.count, n, n), dtype)
        self.inputs: list[Array] = [a]
        if operation in ("solve", "solve_triangular", "matmul"):
            columns = n if operation == "matmul" else 1
            self.inputs.append(device.random((self.count, n, columns), dtype))
        self.keywords = {} if operation == "matmul" else {"check": False}
        if operation == "solve_triangular":
            # The solution for a plain random triangle would overflow.
            self.inputs[0] = np.tril(a / n) + 2 * device.xp.eye(n, dtype=dtype)
            self.keywords["lower"] = True
        self.least_bytes = {
            "lu_factor": 2 * n * n * itemsize + 4 * n,
            "inv": 2 * n * n * itemsize,
            "solve": (n * n + 2 * n) * itemsize,
            "solve_triangular": (n * (n + 1) // 2 + 2 * n) * itemsize,
            "matmul": 3 * n * n * itemsize,
        }[operation]

    def call(self) -> Callable[[], Any]:
        """manymat's way."""
        return functools.partial(getattr(manymat, self.operation), *self.inputs, **self.keywords)

    def residual(self, result: Array | Sequence[Array]) -> float:
        """The worst of matrices from all over the batch; NaN if any is."""
        spread = np.linspace(0, self.count - 1, min(self.count, _MATRICES_CHECKED), dtype=int)
        picks = self.device.xp.asarray(spread)
        outputs = result if self.operation == "lu_factor" else [result]
        arrays = [array[picks] for array in (*self.inputs, *outputs)]
        if self.operation == "lu_factor":
            a, lu, piv = arrays
            return float(residuals.lu_residual(a, lu, self.device.to_host(piv)).max())
        if self.operation == "matmul":
            return float(residuals.product_residual(*arrays).max())
        if self.operation != "inv":
            return float(residuals.solve_residual(*arrays).max())
        # Libraries differ in whether they make X A - I or A X - I small.
        left = residuals.inverse_residual(*arrays)
        right = residuals.inverse_residual(*(array.swapaxes(1, 2) for array in arrays))
        return float(np.minimum(left, right).max())
