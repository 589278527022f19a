"""All that calls with the same shapes, strides and dtypes have in common, worked out once."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from manymat._backends import Array, Job
from manymat._errors import OverlapError
from manymat._runtime.description import Description, Row
from manymat._runtime.layout import UNWANTED, Layout, Problem
from manymat._runtime.overlap import Addresses, Footprint
from manymat._runtime.pointer_batch import PointerBatch

_WORDS_PER_OPERAND = 5


class Plan:
    def __init__(
        self, routine: Description, values: Sequence[Array | None], options: Sequence[str]
    ) -> None:
        self._routine = routine
        self._letters = [_letter(routine, *pair) for pair in zip(routine.options, options, strict=True)]
        self._problem = problem = Problem(routine, values)
        self._backend = backend = problem.backend
        self._count = math.prod(problem.batch)
        self.row: Row = routine.choose(backend.target, problem.dtype.name, problem.sizes)

        numbered = list(enumerate(routine.operands))
        given = {i: problem.layouts[operand] for i, operand in numbered if operand in problem.layouts}
        self._footprints = {i: Footprint(layout) for i, layout in given.items()}
        self._written = [i for i in given if routine.operands[i].is_written]
        self._indirect = [i for i, layout in given.items() if layout.indirect]
        for i in self._written:
            if self._footprints[i].repeats_entries():
                raise ValueError(f"{routine.operands[i].name} is written, but overlaps itself")
        self._allocated = [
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
        self._in_place = {i: layout for i, layout in given.items() if i not in self._copied}

    def run(self, values: list[Array]) -> list[Array]:
        """Fills in the outputs that are None."""
        if self._written:
            self._refuse_overlaps(values)
        backend = self._backend
        for i, shape, dtype in self._allocated:
            values[i] = backend.empty(shape, dtype)
        if not self._count:
            return values
        arrays = self._substitutes(values) if self._copied or self._indirect else values
        address = backend.address
        self._launch([0 if array is UNWANTED else address(array) for array in arrays], arrays)
        for i in self._copied:
            if i in self._written:
                backend.copy(arrays[i], values[i])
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

    @cached_property
    def _launch(self) -> Callable[[list[int], list[Array]], None]:
        """Compiles on first use, so that a refused or empty call costs no compilation."""
        routine, problem, backend = self._routine, self._problem, self._backend
        sizes, dtype = problem.sizes, problem.dtype
        needed = routine.kernels[self.row.kernel].workspace
        workspace_batch = () if backend.reuses_workspace else (self._count,)

        def contiguous(i: int, batch: tuple[int, ...]) -> Layout:
            operand = (routine.operands + routine.workspace)[i]
            return Layout.contiguous(batch, operand.shape(sizes), operand.dtype(dtype).itemsize)

        own = len(routine.operands)
        layouts = [self._in_place.get(i) or contiguous(i, problem.batch) for i in range(own)]
        layouts += [contiguous(own + i, workspace_batch) for i in range(len(routine.workspace))]

        # The routine's Args struct: range, dims, options, then a Batch for each operand.
        head = [0, 0, *([sizes[dim] for dim in routine.dims] or [0]), *self._letters]
        template = [*head, *itertools.chain(*((0, *layout.words()) for layout in layouts))]
        pack = struct.Struct(f"{len(template)}q").pack
        pointers = slice(len(head), len(head) + own * _WORDS_PER_OPERAND, _WORDS_PER_OPERAND)
        workspace = [
            (pointers.stop + i * _WORDS_PER_OPERAND, workspace_batch + w.shape(sizes), w.dtype(dtype))
            for i, w in enumerate(routine.workspace)
            if w.name in needed
        ]

        def arguments(first: int, end: int, addresses: list[int]) -> tuple[bytes, list[Array]]:
            words, arrays = template.copy(), []
            words[0], words[1], words[pointers] = first, end, addresses
            for position, shape, work_dtype in workspace:
                arrays.append(backend.empty(shape, work_dtype))
                words[position] = backend.address(arrays[-1])
            return pack(*words), arrays

        entries = max(math.prod(layout.core) for layout in layouts)
        instance = routine.instance(backend.target, self.row, dtype.name, sizes)
        return backend.bind(Job(instance, self._count, entries, arguments))


def _letter(routine: Description, name: str, value: object) -> int:
    letters = routine.options[name]
    if not isinstance(value, str) or value.upper() not in letters:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, letters))}, not {value!r}")
    return ord(value.upper())
