"""Runs problems of mixed orders on a GPU where they lie, with one launch for each class."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from manymat._arrays.interpreter import Interpreter
from manymat._backends import Backend, backend_of
from manymat._backends.base import Start
from manymat._errors import SharedMemoryError
from manymat._linalg.ragged_layout import Layout
from manymat._ops.arrays import RETRIED, Mode
from manymat._runtime import Array
from manymat._runtime.mixed import mixed_job
from manymat._runtime.routine import Options


class _Launches(NamedTuple):
    lengths: list[int]  # of the flat operands
    classes: list[tuple[Start, list[Array], int]]  # with their tables, and their counts


def padded_on_chip(
    xp: Interpreter, layout: Layout, flat: list[Array], options: Options, mode: Mode
) -> list[Array] | None:
    """The flat results; or None, for a call that needs padded copies."""
    if not xp.runs_at_once(flat) or (backend := backend_of(flat[0], "")).target != "gpu":
        return None
    op, outlines = layout.op, [backend_of(x, "").outline(x) for x in flat]
    if any(x.backend is not backend or x.strides != (x.dtype.itemsize,) for x in outlines):
        return None
    dtype = outlines[0].dtype
    launches = _launches(layout, backend, dtype, tuple(op.routine.letters(options).values()))
    if not launches or [x.shape[0] for x in outlines] != launches.lengths[: len(flat)]:
        return None
    lengths = zip(op.outputs, launches.lengths[len(flat) :], strict=True)
    results = [backend.empty((length,), operand.dtype(dtype)) for operand, length in lengths]
    for start, tables, count in launches.classes:
        start([*flat, *results, *tables], count)
    is_retried = mode >= RETRIED and op.tries_again and xp.is_single[flat[0].dtype]
    return None if is_retried and backend.any(results[-1]) else results


@functools.lru_cache(maxsize=2)
def _launches(
    layout: Layout, backend: Backend, dtype: np.dtype[Any], options: Options
) -> _Launches | None:
    routine, orders = layout.op.routine, layout.orders
    ones = {dim for dim, x in layout.sizes.items() if (x == 1).all() and (x != orders).any()}
    are_square = all(dim in ones or (x == orders).all() for dim, x in layout.sizes.items())
    if not (are_square and orders.any() and layout.op.is_in_order):
        return None
    jobs = [mixed_job(routine, backend, dtype, options, n, ones) for _, n in layout.classes]
    try:
        starts = [backend.bind(job) for job in jobs if job] if all(jobs) else []
    except SharedMemoryError:
        return None
    if not starts:
        return None

    entries = [layout.shapes(operand).prod(1) for operand in routine.operands]
    places = [np.column_stack([np.cumsum(x) - x, orders]) for x in entries]
    classes = [
        (start, [backend.upload(x[members]) for x in places], len(members))
        for start, (members, _) in zip(starts, layout.classes, strict=True)
    ]
    return _Launches([int(x.sum()) for x in entries], classes)
