"""Back ends: each owns one device's arrays, compiler and launches. The array's type picks one."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable

import numpy as np

from manymat._backends import cpu, gpu
from manymat._backends.base import Array, Backend, Outline, Shape
from manymat._backends.job import Instance
from manymat._dense import can_be_masked, require_dense

__all__ = [
    "BACKENDS",
    "SIGNATURES",
    "Array",
    "Backend",
    "Instance",
    "Outline",
    "Shape",
    "backend_of",
    "is_cupy",
]

# By an operand's exact type: all that a plan for it depends on. An array's starts with its shape.
SIGNATURES: dict[type, Callable[[Array], Hashable]] = {np.ndarray: cpu.signature}
# By an array's exact type: its back end.
BACKENDS: dict[type, Callable[[Array], Backend]] = {np.ndarray: lambda _: host}

host: Backend = cpu.CpuBackend()


def is_cupy(value: object) -> bool:
    cupy = sys.modules.get("cupy")  # whoever has a CuPy array has imported it
    return cupy is not None and isinstance(value, cupy.ndarray)


def backend_of(array: Array, name: str) -> Backend:
    if find := BACKENDS.get(type(array)):
        return find(array)
    if isinstance(array, np.ndarray):
        if is_maskable := can_be_masked(type(array)):
            require_dense(array, name)
        SIGNATURES[type(array)] = cpu.masked_signature if is_maskable else cpu.signature
        return host
    if is_cupy(array):
        SIGNATURES[type(array)] = gpu.signature
        BACKENDS[type(array)] = lambda array: gpu.backend_of_device(array.data.device_id)
        return backend_of(array, name)
    if not isinstance(array, list | tuple):
        require_dense(array, name)
    raise TypeError(f"{name} must be a NumPy or CuPy array, not {type(array).__name__}")
