"""Operands laid out at random, with guard bytes in every gap and on both sides."""

import math
import mmap

import numpy as np

import manymat

# NaN in any floating type, and a pivot out of range: a kernel that uses a guard spoils its result.
GUARD = 0xFF
BAND = 64
_MAP_NORESERVE = 0x4000


class Placed:
    """`values` somewhere on the device. `passed` is what to call a routine with."""

    def __init__(self, device, rng, values, batch_axes, is_written):
        self._device, self._dtype, self._shape = device, values.dtype, values.shape
        self._is_written = is_written
        repeats = [
            axis < batch_axes and not is_written and _is_constant(values, axis)
            for axis in range(values.ndim)
        ]
        values = values[(*(slice(1 if repeat else None) for repeat in repeats), ...)]
        self._choose(rng, values.shape, batch_axes)

        self._before = np.full(self._end + self._band, GUARD, np.uint8)
        self._view(self._before)[...] = values
        self._store = device.put(self._before)
        view = self._view(self._store)
        self.passed = device.xp.broadcast_to(view, self._shape) if any(repeats) else view
        can_point = batch_axes == 1 and values.ndim > 1 and self._start % values.itemsize == 0
        if can_point and rng.random() < 0.2:
            self.passed = manymat.PointerBatch(self.passed)
        self.description = f"{type(self.passed).__name__} at byte {self._start}, {view.strides}"

    def read(self):
        """The values now. Nothing else may have changed; nor may they, if they are an input."""
        store = self._device.get(self._store).copy()
        values = np.broadcast_to(self._view(store), self._shape).copy()
        if self._is_written:
            self._view(store)[...] = self._view(self._before)
        assert store.tobytes() == self._before.tobytes(), "a stray write"
        return values

    def _choose(self, rng, shape, batch_axes):
        batch, own = list(range(batch_axes)), list(range(batch_axes, len(shape)))
        orders = [batch + own, batch + own[::-1], own + batch, rng.permutation(len(shape))]
        self._order = orders[rng.integers(len(orders))]
        # Half are dense, as those take the kernels' fast paths.
        is_dense = rng.random() < 0.5
        steps = [1 if is_dense else rng.choice([1, 1, -1, 2]) for _ in shape]
        self._padded = [
            abs(step) * length + (0 if is_dense else rng.choice([0, 1, 3]))
            for step, length in zip(steps, shape, strict=True)
        ]
        self._steps = tuple(slice(None, None, int(step)) for step in steps)
        self._lengths = tuple(map(slice, shape))
        # Aligned for wide accesses, or for single entries, or (which CuPy can't do) for neither.
        shifts = [0, 0, 0, self._dtype.itemsize, self._dtype.itemsize]
        # Without bands, a sanitizer also sees a stray read whose value is dropped.
        self._band = BAND if rng.random() < 0.7 else 0
        self._start = self._band + int(rng.choice(shifts + [1] * (self._device.xp is np)))
        self._end = self._start + int(math.prod(self._padded)) * self._dtype.itemsize

    def _view(self, store):
        entries = store[self._start : self._end].view(self._dtype)
        whole = entries.reshape(tuple(int(self._padded[axis]) for axis in self._order))
        whole = whole.transpose(*map(int, np.argsort(self._order)))
        return whole[(*self._steps, ...)][(*self._lengths, ...)]


class FarApart:
    """The same, but one axis reaches past 2^31 entries. Only the pages that are touched exist."""

    def __init__(self, rng, values, is_written):
        self._unchanging = None if is_written else values.tobytes()
        axis = rng.choice([axis for axis, length in enumerate(values.shape) if length > 1])
        values = np.moveaxis(values, axis, 0).copy()
        step = (2**31 // (len(values) - 1) + values[0].size) * values.itemsize
        memory = mmap.mmap(-1, step * len(values), mmap.MAP_PRIVATE | _MAP_NORESERVE)
        spread = np.ndarray(values.shape, values.dtype, memory, strides=(step, *values.strides[1:]))
        spread[...] = values
        self.passed = np.moveaxis(spread, 0, axis)
        self.description = f"far apart, {self.passed.strides}"

    def read(self):
        assert self._unchanging in (None, self.passed.tobytes()), "a stray write"
        return self.passed.copy()


def _is_constant(values, axis):
    return values.take([0] * values.shape[axis], axis).tobytes() == values.tobytes()
