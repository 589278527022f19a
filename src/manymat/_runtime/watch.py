"""Calls under MANYMAT_LAYER, which traces them, or MANYMAT_CHECK_NUMERICS, which scans them."""

from __future__ import annotations

import cmath
import os
import sys
import warnings
from collections.abc import Sequence

import numpy as np

from manymat._backends import Array
from manymat._runtime.description import Description, Operand
from manymat._runtime.layout import UNWANTED, is_number
from manymat._runtime.plan import Plan
from manymat._runtime.pointer_batch import PointerBatch

TRACE = 1
REPORT_EVERY_SCAN, WARN_IF_NOT_FINITE, FAIL_IF_NOT_FINITE = 1, 2, 4


def new_plan(routine: Description, values: Sequence[Array], options: Sequence[str]) -> Plan:
    """Reads the variables now, so that later calls pay nothing for them."""
    traces, scans = bool(_bits("MANYMAT_LAYER") & TRACE), _bits("MANYMAT_CHECK_NUMERICS")
    if traces or scans:
        return WatchedPlan(routine, values, options, traces, scans)
    return Plan(routine, values, options)


def _bits(variable: str) -> int:
    text = os.environ.get(variable, "").strip() or "0"
    if text not in tuple("01234567"):
        raise ValueError(f"{variable} must be a number from 0 to 7, not {text!r}")
    return int(text)


class WatchedPlan(Plan):
    def __init__(
        self,
        routine: Description,
        values: Sequence[Array],
        options: Sequence[str],
        traces: bool,
        scans: int,
    ) -> None:
        super().__init__(routine, values, options)
        self._traces, self._scans = traces, scans

    def run(self, values: list[Array]) -> list[Array]:
        if self._traces:
            self._trace(values)
        self._scan(values, "input")
        values = super().run(values)
        self._scan(values, "output")
        return values

    def _trace(self, values: list[Array]) -> None:
        routine, problem = self._routine, self._problem
        facts: dict[str, object] = {**self._options, **problem.sizes}
        for operand, value in zip(routine.operands, values, strict=True):
            if is_number(operand, value):
                facts[operand.name] = value
            elif value is not None and value is not UNWANTED:
                kind = "pointers" if isinstance(value, PointerBatch) else f"strides {value.strides}"
                facts[operand.name] = f"{value.dtype}{list(value.shape)}[{kind}]"
        facts["batch_count"] = self._count
        if self._count:
            facts["kernel"] = self._job().instance.cxx_type
        listed = " ".join(f"{name}={fact}" for name, fact in facts.items())
        sys.stderr.write(f"manymat: {routine.name} {listed}\n")

    def _scan(self, values: list[Array], role: str) -> None:
        routine, left_out = self._routine, "out" if role == "input" else "in"
        if not self._scans or not self._count:
            return
        by_name = {o.name: value for o, value in zip(routine.operands, values, strict=True)}
        for operand in routine.operands:
            value = by_name[operand.name]
            if operand.intent == left_out or operand.element == "int32" or value is UNWANTED:
                continue
            factor = operand.ignored_if_zero if role == "input" else None
            if is_number(operand, value):
                is_finite = cmath.isfinite(value)
            else:
                with self._backend.current():
                    is_finite = self._is_finite(operand, value, by_name[factor] if factor else 1)
            state = "is finite" if is_finite else "holds NaN or Inf"
            self._report(f"{routine.name}: {role} {operand.name} {state}", is_finite)

    def _is_finite(self, operand: Operand, value: Array, factor: Array) -> bool:
        faults = ~np.isfinite(_stacked(value))
        if operand.triangle:
            uplo, diag = (*(self._options[option] for option in operand.triangle), "N")[:2]
            is_unit = int(diag == "U")
            faults = np.tril(faults, -is_unit) if uplo == "L" else np.triu(faults, is_unit)
        own_axes = range(-min(len(operand.axes), faults.ndim - isinstance(value, PointerBatch)), 0)
        return not (faults.any(tuple(own_axes)) & (_stacked(factor) != 0)).any()

    def _report(self, finding: str, is_finite: bool) -> None:
        if self._scans & REPORT_EVERY_SCAN:
            sys.stderr.write(f"manymat: {finding}\n")
        if not is_finite and self._scans & WARN_IF_NOT_FINITE:
            warnings.warn(f"manymat: {finding}", RuntimeWarning, stacklevel=_depth_of_caller())
        if not is_finite and self._scans & FAIL_IF_NOT_FINITE:
            raise FloatingPointError(finding)


def _stacked(value: Array) -> Array:
    return np.stack(list(value)) if isinstance(value, PointerBatch) else value


def _depth_of_caller() -> int:
    """The `stacklevel` at which a warning leaves manymat."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("manymat."):
        frame, depth = frame.f_back, depth + 1
    return depth
