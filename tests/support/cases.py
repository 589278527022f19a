"""A random call of one kernel: its sizes, options and batch, and matrices of awkward kinds."""

import contextlib
import math
import zlib

import numpy as np

from .devices import poison
from .layouts import FarApart, Placed
from .zoo import random

WELL_CONDITIONED = ("random", "ties", "wilkinson")
REGULAR = (*WELL_CONDITIONED, "graded")
DEFICIENT = ("singular", "rank one")
# Its growth of 2^9 makes a solve unstable, but leaves room to solve for small integers exactly.
WILKINSON_ORDER = 10


class Case:
    """Arrays here have one batch axis, and are of ordinary size until multiplied by `scale`."""

    def __init__(self, forced, seed, poisons):
        """`poisons` fills workspace with NaN, which a sanitizer would take for initialised."""
        self._poisons = poisons
        self._forced, self._routine = forced, forced.choice.routine
        self.name, self.dtype = forced.name, forced.dtype
        self.rng = rng = np.random.default_rng([seed, zlib.crc32(str(forced.choice).encode())])
        self.options = {
            name: str(rng.choice(letters)) for name, letters in self._routine.options.items()
        }
        if self.options in self._routine.refuses:
            self.options |= {name: self._routine.options[name][0] for name in [*self.options][:1]}
        self.sizes = self._sizes()
        batches = [(), (1,), (2, 3), (3,), (forced.count,), (forced.count + 4,)]
        is_slow = self._is_emulated and max(self.sizes.values()) > 24
        self._batch = (2,) if is_slow else batches[rng.integers(len(batches))]
        self.count = math.prod(self._batch)
        self.description = f"seed {seed}: {self._batch} of {self.sizes}, {self.options}"

    @property
    def _is_emulated(self):
        return self._forced.device.name.startswith("wave")

    def _sizes(self):
        choice, sizes = self._forced.choice, {}
        kernel = self._routine.kernels[choice.row.kernel]
        most = self.rng.choice([6, 20, 40] if self._is_emulated else [6, 40, 70, 140])
        for dim in self._routine.dims:
            first, last = choice.row.sizes.get(dim, (1, most))
            if dim in kernel.dims:
                sizes[dim] = choice.m if dim == "m" else choice.n
            elif dim == "nrhs":
                sizes[dim] = min(last, int(self.rng.choice([1, 1, 2, 5, min(most, 35)])))
            else:
                first = max(first, 1) if first < most else 1
                sizes[dim] = int(self.rng.integers(first, min(last, most) + 1))
        return sizes | {dim: sizes[other] for dim, other in kernel.ties.items()}

    def matrices(self, m, n, kinds=REGULAR + DEFICIENT):
        """Also sets `scale` and `deficient`, which have an entry for each."""
        if min(m, n) == 1:
            kinds = [kind for kind in kinds if kind not in DEFICIENT]
        chosen = self.rng.choice(kinds, self._distinct())
        # LAPACK's tests call this near underflow and overflow: epsilon short of either.
        limits = np.finfo(self.dtype)
        edge = -limits.minexp - limits.nmant - 2 - limits.nmant * (chosen == "graded")
        exponents = edge // 2 * 2 * self.rng.integers(-1, 2, len(chosen))
        self.scale = self._repeated(np.ldexp(limits.dtype.type(1), exponents)[:, None, None])
        self.deficient = self._repeated(np.isin(chosen, DEFICIENT))
        self.description += f", {chosen.tolist()} times 2^{exponents.tolist()}"
        return self._repeated(np.array([self._matrix(kind, m, n) for kind in chosen], self.dtype))

    def integers(self, *shape):
        """Small, and none is zero."""
        parts = self.rng.choice([-3, -2, -1, 1, 2, 3], (2, self._distinct(), *shape))
        values = parts[0] + 1j * parts[1] if self.dtype.kind == "c" else parts[0]
        return self._repeated(values.astype(self.dtype))

    def _distinct(self):
        """Now and then all problems share an operand, which is then broadcast."""
        return 1 if self.rng.random() < 0.2 else self.count

    def _repeated(self, array):
        return np.repeat(array, self.count // len(array), axis=0)

    def _matrix(self, kind, m, n):
        rng, order = self.rng, min(m, n, WILKINSON_ORDER)
        units = [1, -1, 1j, -1j] if self.dtype.kind == "c" else [1, -1]
        if kind == "rank one":
            return np.outer(*(rng.choice(units, k) * 2.0 ** rng.integers(-1, 2, k) for k in (m, n)))
        if kind == "wilkinson":
            a = np.eye(m, n)
            a[:order, :order] -= np.tri(order, k=-1)
            a[:order, order - 1] = 1
            return a
        a = np.zeros((m, n))
        while not (np.linalg.cond(a) < 1e3 and np.linalg.cond(a[:, :m]) < 1e3):
            a = rng.choice(units, (m, n)) if kind == "ties" else random(rng, (m, n), self.dtype)
        if kind == "singular":
            a[:, rng.integers(min(m, n))] = 0
        if kind == "graded":
            least = np.sqrt(np.finfo(self.dtype).eps)
            grades = (np.geomspace(1, least, k)[:: rng.choice([1, -1])] for k in (m, n))
            a = a * np.outer(*grades)
        return a

    def run(self, *inputs, **numbers):
        """The operands by name after a call, with each laid out in its own way."""
        routine, given = self._routine.as_passed(self.options), iter(inputs)
        # Now and then a problem of NaN joins the batch. It must not hang or touch the others.
        has_intruder = len(self._batch) == 1 and self.rng.random() < 0.4
        intruder = [self.rng.integers(self.count + 1)] * has_intruder
        batch = (self.count + 1,) if has_intruder else self._batch
        self.description += f", NaN at {intruder}"

        placed, positional = {}, []
        for operand in routine.operands:
            dtype, shape = operand.dtype(self.dtype), operand.shape(self.sizes)
            if operand.intent == "out":
                values = np.full((self.count, *shape), poison(dtype), dtype)
            elif operand.may_be_number:
                values = np.asarray(numbers[operand.name], dtype)
            else:
                values = np.asarray(next(given), dtype)
                positional.append(operand.name)
            if values.ndim:
                filler = values[0] if dtype.kind == "i" or not shape else np.nan
                values = np.insert(values, intruder, filler, axis=0).reshape(batch + shape)
                placed[operand.name] = self._place(values, len(batch), operand)

        keywords = self.options | numbers | {name: place.passed for name, place in placed.items()}
        with self._forced.device.stale_memory() if self._poisons else contextlib.nullcontext():
            self._forced.call(*[keywords.pop(name) for name in positional], **keywords)
        after, count = {name: place.read() for name, place in placed.items()}, math.prod(batch)
        return {
            name: np.delete(values.reshape(count, *values.shape[len(batch) :]), intruder, axis=0)
            for name, values in after.items()
        }

    def _place(self, values, batch_axes, operand):
        device = self._forced.device
        if device.xp is np and values.size > 1 and self.rng.random() < 0.1:
            place = FarApart(self.rng, values, operand.is_written)
        else:
            place = Placed(device, self.rng, values, batch_axes, operand.is_written)
        self.description += f"\n  {operand.name}: {place.description}"
        return place
