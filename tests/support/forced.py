"""Runs a routine through one given dispatch row, whether or not its table would choose it."""

import contextlib
import itertools
from unittest.mock import patch

import numpy as np

import manymat
from manymat._generated import bindings
from manymat._runtime.description import Description

from .c_library import GUARD, run_in_calls, specs
from .zoo import Zoo


class Forced:
    def __init__(self, device, choice):
        self.device, self.choice = device, choice
        self.name, self.n, self.dtype = choice.routine.name, choice.n, np.dtype(choice.dtype)
        self.pivoting, self.kernel = "npvt" not in self.name, choice.row.kernel
        self.is_emulated = bool(device) and device.name.startswith("wave")
        kernel = choice.routine.kernels[self.kernel]
        self._bounds = {dim: (0, choice.row.sizes[dim][1]) for dim in kernel.up_to}
        self._dims = kernel.dims
        self._forms = itertools.cycle([self._strided, self._pointers, self._pointers])
        # Enough problems to fill a block or a SIMD pack, and start the next.
        knobs = choice.row.knobs
        if choice.target == "gpu":
            self.count = knobs[2] // (knobs[0] * knobs[1]) + 1
        else:
            self.count = 17 if knobs[0] else 2

    def shapes(self, unbounded):
        """The (m, n) to try: what is compiled in, or some within the bounds, or those given."""
        if self.kernel == "narrow":
            m = self._bounds["m"][1]
            return [(min(m, 70), self.n), (max(1, self.n - 1), self.n)]
        if self._dims:
            return [(self.choice.m, self.n)]
        if not self._bounds:
            return unbounded
        m, n = (self._bounds.get(dim, (0, self.n))[1] for dim in "mn")
        if self.kernel == "tall":  # several blocks of rows, and just one
            return [(700, min(n, 10) - 1), (40, 2)]
        # An emulator's time grows with the size, and the bound itself matters only to a sweep.
        if self.is_emulated:
            widest = 45 if self.kernel == "slabs" else 19  # more than one slab
            return [(min(m, 70), min(n, widest)), (min(m - 1, 3), min(n, 5))]
        return [(m, n), (m - 1, n // 2), (min(m, n) // 2, n - 1), (1, 1)]

    def allows(self, **options):
        """Whether a call can have these options and sizes."""
        return True

    def orders(self, unbounded):
        return sorted({n for _, n in self.shapes([(n, n) for n in unbounded])})

    def zoo(self, m=None, n=None):
        return Zoo(self.dtype, m or self.n, n or self.n, self.pivoting, at_least=self.count)

    def runs(self, *inputs, **options):
        """For each form of batch: the operands by name, after a call on copies of the inputs."""
        for form in (self._strided, self._pointers):
            yield self._run(form, inputs, options)

    def run(self, *inputs, **options):
        """The same for one form; calls take the forms in turn."""
        return self._run(next(self._forms), inputs, options)

    def call(self, *operands, **keywords):
        """The binding itself, on arrays that are on the device."""
        routine = self.choice.routine
        table = {self.choice.target: (self.choice.row._replace(sizes=self._bounds, layout=None),)}
        routine.plans.clear()
        with (
            patch.dict(routine.dispatch, table),
            patch.dict(routine.tuned, clear=True),
            self._padding(),
        ):
            return getattr(bindings, self.name)(*operands, **keywords)

    def _run(self, form, inputs, options):
        routine = self.choice.routine
        given = [o for o in routine.operands if o.intent != "out" and not o.may_be_number]
        options = {
            name: self.device.put(value) if isinstance(value, np.ndarray) else value
            for name, value in options.items()
        }
        arrays, readers = zip(*map(form, inputs), strict=True)
        results = self.device.get(self.call(*arrays, **options))
        results = results if isinstance(results, tuple) else (results,)

        names = [operand.name for operand in routine.operands if operand.intent == "out"]
        after = dict(zip(names, results, strict=False))
        for operand, before, read in zip(given, inputs, readers, strict=True):
            after[operand.name] = read()
            if operand.intent == "in":
                assert after[operand.name].tobytes() == before.tobytes()
        return after

    def _padding(self):
        """Swaps in the instance that the C library would pad."""
        bucket, exact = self.choice.bucket, Description.instance
        if not bucket:
            return contextlib.nullcontext()
        pad = next(k.pad for k in specs()[self.name].kernels if k.name == self.kernel)
        padding = "WithBounds<{}>" if pad == "bound" else f"WithIdentity<{bucket}, {{}}>"

        def padded(routine, target, row, dtype, sizes, _):
            bounds = {dim: max(bucket, sizes[dim]) for dim in self._dims}
            return exact(routine, target, row, dtype, sizes | bounds, "columns", padding)

        return patch.object(Description, "instance", padded)

    def _strided(self, array):
        placed = self.device.put(np.ascontiguousarray(array))
        return placed, lambda: self.device.get(placed)

    def _pointers(self, array):
        """Column-major or, for vectors, backwards; in reverse order; between guard entries."""

        def turned(a):
            return a[::-1, ::-1] if a.ndim == 2 else a[::-1].swapaxes(1, 2)

        transposed = turned(array)
        inside = (slice(None), *[slice(1, -1)] * (array.ndim - 1))
        padding = [(0, 0), *[(1, 1)] * (array.ndim - 1)]
        store = self.device.put(
            np.ascontiguousarray(np.pad(transposed, padding, constant_values=GUARD))
        )

        def read():
            after = self.device.get(store).copy()
            result = turned(after[inside]).copy()
            after[inside] = GUARD
            assert (after == GUARD).all()
            return result

        return manymat.PointerBatch(turned(store[inside])), read


class ThroughC(Forced):
    """The same sizes through the C library, which chooses the row for itself."""

    def __init__(self, library, handle, choice):
        super().__init__(None, choice)
        self._library, self._handle, self._c = library, handle, specs()[self.name].c
        suffixes = ["_strided_batched", "_batched", "", *["_ptr_batched"] * self._c.ptr_batched]
        forms = [(suffix, (n + turn) % 3) for turn in range(3) for n, suffix in enumerate(suffixes)]
        self._forms = itertools.islice(itertools.cycle(forms), self.n % len(forms), None)

    def allows(self, **options):
        is_plain_transpose = options.get(self._c.adjoint_only) == "T" and self.dtype.kind == "c"
        has_too_many = options.get("k", 0) > options.get("m", 0)
        return not (is_plain_transpose or has_too_many or options.keys() & {*self._c.without})

    def runs(self, *inputs, **options):
        for _ in range(3):
            yield self.run(*inputs, **options)

    def _run(self, form, inputs, options):
        suffix, gaps = form
        if options.get(self._c.adjoint_only) == "C" and self.dtype.kind != "c":
            options = options | {self._c.adjoint_only: "T"}
        inputs = [x if x.dtype.kind != "i" else x.astype(np.int32) for x in inputs]
        return run_in_calls(self._library, self._handle, self.name, suffix, inputs, options, gaps)
