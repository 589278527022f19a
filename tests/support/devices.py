"""The places where kernels run, behind one interface."""

import contextlib
import functools
from unittest.mock import patch

import numpy as np

import manymat
from manymat import _backends
from manymat._backends import cpu, gpu
from manymat._backends.source import source_of
from manymat._runtime.routine import ROUTINES

from .emulator import Emulator

NAMES = ("cpu", "wave32", "wave64", "gpu")


class Device:
    def __init__(self, name, backend, xp=np):
        self.name, self.backend, self.xp = name, backend, xp

    def put(self, array, dtype=None):
        return self.xp.array(np.asarray(array, dtype))

    def get(self, result):
        """A result, or a tuple of them, on the host."""
        if isinstance(result, tuple):
            return tuple(map(self.get, result))
        if isinstance(result, manymat.PointerBatch):
            return np.stack([self.get(array) for array in result])
        return result if self.xp is np or result is None else result.get()

    def stale_memory(self):
        """Inside this, whatever a call allocates starts as poison."""

        def poisoned(shape, dtype, empty=self.backend.empty):
            array = empty(shape, dtype)
            array[...] = poison(dtype)
            return array

        return patch.object(self.backend, "empty", poisoned)

    @contextlib.contextmanager
    def active(self):
        """Sends NumPy arrays to an emulator, if this is one."""
        with patch.object(_backends, "host", self.backend if self.xp is np else _backends.host):
            forget_plans()
            try:
                yield self
            finally:
                forget_plans()


def poison(dtype):
    return -1 if dtype.kind == "i" else np.nan


def _edited(source, changes):
    for old, new in changes.items():
        assert old in source
        source = source.replace(old, new, 1)
    return source


def edited_emulator(wave, changes):
    """An emulator, in use, whose kernels have had each old text replaced once by the new."""
    return Device("edited", Emulator(wave, lambda source: _edited(source, changes))).active()


@contextlib.contextmanager
def edited_cpu(changes):
    with (
        patch.object(cpu, "source_of", lambda instance: _edited(source_of(instance), changes)),
        Device("edited", cpu.CpuBackend()).active(),
    ):
        yield


def forget_plans():
    for routine in list(ROUTINES.values()):
        routine.plans.clear()


@functools.cache
def why_no_gpu():
    try:
        gpu.require_cupy()
    except manymat.BackendError as error:
        return str(error)
    return None


@functools.cache
def open_device(name):
    if name == "gpu":
        return Device(name, gpu.backend_of_device(0), gpu.require_cupy())
    return Device(
        name, _backends.host if name == "cpu" else Emulator(int(name.removeprefix("wave")))
    )
