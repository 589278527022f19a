"""Checked calls in single precision, which must not fail where NumPy's double would not.

One random float32 matrix in some millions is singular to working precision. Such problems are
solved again in double precision, and fail only if they do there too.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from manymat._backends import Array, backend_of
from manymat._promotion import distinct

_MOST_ENTRIES_AT_ONCE = 2**24


def is_single(array: Array) -> bool:
    return array.dtype.char in "fF"


def double_of(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.promote_types(dtype, np.float64)


def again_in_double(
    binding: Callable[..., Any], inputs: Sequence[Array], results: Sequence[Array], **options: str
) -> bool:
    """Mends the results, whose last is `info`. Returns whether any problem has still failed."""
    info = results[-1]
    backend = backend_of(info, "info")
    if not backend.any(info):
        return False
    if not is_single(inputs[0]):
        return True
    wide = double_of(inputs[0].dtype)

    def widened(array: Array, where: tuple[Any, ...]) -> Array:
        own_axes = min(array.ndim, 2)
        core = array.shape[-own_axes:]
        if (shared := distinct(array, own_axes)).size == math.prod(core):
            return backend.take(shared[(0,) * (array.ndim - own_axes)], own_axes, (), wide)[0]
        return backend.take(np.broadcast_to(array, info.shape + core), own_axes, where, wide)

    marked = np.flatnonzero(backend.download(info))
    step = max(1, _MOST_ENTRIES_AT_ONCE // max(math.prod(x.shape[-2:]) for x in inputs))
    for first in range(0, len(marked), step):
        some = marked[first : first + step]
        where = np.unravel_index(some, info.shape) if info.ndim else ()
        better = binding(*(widened(array, where) for array in inputs), **options)
        for old, new in zip(results, better, strict=True):
            core = old.shape[info.ndim :]
            backend.put(old, len(core), where, np.broadcast_to(new, (len(some), *core)))
    return backend.any(info)
