"""Jobs that search and copy arrays on a GPU. CuPy's kernels for that need hipcc on AMD."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from manymat._backends.base import Outline
from manymat._backends.job import Instance, Job, words_of
from manymat._backends.source import include_folder

_BLOCK = 256
SEARCHING_THREADS = 256 * _BLOCK
FLAG_COUNT = SEARCHING_THREADS // 32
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
    has_offsets: bool = False  # a table of them, in bytes, takes the place of the first stride

    @classmethod
    def of(cls, array: Outline) -> Side:
        return cls(array.shape, array.strides, array.dtype)


def any_job(size: int) -> Job:
    """Its operands are a contiguous int32 array, and FLAG_COUNT flags to write."""
    instance = _instance("any", "any.hpp", f"AnyNonzero<{_BLOCK}, {SEARCHING_THREADS}>")
    return Job(instance, words_of((0, 0, 0, 0, size)), ((2, 0), (3, 1)))


def copy_job(source: Side, destination: Side) -> Job:
    """Its operands are the source, which is broadcast, the destination, and their offsets."""
    shape = destination.shape
    steps = [stride * (n > 1) for n, stride in zip(source.shape, source.strides, strict=True)]
    steps = ([0] * len(shape) + steps)[len(steps) :]
    axes = list(zip(shape, steps, destination.strides, strict=True))
    # One kernel serves all calls of up to four axes.
    axes = axes[:1] + [axis for axis in axes[1:] if axis[0] > 1]
    axes += [(1, 0, 0)] * (4 - len(axes))
    words = words_of([0] * 6 + [word for axis in axes for word in axis])
    exist = True, True, source.has_offsets, destination.has_offsets

    names = source.dtype.name, destination.dtype.name
    instance = _instance(
        f"copy_{'_'.join(names)}_{len(axes)}",
        "copy.hpp",
        f"CopyEntries<{_BLOCK}, {', '.join(_CXX_TYPES[name] for name in names)}, {len(axes)}>",
    )
    return Job(instance, words, tuple((2 + i, i) for i in range(4) if exist[i]))


def _instance(name: str, header: str, cxx_type: str) -> Instance:
    file = include_folder() / "manymat" / "arrays" / header
    return Instance(f"manymat_{name}", file, cxx_type, (1, 1, _BLOCK, 0))
