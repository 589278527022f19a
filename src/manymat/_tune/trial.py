"""Runs a case's variants on the device: checks their results, and times them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manymat._backends import Array
from manymat._bench.devices import Device, copy_in
from manymat._ops.residuals import THRESHOLD
from manymat._runtime import tuning
from manymat._runtime.description import Operand
from manymat._runtime.plan import Plan, Run
from manymat._tune.case import Case, Variant

# The batch repeats so many problems. A fault in a kernel's timing shows in any copy.
_DISTINCT = 61


class NoValidInputError(Exception):
    pass


class Trial:
    """The input is well conditioned, so every right variant must agree with the reference."""

    def __init__(self, device: Device, case: Case, size: int) -> None:
        self._device, self._case, self._dtype = device, case, np.dtype(case.dtype)
        self._options = {name: letters[0] for name, letters in case.routine.options.items()}
        self._operands = case.routine.as_passed(self._options).operands
        entries = max(math.prod(operand.shape(case.sizes)) for operand in self._operands)
        self._rounds = max(1, size // (entries * self._dtype.itemsize * _DISTINCT))

        # A triangle may have to be positive definite. So may any matrix of a user's routine.
        has_triangle = any(operand.triangle for operand in self._operands)
        for is_definite in (True,) if has_triangle else (False, True):
            self._inputs = [self._input(operand, is_definite) for operand in self._operands]
            self._expected = [(o, x[0].copy()) for o, x in self._results(case.reference, rounds=1)]
            if all(_looks_valid(operand, x) for operand, x in self._expected):
                return
        raise NoValidInputError("it fails on random input, even if that is positive definite")

    def is_right(self, variant: Variant) -> bool:
        tolerance = (
            THRESHOLD * max(self._case.sizes.values(), default=1) * np.finfo(self._dtype).eps
        )
        for (operand, expected), (_, found) in zip(
            self._expected, self._results(variant, self._rounds), strict=True
        ):
            allowed = 0 if operand.element == "int32" else tolerance * abs(expected).max()
            if not abs(found - expected).max() <= allowed:
                return False
        return True

    def timer(self, variant: Variant) -> Callable[[], float]:
        """Each call of it times the variant once, in seconds."""
        run = self._planned(variant, self._inputs)

        def seconds() -> float:
            values = self._fresh(self._inputs)
            return self._device.seconds(lambda: run(values))

        return seconds

    def _planned(self, variant: Variant, values: list[Array]) -> Run:
        row = tuning.runtime_row(self._case.row(variant))
        plan = Plan(self._case.routine, values, tuple(self._options.values()), row)
        return plan.for_batch(plan.problem.batch)

    def _fresh(self, values: list[Array]) -> list[Array]:
        pairs = zip(self._operands, values, strict=True)
        return [self._laid_out(x) if operand.intent == "inout" else x for operand, x in pairs]

    def _results(self, variant: Variant, rounds: int) -> list[tuple[Operand, Array]]:
        values = self._fresh([x[: rounds * _DISTINCT] if np.ndim(x) else x for x in self._inputs])
        written = [(o, x) for o, x in zip(self._operands, values, strict=True) if o.is_written]
        for operand, x in written:
            if operand.intent == "out":  # so that an entry that is not written shows
                x[...] = -1 if operand.element == "int32" else np.nan
        self._planned(variant, values)(values)
        return [(operand, x.reshape(rounds, _DISTINCT, -1)) for operand, x in written]

    def _input(self, operand: Operand, is_definite: bool) -> Array:
        if operand.may_be_number:
            return 1
        shape, dtype = (_DISTINCT, *operand.shape(self._case.sizes)), operand.dtype(self._dtype)
        if operand.intent == "out":
            return self._device.xp.empty((self._rounds * _DISTINCT, *shape[1:]), dtype)
        # 1 is a pivot in range, whether they count from 0 or from 1.
        some = np.ones(shape) if operand.element == "int32" else _random(shape, dtype, is_definite)
        repeats = (self._rounds, *[1] * (len(shape) - 1))
        xp = self._device.xp
        return self._laid_out(xp.tile(xp.asarray(some.astype(dtype)), repeats))

    def _laid_out(self, x: Array) -> Array:
        return copy_in(self._case.layout or "rows", x)


def _looks_valid(operand: Operand, result: Array) -> bool:
    """A lone integer named like LAPACK's must be 0."""
    is_info = operand.element == "int32" and not operand.axes and "info" in operand.name
    return not result.any() if is_info else bool(np.isfinite(result).all())


def _random(shape: tuple[int, ...], dtype: np.dtype[Any], is_definite: bool) -> NDArray[Any]:
    """Each row of a matrix has one large entry. Unless it is definite, a pivot must find that."""
    random = np.random.default_rng(shape)
    real, imaginary = random.uniform(-1, 1, (2, *shape))
    x: NDArray[Any] = real + 1j * imaginary if dtype.kind == "c" else real
    if len(shape) < 3 or min(shape[1:]) == 1 < max(shape[1:]):
        return x
    _, m, n = shape
    if is_definite and m == n:
        x = (x + x.conj().swapaxes(1, 2)) / 2
    x = x / (2 + 3 * math.sqrt(max(m, n))) + np.eye(m, n)
    return x if is_definite else np.stack([random.permutation(matrix) for matrix in x])
