"""NumPy arrays: kernels are shared libraries, and large batches are split among threads."""

from __future__ import annotations

import ctypes
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manymat._backends.base import Array, Backend, Outline, Start, has_whole_strides
from manymat._backends.job import WIDEST_PACK, Instance, Job, Launch
from manymat._backends.source import source_of
from manymat._backends.threads import for_each, thread_count
from manymat._dense import has_masked_entry
from manymat._errors import BackendError

# Waking a thread costs about as much as this many matrix entries do.
_ENTRIES_PER_THREAD = 50_000
# Shares are small enough to even out among threads, and for Ctrl-C to wait for.
_ENTRIES_PER_SHARE = 500_000
_read_word = ctypes.c_int64.from_address


def signature(array: Array) -> tuple[Hashable, ...]:
    return array.shape, array.strides, array.dtype, array.flags.num


def masked_signature(array: Array) -> Hashable:
    """With a masked entry it matches no plan, and the making of one refuses it."""
    return array.shape, signature(array)[1:], has_masked_entry(array)


def _address(array: Array) -> int:
    """Reads the first member of NumPy's struct. Its own `ctypes.data` takes five times as long."""
    address: int = _read_word(id(array) + object.__basicsize__).value
    return address


def threads_for(job: Job, count: int) -> int:
    return max(1, min(thread_count(), count, count * job.entries // _ENTRIES_PER_THREAD))


def shares(count: int, parts: int) -> list[Launch]:
    """That many or fewer, of whole SIMD packs."""
    share = -(-count // parts)
    if share > WIDEST_PACK:
        share += -share % WIDEST_PACK
    return [Launch(first, min(first + share, count)) for first in range(0, count, share)]


class CpuBackend(Backend):
    name = "the CPU"
    target = architecture = "cpu"
    reuses_workspace = True

    def __init__(self) -> None:
        self.empty, self.zeros, self.address = np.empty, np.zeros, _address
        self._entries: dict[Instance, Any] = {}

    def upload(self, array: NDArray[Any]) -> Array:
        return array

    def copy(self, source: Array, destination: Array) -> None:
        np.copyto(destination, source)

    def outline(self, array: Array) -> Outline:
        is_aligned = array.flags.aligned and has_whole_strides(array)
        return Outline(
            array.shape, array.dtype, self, array.strides, is_aligned, array.flags.writeable
        )

    def build(self, instance: Instance) -> Path:
        from manymat._backends import cxx

        return cxx.shared_library(instance.symbol, source_of(instance), cxx.OPTIMISED)

    def entry(self, instance: Instance) -> Any:
        """The instance as a function of its Args. ctypes releases the GIL while it runs."""
        if (function := self._entries.get(instance)) is None:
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
        return function

    def bind(self, job: Job) -> Start:
        entry, fill = self.entry(job.instance), self.filler(job, Launch(0, 0))
        least_shared = -(-2 * _ENTRIES_PER_THREAD // max(job.entries, 1))

        def run(arrays: list[Array], first: int, end: int) -> None:
            words, _workspace = fill(arrays)
            words[0], words[1] = first, end
            if entry(words.tobytes()):
                raise MemoryError("manymat could not allocate a stack for its kernel")

        def start(arrays: list[Array], count: int) -> None:
            if count < least_shared:
                return run(arrays, 0, count)
            threads = threads_for(job, count)
            each = shares(count, max(threads, count * job.entries // _ENTRIES_PER_SHARE))
            for_each(lambda n: run(arrays, each[n].first, each[n].end), range(len(each)), threads)

        return start
