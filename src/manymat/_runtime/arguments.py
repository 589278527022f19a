"""Chooses a call's kernel, and fills in its C++ Args struct, whose members are all 64-bit words."""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from manymat._backends.base import Array, Job, Words, words_of
from manymat._runtime import tuning
from manymat._runtime.description import Description, Operand, Row
from manymat._runtime.layout import Layout, Problem, Shape

# A batch that needs more workspace than this is done in several launches, which reuse it.
MOST_WORKSPACE_BYTES = 2**30
# A crew has no more than one block for each so many entries of the largest operand.
ENTRIES_PER_BLOCK = 64 * 64
_LEDGER_WORDS = 16
_LINE_BYTES, _SHORT_ROW_BYTES = 128, 512  # see workspace_row() in runtime/v1/instance.hpp


def job_for(
    routine: Description,
    problem: Problem,
    options: Mapping[str, str],
    passed: Mapping[int, Layout | None],
    row: Row | None = None,
) -> Job:
    """`passed` has the operands that get an address, by position; None means C order.

    Unless a `row` is given, the tables choose one.
    """
    backend, sizes, address = problem.backend, problem.sizes, problem.backend.address
    operands, layouts = routine.operands + routine.workspace, {}
    stored = {operand: _as_stored(operand, problem) for operand in operands}
    for i, (operand, (core, dtype)) in enumerate(stored.items()):
        batch = () if operand.intent == "work" and backend.reuses_workspace else problem.batch
        layouts[operand] = passed.get(i) or Layout.contiguous(batch, core, dtype.itemsize)
    if row is None:
        tuned = tuning.rows_for(routine, backend.architecture)
        order = _order({o: layouts[o] for o in routine.operands if o.intent != "out"})
        row = routine.choose(backend.target, problem.dtype.name, sizes, tuned, order)
    kernel, count = routine.kernels[row.kernel], math.prod(problem.batch)
    entries = max(math.prod(operand.shape(sizes)) for operand in routine.operands)

    needed = [stored[operand] for operand in routine.workspace if operand.name in kernel.workspace]
    needed_bytes = sum(math.prod(shape) * dtype.itemsize for shape, dtype in needed)
    at_once = min(count, max(1, MOST_WORKSPACE_BYTES // needed_bytes)) if needed_bytes else count
    largest_crew = max(1, -(-entries // ENTRIES_PER_BLOCK)) if kernel.crew else 1

    # The range, the crews, the dims, the options, and then each operand.
    has_crews = any(kernel.crew for kernel in routine.kernels.values())
    template = words_of([0] * (4 if has_crews else 2))
    template.extend([sizes[dim] for dim in routine.dims] or [0])
    template.extend(map(ord, options.values()))
    operand_slots, number_slots, workspace_slots = [], [], []
    for i, operand in enumerate(operands):
        layout = layouts[operand]
        if operand.name in kernel.workspace:
            workspace_slots.append((len(template), layout.batch_stride or 0, *stored[operand]))
        elif i in passed:
            operand_slots.append((len(template), i))
        template.extend((0, *layout.words(operand.is_transposed)))
        if operand.may_be_number:
            number_slots += [] if i in passed else [(8 * len(template), i)]
            template.extend((0, 0))

    def arguments(first: int, end: int, crew: int, arrays: list[Array]) -> tuple[Words, object]:
        words, workspace = template[:], []
        words[0], words[1] = first, end
        for slot, i in operand_slots:
            words[slot] = address(arrays[i])
        for offset, i in number_slots:
            struct.pack_into("dd", words, offset, arrays[i].real, arrays[i].imag)
        for slot, stride, core, dtype in workspace_slots:
            workspace.append(backend.empty((end - first if stride else 1, *core), dtype))
            words[slot] = address(workspace[-1]) - first * stride
        if crew > 1:
            workspace.append(backend.zeros((end - first, _LEDGER_WORDS), np.dtype(np.int64)))
            words[2], words[3] = crew, address(workspace[-1])
        return words, workspace

    order = _order({operand: layouts[operand] for operand in routine.operands})
    instance = routine.instance(backend.target, row, problem.dtype.name, sizes, order)
    return Job(instance, count, entries, arguments, at_once, largest_crew)


def _as_stored(operand: Operand, problem: Problem) -> tuple[Shape, np.dtype[Any]]:
    """One problem's shape and dtype. On a GPU, a workspace's long rows fill whole cache lines."""
    core, dtype = operand.shape(problem.sizes), operand.dtype(problem.dtype)
    is_gpu_workspace = operand.intent == "work" and problem.backend.target == "gpu"
    if is_gpu_workspace and len(core) == 2 and core[1] * dtype.itemsize > _SHORT_ROW_BYTES:
        core = core[0], core[1] + -core[1] % (_LINE_BYTES // dtype.itemsize)
    return core, dtype


def _order(layouts: Mapping[Operand, Layout]) -> str:
    """How the matrices among these operands all lie in memory, or else "rows"."""
    are: dict[str, list[bool]] = {"columns": [], "batch_last": []}
    for operand, layout in layouts.items():
        indirect, batch_stride, *strides = layout.words(operand.is_transposed)
        if all(strides):
            are["columns"].append(strides == [1, layout.core[operand.is_transposed]])
            are["batch_last"] += [batch_stride == 1 and not indirect] * (operand.intent != "out")
    return next((name for name, each in are.items() if each and all(each)), "rows")
