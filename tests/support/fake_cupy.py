"""Stands in for CuPy's device calls, so that the GPU back end runs without a card.

The real compiler builds each kernel, and this loads its file. Launches go to the emulator.
It has only the names that the back end uses; test_toolchains.py looks for them in CuPy's wheel.
"""

import contextlib
import ctypes
from pathlib import Path
from types import SimpleNamespace

import numpy as np

STREAM = 7

# Each name, with the file of CuPy's wheel that defines it and the text that does so.
_CORE, _RAW, _RUNTIME = "cupy/_core/core.", "cupy/_core/raw.", "cupy_backends/cuda/api/runtime."
_MEMORY, _DEVICE, _STREAM = "cupy/cuda/memory.", "cupy/cuda/device.", "cupy/cuda/stream."
NAMES = {
    "ndarray": ("cupy/__init__.py", "from cupy._core import ndarray"),
    "asarray": ("cupy/__init__.py", "import asarray "),
    "zeros": ("cupy/__init__.py", "import zeros "),
    "RawModule": ("cupy/__init__.py", "import RawModule "),
    "path": (_RAW, "RawModule(unicode code=None, *, unicode path=None"),
    "get_function": (_RAW, "RawModule.get_function(self, unicode name)"),
    "kernel": (_RAW, "RawKernel.kernel.__get__"),
    "cuda": ("cupy/__init__.py", "from cupy import cuda"),
    "alloc_pinned_memory": ("cupy/cuda/__init__.py", "import alloc_pinned_memory "),
    "runtime": ("cupy/cuda/__init__.py", "import runtime "),
    "Device": ("cupy/cuda/__init__.py", "import Device "),
    "get_current_stream": ("cupy/cuda/__init__.py", "import get_current_stream "),
    "synchronize": (_STREAM, "_BaseStream.synchronize"),
    "compute_capability": (_DEVICE, "Device.compute_capability.__get__"),
    "data": (_CORE, "\0data\0"),
    "get": (_CORE, "_ndarray_base.get("),
    "ptr": (_MEMORY, "MemoryPointer.ptr.__get__"),
    "a kernel's ptr": ("cupy/cuda/function.", "Function.ptr.__get__"),
    "a stream's ptr": (_STREAM, "\0ptr\0"),
    "device_id": (_MEMORY, "MemoryPointer.device_id.__get__"),
    "gcnArchName": (_RUNTIME, "\0gcnArchName\0"),
    "multiProcessorCount": (_RUNTIME, "\0multiProcessorCount\0"),
    "maxSharedMemoryPerMultiProcessor": (_RUNTIME, "\0maxSharedMemoryPerMultiProcessor\0"),
    "name": (_RUNTIME, "\0name\0"),
    "__version__": ("cupy/__init__.py", "__version__ = "),
    "is_hip": (_RUNTIME, "is_hip\0"),
    "CUDARuntimeError": (_RUNTIME, "runtime.CUDARuntimeError"),
    "driver": ("cupy/cuda/__init__.py", "import driver "),
    "launchKernel": (
        "cupy_backends/cuda/api/driver.",
        "unsigned int shared_mem_bytes, intptr_t stream, intptr_t kernel_params, intptr_t extra)",
    ),
    "setDevice": (_RUNTIME, "setDevice(int device)"),
    "getDeviceCount": (_RUNTIME, "getDeviceCount() -> int"),
    "getDeviceProperties": (_RUNTIME, "getDeviceProperties(int device)"),
    "memcpyAsync": (
        _RUNTIME,
        "memcpyAsync(intptr_t dst, intptr_t src, size_t size, int kind, intptr_t stream)",
    ),
    "streamSynchronize": (_RUNTIME, "streamSynchronize(intptr_t stream)"),
    "runtimeGetVersion": (_RUNTIME, "runtimeGetVersion() -> int"),
}


def _names(**members):
    assert members.keys() <= NAMES.keys()
    return SimpleNamespace(**members)


class ndarray:
    """Not a NumPy array, or it would go to the CPU."""

    def __init__(self, shape, dtype):
        self._wrap(np.empty(shape, dtype))

    @classmethod
    def over(cls, host):
        array = cls.__new__(cls)
        array._wrap(host)
        return array

    def _wrap(self, host):
        self.host = host
        self.data = _names(ptr=host.ctypes.data, device_id=0)
        for name in ("shape", "strides", "dtype", "itemsize", "ndim", "size", "any"):
            setattr(self, name, getattr(host, name))

    def get(self):
        assert self.host.flags.c_contiguous
        return self.host.copy()


def _asarray(array):
    result = ndarray(array.shape, array.dtype)
    result.host[...] = array
    return result


def _pinned(size):
    memory = ctypes.create_string_buffer(size)
    memory.ptr = ctypes.addressof(memory)
    return memory


def fake_cupy(architecture, version, emulate):
    """`emulate(symbol)` gives the kernel of that name, as a function of grid, block and Args."""
    is_hip = architecture.startswith("gfx")

    loaded = []
    properties = vars(
        _names(name=b"A fake", gcnArchName=architecture.encode(), multiProcessorCount=2)
    )
    if is_hip:
        properties |= vars(_names(maxSharedMemoryPerMultiProcessor=64 * 1024))
    else:
        properties["sharedMemPerMultiprocessor"] = (228 if architecture == "sm_90" else 64) * 1024

    def launch(function, x, y, z, block_x, block_y, block_z, shared, stream, parameters, extra):
        assert (y, z, block_y, block_z, shared, stream, extra) == (1, 1, 1, 1, 0, STREAM, 0)
        emulate(loaded[function])(x, block_x, ctypes.c_char_p.from_address(parameters))

    def load(*, path):
        code = Path(path).read_bytes()
        assert code.startswith(b"\x7fELF")
        assert architecture.partition(":")[0].encode() in code

        def get_function(name):
            assert name.encode() in code

            loaded.append(name)
            return _names(kernel=_names(ptr=len(loaded) - 1))

        return _names(get_function=get_function)

    def device(number):
        context = contextlib.nullcontext()
        if not is_hip:
            context.compute_capability = architecture.removeprefix("sm_")
        return context

    runtime = _names(
        is_hip=is_hip,
        CUDARuntimeError=RuntimeError,
        getDeviceCount=lambda: 2,  # so that the back end switches device
        getDeviceProperties=lambda number: properties,
        setDevice=lambda number: None,
        memcpyAsync=lambda to, source, size, kind, stream: ctypes.memmove(to, source, size),
        streamSynchronize=lambda stream: None,
        runtimeGetVersion=lambda: version,
    )
    stream, driver = _names(ptr=STREAM, synchronize=lambda: None), _names(launchKernel=launch)
    return _names(
        __version__="14.2.0",
        ndarray=ndarray,
        asarray=_asarray,
        zeros=lambda shape, dtype: _asarray(np.zeros(shape, dtype)),
        RawModule=load,
        cuda=_names(
            alloc_pinned_memory=_pinned,
            runtime=runtime,
            driver=driver,
            Device=device,
            get_current_stream=lambda: stream,
        ),
    )
