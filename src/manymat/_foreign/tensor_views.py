"""Runs code for NumPy's or CuPy's arrays on the memory of tensors."""

from __future__ import annotations

import contextlib
import functools
import re
import weakref
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any, NamedTuple

import numpy as np
import torch

from manymat._backends import Array, is_cupy
from manymat._backends.gpu import require_cupy, require_one_runtime
from manymat._errors import LinAlgError
from manymat._foreign import leaves, mapped


@functools.cache
def numpy_dtype(dtype: torch.dtype) -> np.dtype[Any]:
    name = str(dtype).removeprefix("torch.")
    if not re.fullmatch("bool|u?int(8|16|32|64)|float(16|32|64)|complex(64|128)", name):
        raise TypeError(f"a tensor has dtype {dtype}; use float32 or a wider type")
    return np.dtype(name)


@functools.cache
def torch_dtype(dtype: np.dtype[Any]) -> torch.dtype:
    found: torch.dtype = getattr(torch, dtype.name)
    return found


def device_of(tensors: list[torch.Tensor]) -> torch.device:
    devices = {tensor.device for tensor in tensors}
    if len(devices) > 1:
        raise ValueError(f"the tensors are on {sorted(map(str, devices))}; move them to one device")
    return devices.pop()


def is_traced(tensors: list[torch.Tensor]) -> bool:
    """Whether PyTorch must see the call: it is recording one, or the tensors are stand-ins."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return True
    plain = torch.Tensor.__torch_dispatch__
    return torch._C._len_torch_dispatch_stack() > 0 or any(
        tensor.is_meta or type(tensor).__torch_dispatch__ is not plain for tensor in tensors
    )


def on_views(run: Callable[..., Any], arguments: tuple[Any, ...], written: list[Any]) -> Any:
    """`run(*arguments)`, with arrays in place of tensors, and the reverse in its result."""
    values = list(leaves(arguments))
    tensors = [value for value in values if isinstance(value, torch.Tensor)]
    device = device_of(tensors)
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f"the tensors are on {device}; manymat runs on CPUs and GPUs")
    if any(map(is_cupy, values)):
        raise TypeError("tensors and CuPy arrays cannot be mixed, as their streams may differ")
    for tensor in tensors:
        if tensor.is_nested:
            raise TypeError("a tensor is nested; stack or pad its matrices")
        if tensor.layout != torch.strided:
            raise TypeError(f"a tensor has layout {tensor.layout}; make it dense")
    for tensor in written:
        if not isinstance(tensor, torch.Tensor):
            raise TypeError(
                f"with tensors, what is written must be one, not {type(tensor).__name__}"
            )
        if tensor.is_conj() or tensor.is_neg():
            raise ValueError("a lazily conjugated or negated tensor cannot be written")

    memory = _Cpu() if device.type == "cpu" else _Gpu(device)
    originals: dict[int, torch.Tensor] = {}

    def view(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        is_lazy = value.is_conj() or value.is_neg()
        array = memory.view(value.detach().resolve_conj().resolve_neg() if is_lazy else value)
        originals[id(array)] = value
        return array

    def adopted(value: Any) -> Any:
        if id(value) in originals:
            return originals[id(value)]
        is_array = isinstance(value, (np.ndarray, np.generic)) or is_cupy(value)
        return memory.tensor(value) if is_array else value

    with memory.in_use():
        views = mapped(view, arguments)
        try:
            return mapped(adopted, run(*views))
        except LinAlgError as error:
            error.info = adopted(error.info)
            raise
        finally:
            # So that autograd notices if it has saved one of them.
            torch.autograd.graph.increment_version([t for t in written if not t.is_inference()])


class _Cpu:
    def in_use(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def view(self, tensor: torch.Tensor) -> Array:
        numpy_dtype(tensor.dtype)
        return tensor.detach().numpy()

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(np.asarray(array))


@functools.cache
def _cupy() -> Any:
    cupy = require_cupy()
    require_one_runtime(cupy, torch.version.hip)
    return cupy


class _Stream(NamedTuple):
    pointer: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.pointer


class _Gpu:
    """While this is in use, CuPy works on PyTorch's current stream, in PyTorch's memory."""

    def __init__(self, device: torch.device) -> None:
        self._cupy, self._device = _cupy(), device
        # Weak, so that workspace is free for the next launch.
        self._allocated: MutableMapping[int, torch.Tensor] = weakref.WeakValueDictionary()

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        cuda, pointer = self._cupy.cuda, torch.cuda.current_stream(self._device).cuda_stream
        with cuda.Device(self._device.index):
            if not pointer:
                stream = cuda.Stream.null
            elif hasattr(cuda.Stream, "from_external"):
                stream = cuda.Stream.from_external(_Stream(pointer))
            else:
                stream = cuda.ExternalStream(pointer, self._device.index)
            with stream, cuda.using_allocator(self._allocate):
                yield

    def view(self, tensor: torch.Tensor) -> Array:
        strides = [stride * tensor.element_size() for stride in tensor.stride()]
        span = tensor.untyped_storage().nbytes() - tensor.storage_offset() * tensor.element_size()
        pointer = self._pointer(tensor, max(0, span))
        return self._cupy.ndarray(
            tuple(tensor.shape), numpy_dtype(tensor.dtype), pointer, tuple(strides)
        )

    def tensor(self, array: Array) -> torch.Tensor:
        dtype = torch_dtype(array.dtype)
        if not array.size:
            return torch.empty(array.shape, dtype=dtype, device=self._device)
        start = array.data.mem.ptr
        return torch.empty(0, dtype=dtype, device=self._device).set_(
            self._allocated[start].untyped_storage(),
            (array.data.ptr - start) // array.itemsize,
            array.shape,
            [stride // array.itemsize for stride in array.strides],
        )

    def _allocate(self, size: int) -> Any:
        tensor = torch.empty(size, dtype=torch.uint8, device=self._device)
        self._allocated[tensor.data_ptr()] = tensor
        return self._pointer(tensor, size)

    def _pointer(self, tensor: torch.Tensor, size: int) -> Any:
        cuda = self._cupy.cuda
        memory = cuda.UnownedMemory(tensor.data_ptr(), size, tensor, self._device.index)
        return cuda.MemoryPointer(memory, 0)
