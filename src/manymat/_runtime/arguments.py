"""Fills in a routine's C++ Args struct, whose members are all 64-bit words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from manymat._backends.base import Arguments, Array, Words, words_of
from manymat._runtime.description import Description, Kernel
from manymat._runtime.layout import Layout, Problem


def arguments_for(
    routine: Description,
    kernel: Kernel,
    problem: Problem,
    letters: Sequence[int],
    passed: Mapping[int, Layout | None],
) -> Arguments:
    """`passed` has the operands that get an address, by position; None means C order."""
    backend, sizes, address = problem.backend, problem.sizes, problem.backend.address
    workspace_batch = () if backend.reuses_workspace else problem.batch

    # The range, the dims, the options, and then a Batch for each operand.
    template = words_of([0, 0, *([sizes[dim] for dim in routine.dims] or [0]), *letters])
    operand_slots, workspace_slots = [], []
    for i, operand in enumerate(routine.operands + routine.workspace):
        batch = workspace_batch if operand.intent == "work" else problem.batch
        core, dtype = operand.shape(sizes), operand.dtype(problem.dtype)
        if operand.name in kernel.workspace:
            workspace_slots.append((len(template), batch + core, dtype))
        elif i in passed:
            operand_slots.append((len(template), i))
        layout = passed.get(i) or Layout.contiguous(batch, core, dtype.itemsize)
        template.extend((0, *layout.words()))

    def arguments(first: int, end: int, arrays: list[Array]) -> tuple[Words, object]:
        words, workspace = template[:], []
        words[0], words[1] = first, end
        for slot, i in operand_slots:
            words[slot] = address(arrays[i])
        for slot, shape, dtype in workspace_slots:
            workspace.append(backend.empty(shape, dtype))
            words[slot] = address(workspace[-1])
        return words, workspace

    return arguments
