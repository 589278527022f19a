"""A GPU kernel of fixed order, for problems that each have their own: see WithMixedOrders."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from manymat._backends import Backend, Outline
from manymat._backends.job import Job
from manymat._runtime import tuning
from manymat._runtime.arguments import job_for
from manymat._runtime.description import Description, Row, Sizes
from manymat._runtime.layout import Problem


def mixed_job(
    routine: Description,
    backend: Backend,
    dtype: np.dtype[Any],
    options: Sequence[str],
    order: int,
    ones: Collection[str],
) -> Job | None:
    """For orders up to this one, if there is such a kernel. The dims in `ones` are always 1.

    Its operands are the routine's, flat, and then a table of (first entry, order) for each.
    """
    sizes = {dim: 1 if dim in ones else order for dim in routine.dims}
    if not (row := _row_of_fixed_sizes(routine, backend, dtype, sizes)):
        return None
    examples = [np.empty(o.shape(sizes), o.dtype(dtype)) for o in routine.operands]
    outlines = [Outline(x.shape, x.dtype, backend, x.strides) for x in examples]
    job = job_for(Problem(routine, outlines, options), dict.fromkeys(range(len(outlines))), row)
    padding = f"WithMixedOrders<{order}, {{}}>"
    instance = routine.instance("gpu", row, dtype.name, sizes, padding=padding)
    instance = instance._replace(symbol=f"{instance.symbol}_mixed")
    tables = [(slot + 1, len(outlines) + i) for slot, i in job.addresses]
    return job._replace(instance=instance, addresses=(*job.addresses, *tables))


def _row_of_fixed_sizes(
    routine: Description, backend: Backend, dtype: np.dtype[Any], sizes: Sizes
) -> Row | None:
    """The tables' row, with its function in a kernel that has every size compiled in."""
    row = routine.choose("gpu", dtype.name, sizes, tuning.rows_for(routine, backend.architecture))
    for name, kernel in routine.kernels.items():
        fixed = {dim for dim, (first, last) in kernel.dims.items() if first <= sizes[dim] <= last}
        fixed |= {dim for dim, other in kernel.ties.items() if sizes[dim] == sizes[other]}
        fixed |= {dim for dim, size in kernel.special.items() if sizes[dim] == size}
        if kernel.function[0] == routine.kernels[row.kernel].function[0] and fixed == {*sizes}:
            return row._replace(kernel=name)
    return None
