"""Where PyTorch's array functions differ from NumPy's."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from manymat._arrays.eager import as_array
from manymat._arrays.interpreter import Interpreter
from manymat._backends import is_cupy
from manymat._runtime import Array


@functools.cache
def numpy_dtype(dtype: torch.dtype) -> np.dtype[Any]:
    try:
        return np.dtype(str(dtype).removeprefix("torch."))
    except TypeError:
        raise TypeError(f"a tensor has dtype {dtype}; use float32 or a wider type") from None


@functools.cache
def torch_dtype(dtype: np.dtype[Any]) -> torch.dtype:
    found: torch.dtype = getattr(torch, dtype.name)
    return found


class TensorFunctions(Interpreter):
    library = torch
    is_single = {  # noqa: RUF012
        torch.float32: True,
        torch.complex64: True,
        torch.float64: False,
        torch.complex128: False,
    }
    halves = ("float16", "bfloat16")
    numbers = (*Interpreter.numbers, torch.SymInt, torch.SymFloat)

    def array(self, value: Any, name: str) -> Array:
        if isinstance(value, Tensor):
            if value.is_nested:
                raise TypeError(f"{name} is a nested tensor; stack or pad its matrices")
            if value.layout != torch.strided:
                raise TypeError(f"{name} has layout {value.layout}; make it dense")
            return value
        if torch.compiler.is_compiling():
            return torch.as_tensor(np.asarray(value), device="cpu")
        if is_cupy(value):
            raise TypeError("tensors and CuPy arrays cannot be mixed, as their streams may differ")
        array = as_array(value, name)
        if array.dtype.kind not in "biufc":
            raise TypeError(f"{name} has dtype {array.dtype}, which is unsupported in linalg")
        # A tensor can't be read-only, step backwards, or have the other byte order.
        return torch.as_tensor(np.array(array, array.dtype.newbyteorder("=")), device="cpu")

    def dtype_name(self, x: Array) -> str:
        return str(x.dtype)[len("torch.") :]

    def converted(self, x: Array, dtype_name: str) -> Array:
        return x.to(getattr(torch, dtype_name))

    def narrows_halves(self, x: Array) -> bool:
        return x.is_meta or not torch.is_autocast_enabled(x.device.type)

    def astype(self, x: Array, dtype: Any) -> Array:
        return x.to(dtype)

    def is_complex(self, x: Array) -> bool:
        return bool(x.is_complex())

    def arange(self, length: int, like: Array) -> Array:
        return torch.arange(length, device=like.device)

    def constant(self, array: NDArray[Any], like: Array) -> Array:
        return torch.tensor(array, device=like.device)

    def broadcast_to(self, x: Array, shape: Any) -> Array:
        return x.expand(shape)  # `is_grads_batched` has no rule for the other name

    def pad(self, x: Array, axis: int, before: int, after: int) -> Array:
        return torch.nn.functional.pad(x, (0, 0) * (-1 - axis) + (before, after))

    def take_along_axis(self, x: Array, indices: Array, axis: int) -> Array:
        return torch.gather(x, axis, indices)

    def no_failures(self, x: Array, batch_axes: int) -> Array:
        return x.new_zeros(x.shape[:batch_axes], dtype=torch.int32)
