"""Chooses a call's kernel, and fills in its C++ Args struct, whose members are all 64-bit words."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from manymat._backends import Shape
from manymat._backends.job import WIDEST_PACK, Job, words_of
from manymat._runtime import tuning
from manymat._runtime.description import Operand, Row
from manymat._runtime.layout import Layout, Problem

_LINE_BYTES, _SHORT_ROW_BYTES = 128, 512  # see workspace_row() in runtime/v1/instance.hpp


def job_for(problem: Problem, passed: Mapping[int, Layout | None], row: Row | None = None) -> Job:
    """`passed` has the operands that get an address, by position; None means C order.

    Unless a `row` is given, the tables choose one.
    """
    routine, backend, sizes = problem.routine, problem.backend, problem.sizes
    operands, layouts = routine.operands + routine.workspace, {}
    stored = {operand: _as_stored(operand, problem) for operand in operands}
    for i, (operand, (core, dtype)) in enumerate(stored.items()):
        batch = () if operand.intent == "work" and backend.reuses_workspace else problem.batch
        layouts[operand] = passed.get(i) or Layout.contiguous(batch, core, dtype.itemsize)
    if row is None:
        tuned = tuning.rows_for(problem.declared, backend.architecture)
        order = _order_of_inputs({o: layouts[o] for o in routine.operands if o.intent != "out"})
        row = routine.choose(backend.target, problem.dtype.name, sizes, tuned, order)
    kernel = routine.kernels[row.kernel]

    # The range, the crews, the dims, the options, and then each operand.
    has_crews = any(kernel.crew for kernel in routine.kernels.values())
    words = words_of([0] * (4 if has_crews else 2))
    words.extend([sizes[dim] for dim in routine.dims] or [0])
    words.extend(map(ord, problem.options.values()))
    addresses, numbers, workspace = [], [], []
    at_once = WIDEST_PACK if backend.target == "cpu" and row.knobs[0] else 1
    for i, (operand, (core, dtype)) in enumerate(stored.items()):
        if operand.name in kernel.workspace:
            workspace.append((len(words), at_once * math.prod(core) * dtype.itemsize))
        elif i in passed:
            addresses.append((len(words), i))
        words.extend((0, *layouts[operand].words(operand.is_transposed)))
        if operand.may_be_number:
            numbers += [] if i in passed else [(len(words), i)]
            words.extend((0, 0))

    order = _order({operand: layouts[operand] for operand in routine.operands})
    instance = routine.instance(backend.target, row, problem.dtype.name, sizes, order)
    entries = max(math.prod(operand.shape(sizes)) for operand in routine.operands)
    return Job(instance, words, (*addresses,), (*numbers,), (*workspace,), entries, kernel.crew)


def _as_stored(operand: Operand, problem: Problem) -> tuple[Shape, np.dtype[Any]]:
    """One problem's shape and dtype. A workspace's long rows fill whole cache lines."""
    core, dtype = operand.shape(problem.sizes), operand.dtype(problem.dtype)
    if operand.intent != "work" or len(core) != 2 or core[1] * dtype.itemsize <= _SHORT_ROW_BYTES:
        return core, dtype
    line = _LINE_BYTES // dtype.itemsize
    if problem.backend.target == "gpu":
        return (core[0], core[1] + -core[1] % line), dtype
    # An odd number of a CPU's lines spreads a column over the cache. A user's own rows stay dense.
    padding = (line // 2 - core[1]) % line if problem.routine.header else 0
    return (core[0], core[1] + padding), dtype


def _order_of_inputs(layouts: Mapping[Operand, Layout]) -> str:
    """As `_order`; but without a matrix, the vectors that are not broadcast decide."""
    words = [layout.words(operand.is_transposed) for operand, layout in layouts.items()]
    if any(all(strides) for _, _, *strides in words):
        return _order(layouts)
    steps = {0 if indirect else step for indirect, step, *strides in words if step and any(strides)}
    return "batch_last" if steps == {1} else "rows"


def _order(layouts: Mapping[Operand, Layout]) -> str:
    """How the matrices among these operands all lie in memory, or else "rows"."""
    are: dict[str, list[bool]] = {"columns": [], "batch_last": []}
    for operand, layout in layouts.items():
        indirect, batch_stride, *strides = layout.words(operand.is_transposed)
        if all(strides):
            are["columns"].append(strides == [1, layout.core[operand.is_transposed]])
            are["batch_last"] += [batch_stride == 1 and not indirect] * (operand.intent != "out")
    return next((name for name, each in are.items() if each and all(each)), "rows")
