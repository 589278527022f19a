"""Whether operands share memory. Only addresses are used, so it works for any device."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manymat._backends import Shape
from manymat._runtime.layout import Layout

Addresses = NDArray[np.int64]

# An exact answer can take exponential time, for strides that only as_strided makes.
_MOST_WORK = 10**6


class Footprint:
    """The bytes that an operand covers, from its address or, if it is indirect, from each one."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._shape: Shape = layout.core if layout.indirect else layout.batch + layout.core
        self._strides: Shape = (
            *(() if layout.indirect else layout.batch_strides),
            *layout.core_strides,
        )
        reaches = [(n - 1) * s for n, s in zip(self._shape, self._strides, strict=True)]
        self.is_empty = 0 in layout.batch + layout.core
        self.start = sum(reach for reach in reaches if reach < 0)
        self.end = sum(reach for reach in reaches if reach > 0) + layout.itemsize

    def repeats_entries(self) -> bool:
        """Whether the strides bring two entries to the same bytes."""
        covered = self.layout.itemsize
        for stride, length in sorted(zip(map(abs, self._strides), self._shape, strict=True)):
            if length > 1 and stride < covered and not self.is_empty:
                return stride == 0 or self.members_overlap(np.zeros(1, np.int64), surely_near=True)
            covered += (length - 1) * stride
        return False

    def members_overlap(self, addresses: Addresses, surely_near: bool = False) -> bool:
        if self.is_empty:
            return False
        if not surely_near and (np.diff(np.sort(addresses)) >= self.end - self.start).all():
            return False
        return bool((np.diff(self._entries(addresses)) < self.layout.itemsize).any())

    def meets(self, address: int | Addresses, other: Footprint, at: int | Addresses) -> bool:
        if self.is_empty or other.is_empty:
            return False
        if isinstance(address, int) and isinstance(at, int):
            if address + self.end <= at + other.start or at + other.end <= address + self.start:
                return False
            try:
                mine, theirs = self._phantom(address), other._phantom(at)
                return bool(np.shares_memory(mine, theirs, _MOST_WORK))  # type: ignore[arg-type]
            except np.exceptions.TooHardError:
                return True
        mine, theirs = np.sort(np.atleast_1d(address)), np.sort(np.atleast_1d(at))
        return _intervals_meet(
            mine + self.start, self.end - self.start, theirs + other.start, other.end - other.start
        ) and _intervals_meet(
            self._entries(mine), self.layout.itemsize, other._entries(theirs), other.layout.itemsize
        )

    def _entries(self, addresses: Addresses) -> Addresses:
        for length, stride in zip(self._shape, self._strides, strict=True):
            addresses = addresses.reshape(-1, 1) + stride * np.arange(length if stride else 1)
        return np.sort(addresses, axis=None)

    def _phantom(self, address: int) -> NDArray[Any]:
        """An array at these addresses, which must never be read."""
        interface = {
            "version": 3,
            "data": (address, True),
            "shape": self._shape,
            "strides": self._strides,
            "typestr": f"|V{self.layout.itemsize}",
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface))


def _intervals_meet(starts: Addresses, length: int, others: Addresses, other_length: int) -> bool:
    """Both lists of starts are sorted."""
    first_reaching = np.searchsorted(others, starts - other_length, side="right")
    return bool((np.searchsorted(others, starts + length) > first_reaching).any())
