"""Jobs that search and copy arrays on a GPU. CuPy's kernels for that need hipcc on AMD."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from manymat._backends.base import Array, Instance, Job, Words, words_of
from manymat._backends.source import include_folder

_BLOCK = 256
_SEARCHING_THREADS = 256 * _BLOCK
FLAG_COUNT = _SEARCHING_THREADS // 32
_CXX_TYPES = {
    "int32": "int",
    "float32": "float",
    "float64": "double",
    "complex64": "Complex<float>",
    "complex128": "Complex<double>",
}


class Side(NamedTuple):
    """How a copy's source or destination lies in memory."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, array: Array) -> Side:
        return cls(array.shape, array.strides, array.dtype)


def any_job() -> Job:
    """Its operands are a contiguous int32 array, and FLAG_COUNT flags to write."""

    def arguments(first: int, end: int, crew: int, arrays: list[Array]) -> tuple[Words, object]:
        entries, flags = arrays
        return words_of((entries.data.ptr, flags.data.ptr, entries.size)), None

    instance = _instance("any", "any.hpp", f"AnyNonzero<{_BLOCK}, {_SEARCHING_THREADS}>")
    return Job(instance, _SEARCHING_THREADS, 1, arguments, _SEARCHING_THREADS, 1)


def copy_job(source: Side, destination: Side) -> Job:
    """Its operands are the source, which is broadcast, the destination, and for each of them None
    or a table of byte offsets that takes the place of its first stride."""
    shape = destination.shape
    steps = [stride * (n > 1) for n, stride in zip(source.shape, source.strides, strict=True)]
    steps = ([0] * len(shape) + steps)[len(steps) :]
    axes = list(zip(shape, steps, destination.strides, strict=True))
    # One kernel serves all calls of up to four axes.
    axes = axes[:1] + [axis for axis in axes[1:] if axis[0] > 1]
    axes += [(1, 0, 0)] * (4 - len(axes))
    layout = words_of(word for axis in axes for word in axis)

    def arguments(first: int, end: int, crew: int, arrays: list[Array]) -> tuple[Words, object]:
        addresses = (0 if array is None else array.data.ptr for array in arrays)
        return words_of((first, end, *addresses)) + layout, None

    names = source.dtype.name, destination.dtype.name
    instance = _instance(
        f"copy_{'_'.join(names)}_{len(axes)}",
        "copy.hpp",
        f"CopyEntries<{_BLOCK}, {', '.join(_CXX_TYPES[name] for name in names)}, {len(axes)}>",
    )
    return Job(instance, math.prod(shape), 1, arguments, math.prod(shape), 1)


def _instance(name: str, header: str, cxx_type: str) -> Instance:
    file = include_folder() / "manymat" / "arrays" / header
    return Instance(f"manymat_{name}", file, cxx_type, (1, 1, _BLOCK, 0))
