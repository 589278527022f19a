"""Calls under MANYMAT_LAYER, which traces them, or MANYMAT_CHECK_NUMERICS, which scans them."""

from __future__ import annotations

import cmath
import math
import os
import sys
from collections.abc import Sequence

import numpy as np

from manymat._backends import Array, Outline, Shape
from manymat._errors import warn
from manymat._runtime.description import Description, Operand
from manymat._runtime.plan import Plan, Run
from manymat._runtime.pointer_batch import PointerBatch
from manymat._runtime.shapes import UNWANTED, is_number

TRACE = 1
REPORT_EVERY_SCAN, WARN_IF_NOT_FINITE, FAIL_IF_NOT_FINITE = 1, 2, 4


def new_plan(routine: Description, values: Sequence[Array], options: Sequence[str]) -> Plan:
    """Reads the variables now, so that later calls pay nothing for them."""
    traces, scans = bool(_bits("MANYMAT_LAYER") & TRACE), _bits("MANYMAT_CHECK_NUMERICS")
    if traces or scans:
        return WatchedPlan(routine, values, options, traces, scans)
    return Plan(routine, values, options)


def is_watched() -> bool:
    return bool(_bits("MANYMAT_LAYER") & TRACE or _bits("MANYMAT_CHECK_NUMERICS"))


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

    def for_batch(self, batch: Shape) -> Run:
        run, count = self._with_care(batch), math.prod(batch)

        def watched(values: list[Array]) -> list[Array]:
            if self._traces:
                self._trace(values, count)
            if self._scans and count:
                self._scan(values, "input")
            values = run(values)
            if self._scans and count:
                self._scan(values, "output")
            return values

        return watched

    def _trace(self, values: list[Array], count: int) -> None:
        problem = self.problem
        facts: dict[str, object] = {**problem.options, **problem.sizes}
        for operand, value, x in zip(self._operands, values, problem.values, strict=True):
            if is_number(operand, value):
                facts[operand.name] = value
            elif isinstance(x, Outline):
                kind = "pointers" if x.is_indirect else f"strides {x.strides}"
                facts[operand.name] = f"{x.dtype}{list(value.shape)}[{kind}]"
        facts["batch_count"] = count
        if count:
            facts["kernel"] = self.job().instance.cxx_type
        listed = " ".join(f"{name}={fact}" for name, fact in facts.items())
        sys.stderr.write(f"manymat: {problem.routine.name} {listed}\n")

    def _scan(self, values: list[Array], role: str) -> None:
        left_out = "out" if role == "input" else "in"
        by_name = {o.name: value for o, value in zip(self._operands, values, strict=True)}
        for operand in self._operands:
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
            self._report(f"{self.problem.routine.name}: {role} {operand.name} {state}", is_finite)

    def _is_finite(self, operand: Operand, value: Array, factor: Array) -> bool:
        faults = ~np.isfinite(self._viewed(value))
        if operand.triangle:
            uplo, diag = (*(self.problem.options[option] for option in operand.triangle), "N")[:2]
            is_unit = int(diag == "U")
            faults = np.tril(faults, -is_unit) if uplo == "L" else np.triu(faults, is_unit)
        own_axes = range(-min(len(operand.axes), faults.ndim - isinstance(value, PointerBatch)), 0)
        return not (faults.any(tuple(own_axes)) & (self._viewed(factor) != 0)).any()

    def _report(self, finding: str, is_finite: bool) -> None:
        if self._scans & REPORT_EVERY_SCAN:
            sys.stderr.write(f"manymat: {finding}\n")
        if not is_finite and self._scans & WARN_IF_NOT_FINITE:
            warn(f"manymat: {finding}", RuntimeWarning)
        if not is_finite and self._scans & FAIL_IF_NOT_FINITE:
            raise FloatingPointError(finding)

    def _viewed(self, value: Array) -> Array:
        if isinstance(value, PointerBatch):
            return np.stack(list(value))
        return self._backend.as_numpy_like(value) if hasattr(value, "ndim") else value
