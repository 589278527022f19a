"""NumPy arrays: kernels are shared libraries, and large batches are split among threads."""

from __future__ import annotations

import ctypes
import functools
import operator
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manymat._backends.base import Array, Backend, Instance, Job, Launch, has_whole_strides
from manymat._backends.source import source_of
from manymat._backends.threads import for_each, thread_count
from manymat._dense import has_masked_entry
from manymat._errors import BackendError

__all__ = ["CpuBackend", "masked_signature", "signature", "thread_count"]

# Waking a thread costs about as much as this many matrix entries do.
_ENTRIES_PER_THREAD = 50_000
# Shares are small enough to even out among threads, and for Ctrl-C to wait for.
_ENTRIES_PER_SHARE = 500_000
_WIDEST_PACK = 16


def signature(array: Array) -> Hashable:
    return array.shape, array.strides, array.dtype, array.flags.num


def masked_signature(array: Array) -> Hashable:
    """With a masked entry it matches no plan, and the making of one refuses it."""
    return signature(array), has_masked_entry(array)


class CpuBackend(Backend):
    name = "the CPU"
    target = architecture = "cpu"
    reuses_workspace = True
    address = operator.attrgetter("ctypes.data")

    def __init__(self) -> None:
        self.empty, self.zeros = np.empty, np.zeros
        self._entries: dict[Instance, Any] = {}

    def upload(self, array: NDArray[Any]) -> Array:
        return array

    def copy(self, source: Array, destination: Array) -> None:
        np.copyto(destination, source)

    def is_aligned(self, array: Array) -> bool:
        return array.flags.aligned and has_whole_strides(array)

    def is_writeable(self, array: Array) -> bool:
        return bool(array.flags.writeable)

    def build(self, instance: Instance) -> Path:
        from manymat._backends import cxx

        return cxx.shared_library(instance.symbol, source_of(instance), cxx.OPTIMISED)

    def entry(self, instance: Instance) -> Any:
        """The instance as a function of its Args. ctypes releases the GIL while it runs."""
        if instance not in self._entries:
            path = self.build(instance)
            try:
                function = getattr(ctypes.CDLL(str(path)), instance.symbol)
            except OSError as error:
                raise BackendError(
                    f"manymat could not load a kernel ({error}). If its file system is mounted "
                    "noexec, set MANYMAT_CACHE_DIR to a folder on another."
                ) from None
            function.argtypes, function.restype = [ctypes.c_char_p], ctypes.c_int
            self._entries[instance] = function
        return self._entries[instance]

    def bind(self, job: Job) -> Launch:
        entry, count, entries = self.entry(job.instance), job.problems, job.problems * job.entries

        def run(first: int, end: int, arrays: list[Array]) -> None:
            arguments, _workspace = job.arguments(first, end, 1, arrays)
            if entry(arguments.tobytes()):
                raise MemoryError("manymat could not allocate a stack for its kernel")

        def run_in_shares(arrays: list[Array]) -> None:
            threads = min(thread_count(), entries // _ENTRIES_PER_THREAD)
            share = -(-count // max(threads, entries // _ENTRIES_PER_SHARE))
            if share > _WIDEST_PACK:
                share += -share % _WIDEST_PACK
            starts = range(0, count, share)
            for_each(lambda first: run(first, min(first + share, count), arrays), starts, threads)

        if entries < 2 * _ENTRIES_PER_THREAD:
            return functools.partial(run, 0, count)
        return run_in_shares
