"""What a checked call does about the problems that its kernel has marked."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manymat._backends import backend_of
from manymat._errors import LinAlgError, warn
from manymat._ops.arrays import MARKED, Arrays
from manymat._ops.op import Op
from manymat._runtime import Array
from manymat._runtime.routine import Options

_MOST_ENTRIES_AT_ONCE = 2**24


def again_in_double(
    xp: Arrays, op: Op, inputs: Sequence[Array], options: Options, results: Sequence[Array]
) -> bool:
    """Mends the results, whose last is `info`. Returns whether any problem has still failed.

    One random float32 matrix in some millions is singular to working precision. NumPy, which
    computes in double, raises nothing there.
    """
    info = results[-1]
    backend, batch = backend_of(info, "info"), tuple(info.shape)

    def widened(x: Array, own_axes: int, where: tuple[Any, ...]) -> Array:
        if isinstance(x, numbers.Complex):
            return x
        x = xp.distinct(x, own_axes)
        own_batch = x.shape[: x.ndim - own_axes]
        wide = np.promote_types(backend.outline(x).dtype, np.float64)
        if math.prod(own_batch) == 1:  # all share it
            return backend.take(x[(0,) * len(own_batch)], own_axes, (), wide)
        pairs = zip(where[len(where) - len(own_batch) :], own_batch, strict=True)
        return backend.take(x, own_axes, tuple(index * (n > 1) for index, n in pairs), wide)

    marked = np.flatnonzero(backend.download(info))
    sizes = [math.prod(x.shape[-2:]) for x in (*inputs, *results) if hasattr(x, "shape")]
    step = max(1, _MOST_ENTRIES_AT_ONCE // max(1, *sizes))
    for first in range(0, len(marked), step):
        some = marked[first : first + step]
        where = np.unravel_index(some, batch) if batch else ()
        wide = [widened(x, len(o.axes), where) for o, x in zip(op.inputs, inputs, strict=True)]
        for old, new in zip(results, xp.bind(op, wide, options, MARKED), strict=True):
            backend.put(old, old.ndim - len(batch), where, new)
    return backend.any(info)


def report(op: Op, info: Array) -> None:
    if op.fault is None:
        return
    codes = backend_of(info, "info").download(info)
    if (codes < 0).any():  # LAPACK's code for a wrong argument, which it counts from 1
        name = op.inputs[-1 - int(codes.min())].name
        raise ValueError(_described(codes < 0, f"{name} is out of range"))
    if op.warns:
        warn(_described(codes, op.fault), RuntimeWarning)
    else:
        raise LinAlgError(_described(codes, op.fault), info)


def _described(codes: NDArray[Any], fault: str) -> str:
    if codes.ndim == 0:
        return fault
    failed = np.argwhere(codes)
    first = tuple(map(int, failed[0]))
    where = f"the first at batch index {first[0] if len(first) == 1 else first}"
    return f"{fault} in {len(failed)} of {codes.size} problems, {where}"
