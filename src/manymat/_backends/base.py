"""What the runtime asks of a back end."""

from __future__ import annotations

import contextlib
import functools
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manymat._backends.job import (
    LEDGER_BYTES,
    LEDGER_SLOT,
    WORKSPACE_ALIGNMENT,
    Instance,
    Job,
    Launch,
    Words,
)

# An array of any library. Most have no types, and each is imported only by those who use it.
Array: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]

# Some problems of a batch: an index array on the host for each batch axis, as from `np.nonzero`.
Where: TypeAlias = tuple[NDArray[np.intp], ...]

# Starts a job on these operands, which have so many problems.
Start = Callable[[list[Array], int], None]

INT32 = np.dtype(np.int32)


class Outline(NamedTuple):
    """All of an array but its address. One that is only traced has no back end or strides."""

    shape: Shape
    dtype: np.dtype[Any]
    backend: Any = None
    strides: Shape = ()  # in bytes
    is_aligned: bool = True  # kernels can address its entries where they are
    is_writeable: bool = True
    is_indirect: bool = False  # its one batch axis is a table of addresses


class Backend(ABC):
    """One library's arrays on one device, and the way to run kernels on them."""

    name: str  # for messages
    target: str  # which dispatch table it reads
    architecture: str  # and which tuning tables
    reuses_workspace: bool  # whether a launch works through its problems one at a time
    address: Callable[[Array], int]
    empty: Callable[[Shape, np.dtype[Any]], Array]
    zeros: Callable[[Shape, np.dtype[Any]], Array]

    def current(self) -> contextlib.AbstractContextManager[Any]:
        """Inside this, the array library's own functions work on this device."""
        return contextlib.nullcontext()

    def any(self, info: Array) -> bool:
        """Whether a C-contiguous int32 array has a nonzero entry. Waits for the device."""
        return bool(np.count_nonzero(info) if info.ndim else info)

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

    def allocator(self, shape: Shape, dtype: np.dtype[Any]) -> Callable[[], Array]:
        """The quickest way to many such empty arrays."""
        return functools.partial(self.empty, shape, dtype)

    def as_numpy_like(self, array: Array) -> Array:
        """A view that NumPy's functions take."""
        return array

    @abstractmethod
    def outline(self, array: Array) -> Outline: ...

    @abstractmethod
    def upload(self, array: NDArray[Any]) -> Array:
        """The array on this device, ready for any stream."""

    @abstractmethod
    def copy(self, source: Array, destination: Array) -> None: ...

    @abstractmethod
    def build(self, instance: Instance) -> Path:
        """The compiled instance's file in the cache."""

    @abstractmethod
    def bind(self, job: Job) -> Start: ...

    def filler(self, job: Job, launch: Launch) -> Callable[[list[Array]], tuple[Words, object]]:
        """A function of the operands, which gives the Args and the workspace that they point to."""
        template, workspace_bytes = job.arguments(launch, self.reuses_workspace)
        return functools.partial(self._filled, job, launch, template, workspace_bytes)

    def _filled(
        self, job: Job, launch: Launch, template: Words, workspace_bytes: int, arrays: list[Array]
    ) -> tuple[Words, object]:
        words, address = template[:], self.address
        for slot, i in job.addresses:
            words[slot] = address(arrays[i])
        for slot, i in job.numbers:
            struct.pack_into("dd", words, 8 * slot, arrays[i].real, arrays[i].imag)
        workspace = ledgers = None
        if workspace_bytes:
            workspace = self.empty(((workspace_bytes + WORKSPACE_ALIGNMENT) // 4,), INT32)
            for slot, _ in job.workspace:
                words[slot] += address(workspace) + -address(workspace) % WORKSPACE_ALIGNMENT
        if launch.crew > 1:
            ledgers = self.zeros((LEDGER_BYTES // 4 * (launch.end - launch.first),), INT32)
            words[LEDGER_SLOT] = address(ledgers)
        return words, (workspace, ledgers)


def has_whole_strides(array: Array) -> bool:
    pairs = zip(array.shape, array.strides, strict=True)
    return all(length <= 1 or stride % array.itemsize == 0 for length, stride in pairs)
