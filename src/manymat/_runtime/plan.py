"""All that calls with the same shapes, strides and dtypes have in common, worked out once."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from manymat._backends import Array, Shape
from manymat._backends.base import Start
from manymat._backends.job import Job
from manymat._errors import OverlapError
from manymat._runtime.arguments import job_for
from manymat._runtime.description import Description, Row
from manymat._runtime.layout import Problem
from manymat._runtime.overlap import Addresses, Footprint
from manymat._runtime.pointer_batch import PointerBatch
from manymat._runtime.shapes import UNWANTED, is_number, require_fitting

# Takes a call's operands, fills in the outputs that are None, and returns them all.
Run = Callable[[list[Array]], list[Array]]


class Plan:
    def __init__(
        self,
        routine: Description,
        values: Sequence[Any],
        options: Sequence[str],
        row: Row | None = None,
    ) -> None:
        """A `row` takes the place of the one that the tables would choose."""
        self._row = row
        self.problem = problem = Problem(routine, values, options)
        self._backend = problem.backend
        self._operands = operands = problem.routine.operands

        self._layouts = {
            i: problem.layouts[o] for i, o in enumerate(operands) if o in problem.given
        }
        self._written = [i for i in self._layouts if operands[i].is_written]
        self.indirect = [i for i, layout in self._layouts.items() if layout.indirect]
        self._allocated = [
            (i, operand.shape(problem.sizes), operand.dtype(problem.dtype))
            for i, operand in enumerate(operands)
            if values[i] is None
        ]
        self.copied = [
            i
            for i, layout in self._layouts.items()
            if not layout.indirect
            and (layout.batch_stride is None or not problem.values[i].is_aligned)
        ]
        self._passed = {
            i: None if i in self.copied else self._layouts.get(i)
            for i, value in enumerate(values)
            if value is not UNWANTED and not is_number(operands[i], value)
        }
        # A plan serves any value of a number's type, so these need a check in each call.
        self._integers = [
            i for i, o in enumerate(operands) if o.element == "int32" and is_number(o, values[i])
        ]
        self._job: Job | None = None
        self._start: Start | None = None

    # Not a cached_property, whose one lock a fork can leave held in Python 3.11.
    def job(self) -> Job:
        self._job = self._job or job_for(self.problem, self._passed, self._row)
        return self._job

    def for_batch(self, batch: Shape) -> Run:
        """Its own batch, or one that differs in the length of the first axis; neither under 2."""
        count = math.prod(batch)
        if self._written or self.copied or self.indirect or self._integers or not count:
            return self._with_care(batch)
        start, allocator = self._start or self._bind(), self._backend.allocator
        allocated = [(i, allocator(batch + core, dtype)) for i, core, dtype in self._allocated]
        return functools.partial(_run_directly, start, allocated, count)

    def _bind(self) -> Start:
        """Compiles on first use, so that a refused or empty call costs no compilation."""
        self._start = self._backend.bind(self.job())
        return self._start

    def _with_care(self, batch: Shape) -> Run:
        backend, count = self._backend, math.prod(batch)
        footprints = {
            i: Footprint(dataclasses.replace(layout, batch=batch))
            for i, layout in self._layouts.items()
        }
        for i in self._written:
            if footprints[i].repeats_entries():
                raise ValueError(f"{self._operands[i].name} is written, but overlaps itself")

        def run(values: list[Array]) -> list[Array]:
            for i in self._integers:
                require_fitting(self._operands[i], values[i], self.problem.dtype.name)
            self._refuse_overlaps(values, footprints)
            for i, core, dtype in self._allocated:
                values[i] = backend.empty(batch + core, dtype)
            if count:
                (self._start or self._bind())(arrays := self._substitutes(values, batch), count)
                for i in self.copied:
                    if i in self._written:
                        backend.copy(arrays[i], values[i])
            return values

        return run

    def _substitutes(self, values: list[Array], batch: Shape) -> list[Array]:
        """What the kernel is given: tables of pointers, and copies of what it can't address."""
        arrays = values.copy()
        for i in self.indirect:
            arrays[i] = values[i]._table
        for i in self.copied:
            core = self._layouts[i].core[: values[i].ndim]  # a vector may stand for a column
            arrays[i] = self._backend.empty(batch + core, self.problem.values[i].dtype)
            self._backend.copy(values[i], arrays[i])
        return arrays

    def _refuse_overlaps(self, values: list[Array], footprints: dict[int, Footprint]) -> None:
        operands = self._operands
        places = {i: self._place(values[i]) for i in footprints}
        for i in self._written:
            if i in self.indirect and footprints[i].members_overlap(np.asarray(places[i])):
                raise ValueError(f"{operands[i].name} is written, but its arrays overlap")
            for j in footprints:
                if i == j or not footprints[i].meets(places[i], footprints[j], places[j]):
                    continue
                same = footprints[i].layout == footprints[j].layout
                same = same and np.array_equal(places[i], places[j])
                if not (same and operands[i].may_be == operands[j].name):
                    raise OverlapError(f"{operands[i].name} overlaps {operands[j].name} in memory")

    def _place(self, value: Array) -> int | Addresses:
        return value._addresses if isinstance(value, PointerBatch) else self._backend.address(value)


def _run_directly(
    start: Start, allocated: list[tuple[int, Callable[[], Array]]], count: int, values: list[Array]
) -> list[Array]:
    for i, allocate in allocated:
        values[i] = allocate()
    start(values, count)
    return values
