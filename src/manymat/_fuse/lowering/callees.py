"""Which of an op's kernels a fused kernel calls. Its routine's own tables say."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from manymat._backends import Outline
from manymat._fuse.graph import build
from manymat._fuse.graph.evaluate import dtype_name
from manymat._fuse.graph.nodes import Call, Element, Shape
from manymat._ops.op import Op
from manymat._runtime import Operand, Row
from manymat._runtime.shapes import Shapes

# A GPU thread can hold several matrices of so many 32-bit words.
WORDS_PER_THREAD = 72
_MOST_WORDS_ALONE = 256


class TooLargeError(Exception):
    """The program can't be one kernel. The message says why."""


def words_in(shape: Shape, element: Element, is_single: bool) -> int:
    return math.prod(shape) * (2 if element == "complex" else 1) * (1 if is_single else 2)


class Passed(NamedTuple):
    """An operand or workspace, with None for each extent that the kernel takes at run time."""

    operand: Operand
    shape: Shape
    element: Element
    fixed: tuple[int | None, int | None]


class Callee(NamedTuple):
    function: str
    bounds: list[int]  # its template arguments
    operands: list[Passed]
    workspace: list[Passed]
    knobs: tuple[int, ...]
    has_crew: bool

    @property
    def team(self) -> tuple[int, int]:
        return (self.knobs[0], self.knobs[1]) if len(self.knobs) > 1 else (1, 1)

    @property
    def threads(self) -> int:
        return math.prod(self.team)


def callees_of(call: Call, is_single: bool, threads: int = 1) -> dict[str, Callee]:
    """By target. A team's kernel may be given so many threads, though its own row has fewer."""
    op, routine = call.op, call.op.routine
    if not routine.header or any(o.transposed_if for o in routine.operands):
        raise TooLargeError(f"{op.name} is not in manymat's device library")
    is_complex = any(x.element == "complex" for x in call.args)
    dtype = dtype_name("complex" if is_complex else "real", is_single)
    outlines = [
        Outline(build.own_shape(o, x), o.dtype(np.dtype(dtype)))
        for o, x in zip(op.inputs, call.args, strict=True)
    ]
    sizes = Shapes(routine, op.operands(outlines), call.options).sizes
    forms = [(x.shape, x.element) for x in call.args] + [*call.forms]
    words = max(words_in(*form, is_single) for form in forms)

    def callee(row: Row) -> Callee:
        kernel = routine.kernels[row.kernel]
        is_alone = row.knobs[:2] == (1, 1)  # and so has its operands in registers
        fixed = {*kernel.dims, *kernel.ties, *(sizes if is_alone else ())}
        fixed |= {dim for dim, size in kernel.special.items() if sizes[dim] == size}

        def passed(operand: Operand) -> Passed:
            shape = build.matrix_shape(operand.shape(sizes))
            known = [{*axis} & sizes.keys() <= fixed for axis in operand.axes] + [True, True]
            elements: dict[str, Element] = {"int32": "index", "real": "real", "complex": "complex"}
            element = elements.get(operand.element, "complex" if is_complex else "real")
            extents = shape[0] if known[0] else None, shape[1] if known[1] else None
            return Passed(operand, shape, element, extents)

        function, *dims = kernel.function
        own = [o for o in routine.workspace if o.name in kernel.workspace]
        workspace = sorted(own, key=lambda o: kernel.workspace.index(o.name))
        operands = list(map(passed, routine.operands)), list(map(passed, workspace))
        return Callee(function, [sizes[dim] for dim in dims], *operands, row.knobs, kernel.crew)

    rows = list(routine.matching("gpu", dtype, sizes, (), "rows"))
    alone = [row for row in rows if row.knobs[:2] == (1, 1) and words <= WORDS_PER_THREAD]
    row = [*alone, *rows][0]
    if row.knobs[:2] != (1, 1) and threads > 32 * row.knobs[1]:
        row = _with_more_groups(op, row)
    on_gpu = callee(row)
    if on_gpu.has_crew or on_gpu.workspace or (on_gpu.threads == 1 and words > _MOST_WORDS_ALONE):
        listed = " x ".join(map(str, sizes.values()))
        raise TooLargeError(f"{op.name} of {listed} needs a kernel of its own")
    return {"gpu": on_gpu, "cpu": callee(routine.choose("cpu", dtype, sizes))}


def _with_more_groups(op: Op, row: Row) -> Row:
    """With a kernel that some row gives several groups: its own, or else one for any size."""
    routine = op.routine
    grouped = {other.kernel for other in routine.dispatch["gpu"] if other.knobs[1] > 1}
    general = (name for name, kernel in routine.kernels.items() if kernel.up_to and not kernel.dims)
    for name in (row.kernel, *general):
        if name in grouped:
            return row._replace(kernel=name)
    raise TooLargeError(f"{op.name} has no kernel for so large a team")
