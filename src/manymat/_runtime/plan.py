"""All that calls with the same shapes, strides and dtypes have in common, worked out once."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from manymat._backends.base import Array, Job, Launch
from manymat._errors import OverlapError
from manymat._runtime.arguments import job_for
from manymat._runtime.description import Description, Row
from manymat._runtime.layout import UNWANTED, Problem, is_number
from manymat._runtime.overlap import Addresses, Footprint
from manymat._runtime.pointer_batch import PointerBatch


class Plan:
    def __init__(
        self,
        routine: Description,
        values: Sequence[Array | None],
        options: Sequence[str],
        row: Row | None = None,
    ) -> None:
        """A `row` takes the place of the one that the tables would choose."""
        self._row = row
        self._options = {
            name: _letter(routine, name, value)
            for name, value in zip(routine.options, options, strict=True)
        }
        self._routine = routine = routine.as_passed(self._options)
        self._problem = problem = Problem(routine, values)
        self._backend = backend = problem.backend
        self._count = math.prod(problem.batch)

        numbered = list(enumerate(routine.operands))
        given = {
            i: problem.layouts[operand] for i, operand in numbered if operand in problem.layouts
        }
        self._footprints = {i: Footprint(layout) for i, layout in given.items()}
        self._written = [i for i in given if routine.operands[i].is_written]
        self._indirect = [i for i, layout in given.items() if layout.indirect]
        for i in self._written:
            if self._footprints[i].repeats_entries():
                raise ValueError(f"{routine.operands[i].name} is written, but overlaps itself")
        self.allocated = [
            (i, problem.batch + operand.shape(problem.sizes), operand.dtype(problem.dtype))
            for i, operand in numbered
            if values[i] is None
        ]
        self._copied = [
            i
            for i, layout in given.items()
            if not layout.indirect
            and (layout.batch_stride is None or not backend.is_aligned(values[i]))
        ]
        self._passed = {
            i: None if i in self._copied else given.get(i)
            for i, value in enumerate(values)
            if value is not UNWANTED and not is_number(routine.operands[i], value)
        }
        self._is_direct = self._count and not self._copied and not self._indirect
        self._launch: Launch | None = None

    def run(self, values: list[Array]) -> list[Array]:
        """Fills in the outputs that are None."""
        if self._written:
            self._refuse_overlaps(values)
        empty = self._backend.empty
        for i, shape, dtype in self.allocated:
            values[i] = empty(shape, dtype)
        if self._is_direct:
            (self._launch or self._bind())(values)
        elif self._count:
            arrays = self._substitutes(values)
            (self._launch or self._bind())(arrays)
            for i in self._copied:
                if i in self._written:
                    self._backend.copy(arrays[i], values[i])
        return values

    def _substitutes(self, values: list[Array]) -> list[Array]:
        """What the kernel is given: tables of pointers, and copies of what it can't address."""
        arrays = values.copy()
        for i in self._indirect:
            arrays[i] = values[i]._table
        for i in self._copied:
            value, layout = values[i], self._footprints[i].layout
            own_axes = min(len(layout.core), value.ndim)  # a vector may stand for a column
            arrays[i] = self._backend.empty(layout.batch + layout.core[:own_axes], value.dtype)
            self._backend.copy(value, arrays[i])
        return arrays

    def _refuse_overlaps(self, values: list[Array]) -> None:
        operands, footprints = self._routine.operands, self._footprints
        places = {i: self._place(values[i]) for i in footprints}
        for i in self._written:
            if i in self._indirect and footprints[i].members_overlap(np.asarray(places[i])):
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

    # Not a cached_property, whose one lock a fork can leave held in Python 3.11.
    def _bind(self) -> Launch:
        """Compiles on first use, so that a refused or empty call costs no compilation."""
        self._launch = self._backend.bind(self._job())
        return self._launch

    def _job(self) -> Job:
        return job_for(self._routine, self._problem, self._options, self._passed, self._row)


def _letter(routine: Description, name: str, value: object) -> str:
    letters = routine.options[name]
    if not isinstance(value, str) or value.upper() not in letters:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, letters))}, not {value!r}")
    return value.upper()
