"""Back ends: each owns one device's arrays, compiler and launches. The array's type picks one."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable

import numpy as np

from manymat._backends import cpu, gpu
from manymat._backends.base import Array, Backend, Instance
from manymat._dense import can_be_masked, require_dense

__all__ = ["SIGNATURES", "Array", "Backend", "Instance", "backend_of", "is_cupy"]

# By an operand's exact type: all that a plan for it depends on.
SIGNATURES: dict[type, Callable[[Array], Hashable]] = {}

host: Backend = cpu.CpuBackend()


def is_cupy(value: object) -> bool:
    cupy = sys.modules.get("cupy")  # whoever has a CuPy array has imported it
    return cupy is not None and isinstance(value, cupy.ndarray)


def backend_of(array: Array, name: str) -> Backend:
    if isinstance(array, np.ndarray):
        if is_maskable := can_be_masked(type(array)):
            require_dense(array, name)
        SIGNATURES[type(array)] = cpu.masked_signature if is_maskable else cpu.signature
        return host
    if is_cupy(array):
        SIGNATURES[type(array)] = gpu.signature
        return gpu.backend_of_device(array.data.device_id)
    if not isinstance(array, list | tuple):
        require_dense(array, name)
    raise TypeError(f"{name} must be a NumPy or CuPy array, not {type(array).__name__}")
