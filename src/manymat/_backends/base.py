"""What the runtime asks of a back end."""

from __future__ import annotations

import array
import contextlib
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# A NumPy or CuPy array. CuPy has no types, and is imported only by those who use it.
Array: TypeAlias = Any

Words: TypeAlias = "array.array[int]"
words_of: Callable[[Iterable[int]], Words] = functools.partial(array.array, "q")

# Some problems of a batch: an index array on the host for each batch axis, as from `np.nonzero`.
Where: TypeAlias = tuple[NDArray[np.intp], ...]

# Starts a job on these operands.
Launch = Callable[[list[Array]], None]
# For the problems from first to end, with crews of this size: the kernel's Args, and the workspace
# that they point to.
Arguments = Callable[[int, int, int, list[Array]], tuple[Words, object]]


class Instance(NamedTuple):
    """A kernel with its dtype, DIMs and knobs filled in."""

    symbol: str
    file: Path
    cxx_type: str
    knobs: tuple[int, ...]
    is_small: bool = False  # its matrices are meant to fit in registers


class Job(NamedTuple):
    instance: Instance
    problems: int
    entries: int  # in a problem's largest operand
    arguments: Arguments
    at_once: int  # the most problems that may have workspace at the same time
    largest_crew: int  # the most blocks that one problem can keep busy


class Backend(ABC):
    name: str  # for messages
    target: str  # which dispatch table it reads
    architecture: str  # and which tuning tables
    reuses_workspace: bool  # whether a launch works through its problems one at a time
    address: Callable[[Array], int]
    empty: Callable[[tuple[int, ...], np.dtype[Any]], Array]
    zeros: Callable[[tuple[int, ...], np.dtype[Any]], Array]

    def current(self) -> contextlib.AbstractContextManager[Any]:
        """Inside this, the array library's own functions work on this device."""
        return contextlib.nullcontext()

    def any(self, info: Array) -> bool:
        """Whether a C-contiguous int32 array has a nonzero entry. Waits for the device."""
        return bool(np.count_nonzero(info))

    def download(self, array: Array) -> NDArray[Any]:
        """A C-contiguous array on the host, where it may be no copy. Waits for the device."""
        return np.asarray(array)

    def take(self, array: Array, own_axes: int, where: Where, dtype: np.dtype[Any]) -> Array:
        """These problems, in a new contiguous array with one batch axis."""
        with np.errstate(all="ignore"):  # a cast may overflow, as it does in silence on a GPU
            return np.array(array[where or np.newaxis], dtype, order="C")

    def put(self, array: Array, own_axes: int, where: Where, values: Array) -> None:
        """The reverse of `take`."""
        with np.errstate(all="ignore"):
            array[where or np.newaxis] = values

    @abstractmethod
    def upload(self, array: NDArray[Any]) -> Array:
        """The array on this device, ready for any stream."""

    @abstractmethod
    def copy(self, source: Array, destination: Array) -> None: ...

    @abstractmethod
    def is_aligned(self, array: Array) -> bool:
        """Whether kernels can address its entries where they are."""

    @abstractmethod
    def is_writeable(self, array: Array) -> bool: ...

    @abstractmethod
    def build(self, instance: Instance) -> Path:
        """The compiled instance's file in the cache."""

    @abstractmethod
    def bind(self, job: Job) -> Launch: ...


def has_whole_strides(array: Array) -> bool:
    pairs = zip(array.shape, array.strides, strict=True)
    return all(length <= 1 or stride % array.itemsize == 0 for length, stride in pairs)
