"""Stands in for CuPy's device calls, so that the GPU back end runs without a card.

The real compiler builds each kernel, and this loads its file. Launches go to the emulator.
It has only the names that the back end uses; test_toolchains.py looks for them in CuPy's wheel.
"""

import contextlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np

# Each name, with the file of CuPy's wheel that defines it and the text that does so.
_CORE, _RAW, _RUNTIME = "cupy/_core/core.", "cupy/_core/raw.", "cupy_backends/cuda/api/runtime."
_MEMORY, _DEVICE, _STREAM = "cupy/cuda/memory.", "cupy/cuda/device.", "cupy/cuda/stream."
NAMES = {
    "ndarray": ("cupy/__init__.py", "from cupy._core import ndarray"),
    "asarray": ("cupy/__init__.py", "import asarray "),
    "copyto": ("cupy/__init__.py", "import copyto "),
    "RawModule": ("cupy/__init__.py", "import RawModule "),
    "path": (_RAW, "RawModule(unicode code=None, *, unicode path=None"),
    "get_function": (_RAW, "RawModule.get_function(self, unicode name)"),
    "kernel": (_RAW, "RawKernel.kernel.__get__"),
    "cuda": ("cupy/__init__.py", "from cupy import cuda"),
    "runtime": ("cupy/cuda/__init__.py", "import runtime "),
    "Device": ("cupy/cuda/__init__.py", "import Device "),
    "get_current_stream": ("cupy/cuda/__init__.py", "import get_current_stream "),
    "synchronize": (_STREAM, "_BaseStream.synchronize"),
    "compute_capability": (_DEVICE, "Device.compute_capability.__get__"),
    "data": (_CORE, "\0data\0"),
    "get": (_CORE, "_ndarray_base.get("),
    "ptr": (_MEMORY, "MemoryPointer.ptr.__get__"),
    "device_id": (_MEMORY, "MemoryPointer.device_id.__get__"),
    "gcnArchName": (_RUNTIME, "\0gcnArchName\0"),
    "is_hip": (_RUNTIME, "is_hip\0"),
    "CUDARuntimeError": (_RUNTIME, "runtime.CUDARuntimeError"),
    "getDeviceCount": (_RUNTIME, "getDeviceCount() -> int"),
    "getDeviceProperties": (_RUNTIME, "getDeviceProperties(int device)"),
    "runtimeGetVersion": (_RUNTIME, "runtimeGetVersion() -> int"),
}


def _names(**members):
    assert members.keys() <= NAMES.keys()
    return SimpleNamespace(**members)


class ndarray:
    """Not a NumPy array, or it would go to the CPU."""

    def __init__(self, shape, dtype):
        self.host = host = np.empty(shape, dtype)
        self.data = _names(ptr=host.ctypes.data, device_id=0)
        for name in ("shape", "strides", "dtype", "itemsize", "ndim", "any"):
            setattr(self, name, getattr(host, name))

    def get(self):
        return self.host.copy()


def _asarray(array):
    result = ndarray(array.shape, array.dtype)
    result.host[...] = array
    return result


def fake_cupy(architecture, version, emulate):
    """`emulate(symbol)` gives the kernel of that name, as a function of grid, block and Args."""
    is_hip = architecture.startswith("gfx")

    def load(*, path):
        code = Path(path).read_bytes()
        assert code.startswith(b"\x7fELF")
        assert architecture.partition(":")[0].encode() in code

        def get_function(name):
            assert name.encode() in code

            def launch(grid, block, arguments):
                (struct,) = arguments
                assert struct.size == 1
                emulate(name)(*grid, *block, struct.tobytes())

            return _names(kernel=launch)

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
        getDeviceProperties=lambda number: vars(_names(gcnArchName=architecture.encode())),
        runtimeGetVersion=lambda: version,
    )
    stream = _names(synchronize=lambda: None)
    return _names(
        ndarray=ndarray,
        asarray=_asarray,
        copyto=lambda destination, source: np.copyto(destination.host, source.host),
        RawModule=load,
        cuda=_names(runtime=runtime, Device=device, get_current_stream=lambda: stream),
    )
