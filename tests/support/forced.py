"""Runs a routine through one given dispatch row, whether or not its table would choose it."""

from unittest.mock import patch

import numpy as np

import manymat
from manymat._generated import bindings

from .zoo import Zoo

GUARD = 77


class Forced:
    def __init__(self, device, choice):
        self.device, self.choice = device, choice
        self.name, self.n, self.dtype = choice.routine.name, choice.n, np.dtype(choice.dtype)
        self.pivoting = "npvt" not in self.name

    def zoo(self, m=None, n=None):
        """With enough matrices to fill a block or a SIMD pack, and start the next."""
        knobs = self.choice.row.knobs
        per_block = knobs[2] // (knobs[0] * knobs[1]) if self.choice.target == "gpu" else 16
        return Zoo(self.dtype, m or self.n, n or self.n, self.pivoting, at_least=per_block + 1)

    def runs(self, *inputs, **options):
        """For each form of batch: the operands by name, after a call on copies of the inputs."""
        for form in (self._strided, self._pointers):
            yield self._run(form, inputs, options)

    def _run(self, form, inputs, options):
        routine = self.choice.routine
        given = [operand for operand in routine.operands if operand.intent != "out"]
        arrays, readers = zip(*map(form, inputs), strict=True)
        table = {self.choice.target: (self.choice.row._replace(sizes={}),)}
        routine.plans.clear()
        with patch.dict(routine.dispatch, table):
            results = self.device.get(getattr(bindings, self.name)(*arrays, **options))
        results = results if isinstance(results, tuple) else (results,)

        names = [operand.name for operand in routine.operands if operand.intent == "out"]
        after = dict(zip(names, results, strict=False))
        for operand, before, read in zip(given, inputs, readers, strict=True):
            after[operand.name] = read()
            if operand.intent == "in":
                assert after[operand.name].tobytes() == before.tobytes()
        return after

    def _strided(self, array):
        placed = self.device.put(np.ascontiguousarray(array))
        return placed, lambda: self.device.get(placed)

    def _pointers(self, array):
        """Column-major, in reverse order, between guard entries."""
        transposed = array[::-1].swapaxes(1, -1)
        inside = (slice(None), *[slice(1, -1)] * (array.ndim - 1))
        padding = [(0, 0), *[(1, 1)] * (array.ndim - 1)]
        store = self.device.put(
            np.ascontiguousarray(np.pad(transposed, padding, constant_values=GUARD))
        )

        def read():
            after = self.device.get(store).copy()
            result = after[inside].swapaxes(1, -1)[::-1].copy()
            after[inside] = GUARD
            assert (after == GUARD).all()
            return result

        return manymat.PointerBatch(store[inside].swapaxes(1, -1)[::-1]), read
