"""All that calls with the same shapes, strides and dtypes have in common, worked out once."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from manymat._backends.base import Arguments, Array, Backend, Job, Launch
from manymat._errors import OverlapError
from manymat._runtime.description import Description, Row
from manymat._runtime.layout import UNWANTED, Layout, Problem, Shape
from manymat._runtime.overlap import Addresses, Footprint
from manymat._runtime.pointer_batch import PointerBatch


class Plan:
    def __init__(
        self, routine: Description, values: Sequence[Array | None], options: Sequence[str]
    ) -> None:
        self._routine = routine
        self._letters = [
            _letter(routine, *pair) for pair in zip(routine.options, options, strict=True)
        ]
        self._problem = problem = Problem(routine, values)
        self._backend = backend = problem.backend
        self._count = math.prod(problem.batch)
        self.row: Row = routine.choose(backend.target, problem.dtype.name, problem.sizes)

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
        self._wanted = [i for i, value in enumerate(values) if value is not UNWANTED]
        self._is_direct = self._count and not self._copied and not self._indirect

    def run(self, values: list[Array]) -> list[Array]:
        """Fills in the outputs that are None."""
        if self._written:
            self._refuse_overlaps(values)
        empty = self._backend.empty
        for i, shape, dtype in self._allocated:
            values[i] = empty(shape, dtype)
        if self._is_direct:
            self._launch(values)
        elif self._count:
            arrays = self._substitutes(values)
            self._launch(arrays)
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

    @cached_property
    def _launch(self) -> Launch:
        """Compiles on first use, so that a refused or empty call costs no compilation."""
        routine, problem, backend = self._routine, self._problem, self._backend
        sizes, dtype = problem.sizes, problem.dtype
        workspace_batch = () if backend.reuses_workspace else (self._count,)
        needed = routine.kernels[self.row.kernel].workspace

        # The members of the routine's Args struct that follow its range.
        words: list[int | None] = [*([sizes[dim] for dim in routine.dims] or [0]), *self._letters]
        workspace = []
        for i, operand in enumerate(routine.operands + routine.workspace):
            batch = workspace_batch if operand.intent == "work" else problem.batch
            core, element = operand.shape(sizes), operand.dtype(dtype)
            layout = self._in_place.get(i) or Layout.contiguous(batch, core, element.itemsize)
            words += [None if i in self._wanted or operand.name in needed else 0, *layout.words()]
            if operand.name in needed:
                workspace.append((batch + core, element))

        instance = routine.instance(backend.target, self.row, dtype.name, sizes)
        entries = max(math.prod(operand.shape(sizes)) for operand in routine.operands)
        arguments = _packer(words, self._wanted, workspace, backend)
        return backend.bind(Job(instance, self._count, entries, arguments))


def _packer(
    words: list[int | None],
    operands: list[int],
    workspace: list[tuple[Shape, np.dtype[Any]]],
    backend: Backend,
) -> Arguments:
    """Each word that is None takes an address: of these operands, and then of new workspace."""
    constants: list[list[int]] = [[]]
    for word in words:
        if word is None:
            constants.append([])
        else:
            constants[-1].append(word)
    # Small calls notice every step, so the words between addresses are packed beforehand.
    pack = struct.Struct("qq" + "q".join(f"{8 * len(run)}s" for run in constants)).pack
    template: list[Any] = [None] * (2 * len(constants) - 1)
    template[::2] = [struct.pack(f"{len(run)}q", *run) for run in constants]
    slots = [(2 * n + 1, i) for n, i in enumerate(operands)]
    address = backend.address

    def arguments(first: int, end: int, arrays: list[Array]) -> tuple[bytes, object]:
        fields = template.copy()
        for slot, i in slots:
            fields[slot] = address(arrays[i])
        if not workspace:
            return pack(first, end, *fields), None
        scratch = [backend.empty(shape, dtype) for shape, dtype in workspace]
        fields[2 * len(slots) + 1 :: 2] = map(address, scratch)
        return pack(first, end, *fields), scratch

    return arguments


def _letter(routine: Description, name: str, value: object) -> int:
    letters = routine.options[name]
    if not isinstance(value, str) or value.upper() not in letters:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, letters))}, not {value!r}")
    return ord(value.upper())
