"""Back ends for tensors. Kernels run on PyTorch's memory and stream, with no view in between."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from manymat._arrays.concrete import Concrete
from manymat._arrays.pytorch.functions import TensorFunctions, numpy_dtype, torch_dtype
from manymat._backends import BACKENDS, SIGNATURES, Array, Backend, Outline, Shape
from manymat._backends.base import Where
from manymat._backends.cpu import CpuBackend
from manymat._backends.gpu import GpuBackend, require_cupy, require_one_runtime
from manymat._runtime import Routine
from manymat._runtime.routine import Options


class _Memory(Backend):
    def _use(self, device: torch.device) -> None:
        self._device, self.address = device, Tensor.data_ptr
        self.empty = lambda shape, dtype: torch.empty(
            shape, dtype=torch_dtype(dtype), device=device
        )
        self.zeros = lambda shape, dtype: torch.zeros(
            shape, dtype=torch_dtype(dtype), device=device
        )

    def allocator(self, shape: Shape, dtype: np.dtype[Any]) -> Callable[[], Array]:
        strides = tuple(math.prod(shape[axis + 1 :]) or 1 for axis in range(len(shape)))
        kind = {"dtype": torch_dtype(dtype), "device": self._device}
        # PyTorch parses this call faster than one of `empty`, which has overloads.
        return functools.partial(torch.empty_strided, shape, strides, **kind)

    def outline(self, array: Array) -> Outline:
        size, dtype = array.element_size(), numpy_dtype(array.dtype)
        strides = tuple(stride * size for stride in array.stride())
        return Outline(tuple(array.shape), dtype, self, strides, array.data_ptr() % size == 0)

    def copy(self, source: Array, destination: Array) -> None:
        destination.detach().copy_(source.detach())

    def upload(self, array: NDArray[Any]) -> Array:
        return torch.as_tensor(array, device=self._device)

    def download(self, array: Array) -> NDArray[Any]:
        downloaded: NDArray[Any] = array.numpy(force=True)
        return downloaded

    def take(self, array: Array, own_axes: int, where: Where, dtype: np.dtype[Any]) -> Array:
        return array.detach()[tuple(map(self.upload, where)) or None].to(torch_dtype(dtype))

    def put(self, array: Array, own_axes: int, where: Where, values: Array) -> None:
        array.detach()[tuple(map(self.upload, where)) or None] = values.to(array.dtype)


class _OnCpu(_Memory, CpuBackend):
    def __init__(self) -> None:
        CpuBackend.__init__(self)
        self._use(torch.device("cpu"))

    def any(self, info: Array) -> bool:
        return CpuBackend.any(self, info.numpy())

    def as_numpy_like(self, array: Array) -> Array:
        return self.download(array)


class _OnGpu(_Memory, GpuBackend):
    def __init__(self, index: int) -> None:
        require_one_runtime(require_cupy(), torch.version.hip)
        GpuBackend.__init__(self, index)
        self._use(torch.device("cuda", index))
        self.stream = functools.partial(torch._C._cuda_getCurrentRawStream, index)  # type: ignore[method-assign]

    def any(self, info: Array) -> bool:
        if torch.cuda.is_current_stream_capturing():
            raise RuntimeError("a call that waits can't be captured in a graph; pass check=False")
        return GpuBackend.any(self, info)

    def as_numpy_like(self, array: Array) -> Array:
        return self._cupy.from_dlpack(array.detach())


@functools.cache
def _backend(device: torch.device) -> Backend:
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"a tensor is on {device}; manymat runs on CPUs and GPUs")
    return _OnCpu() if device.type == "cpu" else _OnGpu(device.index)


def _signature(x: Tensor) -> Hashable:
    return x.shape, x.stride(), x.dtype, x.device, x.data_ptr() % 16


_TYPES = (Tensor, torch.nn.Parameter)
BACKENDS.update(dict.fromkeys(_TYPES, lambda x: _backend(x.device)))
# Not the runtime's own table, which would let a binding go past PyTorch's dispatcher.
_SIGNATURES: dict[type, Any] = {**SIGNATURES, **dict.fromkeys(_TYPES, _signature)}


class Direct(TensorFunctions, Concrete):
    """Past the dispatcher, and unseen by autograd."""

    signatures = _SIGNATURES

    def call_routine(self, routine: Routine, values: list[Array], options: Options) -> list[Array]:
        key = (options, *[_SIGNATURES[type(value)](value) for value in values])
        return (routine.plans.get(key) or routine.planned(key, values))(values)

    def may_overlap(self, x: Array, y: Array) -> bool:
        return bool(x.untyped_storage().data_ptr() == y.untyped_storage().data_ptr())

    def distinct(self, x: Array, own_axes: int = 0) -> Array:
        strides = x.stride()[: x.ndim - own_axes]
        return x.detach()[(*(slice(None if stride else 1) for stride in strides), ...)]

    @contextlib.contextmanager
    def quietly(self, like: Array) -> Iterator[None]:
        with torch.no_grad(), torch.autograd.forward_ad._set_fwd_grad_enabled(False):
            yield


DIRECT = Direct()
