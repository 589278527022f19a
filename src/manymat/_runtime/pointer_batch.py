"""A batch whose matrices lie anywhere in memory."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from manymat._backends import SIGNATURES, Array, Backend, Outline, backend_of
from manymat._dense import can_be_masked, has_masked_entry, require_dense


class PointerBatch:
    """A batch of separate arrays, for any operand of a `manymat.lapack` routine.

    It counts as an array with one batch axis, and keeps its arrays alive. Making one copies a table
    of addresses to the device and waits for it, so make it once and use it often.

    Parameters
    ----------
    arrays : NumPy or CuPy arrays
        One problem each: at least one, and all of the same shape, strides, dtype and device.
    """

    __module__ = "manymat"

    def __init__(self, arrays: Iterable[Array]) -> None:
        self._arrays = tuple(arrays)
        if not self._arrays:
            raise ValueError("a PointerBatch needs at least one array")
        first = self._arrays[0]
        self._backend = backend = _backend_of(first, "arrays[0]")
        for number, array in enumerate(self._arrays):
            name = f"arrays[{number}]"
            if (other := _backend_of(array, name)) is not backend:
                raise ValueError(f"{name} is on {other.name}, but arrays[0] is on {backend.name}")
            for trait in (_dtype, _shape, _strides):
                if trait(array) != trait(first):
                    raise ValueError(f"{name} has {trait(array)}, but arrays[0] has {trait(first)}")
            if not backend.outline(array).is_aligned:
                raise ValueError(f"{name} is not aligned for {array.dtype}; pass a copy")
        self.dtype = first.dtype
        self.shape = (len(self._arrays), *first.shape)
        self._strides = first.strides
        self._is_writeable = all(backend.outline(array).is_writeable for array in self._arrays)
        # Entries can be masked later, so each call looks at these again.
        self._maskable = [array for array in self._arrays if can_be_masked(type(array))]
        self._addresses = np.array([backend.address(array) for array in self._arrays], np.int64)
        self._table = backend.upload(self._addresses)

    def _outline(self, name: str) -> Outline:
        require_dense(self._maskable, name)
        strides = (self.dtype.itemsize, *self._strides)  # a table's entries count as elements
        return Outline(
            self.shape, self.dtype, self._backend, strides, True, self._is_writeable, True
        )

    def _signature(self) -> Hashable:
        is_masked = any(map(has_masked_entry, self._maskable))
        return self.shape, self._strides, self.dtype, self._backend, self._is_writeable, is_masked

    def __len__(self) -> int:
        return len(self._arrays)

    def __getitem__(self, index: int) -> Array:
        return self._arrays[index]

    def __iter__(self) -> Iterator[Array]:
        return iter(self._arrays)

    def __reduce__(self) -> tuple[type[PointerBatch], tuple[tuple[Array, ...]]]:
        return PointerBatch, (self._arrays,)  # a copy's arrays have other addresses

    def __repr__(self) -> str:
        return f"<PointerBatch {self.shape} of {self.dtype} on {self._backend.name}>"


def _backend_of(array: Array, name: str) -> Backend:
    backend = backend_of(array, name)
    if type(array) not in SIGNATURES:  # a tensor
        raise TypeError(f"{name} must be a NumPy or CuPy array, not {type(array).__name__}")
    return backend


def _dtype(array: Array) -> str:
    return f"dtype {array.dtype}"


def _shape(array: Array) -> str:
    return f"shape {array.shape}"


def _strides(array: Array) -> str:
    """Those that matter: an axis of one entry may have any."""
    pairs = zip(array.shape, array.strides, strict=True)
    return f"strides {tuple(stride if length > 1 else 0 for length, stride in pairs)}"
