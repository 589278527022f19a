"""manymat and the libraries that it is measured against, each called in its fastest way."""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import manymat
from manymat._bench.case import Case, Contender
from manymat._bench.devices import Device

# Gives the ways in which a library can do a case; the fastest counts.
Library = Callable[[Case], Iterator[Contender]]


def libraries(device: Device, peers: Sequence[str]) -> dict[str, Library]:
    """manymat, then those of the peers that are installed and can use the device."""
    usable: dict[str, Library] = {"numpy": _array_module}
    if device.kind == "gpu":
        usable = {} if device.xp.cuda.runtime.is_hip else {"cublas": _cublas}
        usable["cupy"] = _array_module
        optional = {"torch": _torch, "jax": _jax}
        usable |= {name: peer for name, peer in optional.items() if importlib.util.find_spec(name)}
    return {"manymat": _manymat} | {name: peer for name, peer in usable.items() if name in peers}


def _manymat(case: Case) -> Iterator[Contender]:
    function = getattr(manymat, case.operation)
    yield Contender(lambda: function(*case.inputs, check=False))


def _array_module(case: Case) -> Iterator[Contender]:
    if function := getattr(case.device.xp.linalg, case.operation, None):
        yield Contender(lambda: function(*case.inputs))


def _torch(case: Case) -> Iterator[Contender]:
    import torch

    function, cupy = getattr(torch.linalg, f"{case.operation}_ex"), case.device.xp
    tensors = [torch.from_dlpack(array) for array in case.inputs]

    def result(returned: Any) -> Any:
        first, second = (cupy.from_dlpack(tensor) for tensor in returned[:2])
        return (first, second - 1) if case.operation == "lu_factor" else first

    torch.cuda.empty_cache()
    yield Contender(lambda: function(*tensors), result)


def _jax(case: Case) -> Iterator[Contender]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    import jax.scipy.linalg

    jax.config.update("jax_enable_x64", True)
    module = jax.scipy.linalg if case.operation == "lu_factor" else jax.numpy.linalg
    function = jax.jit(getattr(module, case.operation))
    arrays = [jax.dlpack.from_dlpack(array) for array in case.inputs]
    yield Contender(
        lambda: jax.block_until_ready(function(*arrays)),
        lambda returned: jax.tree.map(case.device.xp.from_dlpack, returned),
        uses_own_stream=True,
    )


@functools.cache
def _cublas_library(cupy: Any) -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    cupy.cuda.device.get_cublas_handle()  # has CuPy find and load the library
    library = ctypes.CDLL(f"libcublas.so.{cupy.cuda.runtime.runtimeGetVersion() // 1000}")
    handle = ctypes.c_void_p()
    if status := library.cublasCreate_v2(ctypes.byref(handle)):
        raise RuntimeError(f"cublasCreate gave status {status}")
    return library, handle


def _cublas(case: Case) -> Iterator[Contender]:
    """The batched routines, on column-major copies, with pointer arrays made beforehand."""
    cupy, n, count = case.device.xp, case.n, case.count
    library, handle = _cublas_library(cupy)
    letter = dict(zip("fdFD", "SDCZ", strict=True))[np.dtype(case.dtype).char]
    a, x = cupy.empty_like(case.inputs[0]), cupy.empty_like(case.inputs[-1])
    to_a, to_x = (m.data.ptr + m.strides[0] * cupy.arange(count, dtype=np.int64) for m in (a, x))
    piv, info = cupy.empty((count, n), np.int32), cupy.empty(count, np.int32)

    def run(routine: str, *arguments: Any) -> None:
        words = [
            ctypes.c_void_p(w.data.ptr) if isinstance(w, cupy.ndarray) else w for w in arguments
        ]
        if status := getattr(library, f"cublas{letter}{routine}Batched")(handle, *words, count):
            raise RuntimeError(f"cublas{letter}{routine}Batched gave status {status}")

    def reset() -> None:
        a[...] = case.inputs[0].swapaxes(1, 2)
        x[...] = case.inputs[-1]

    def call() -> None:
        run("getrf", n, to_a, n, piv, info)
        if case.operation == "inv":
            run("getri", n, to_a, n, piv, to_x, n, info)
        if case.operation == "solve":
            run("getrs", 0, n, 1, to_a, n, piv, to_x, n, ctypes.byref(ctypes.c_int()))

    def result(_: None) -> Any:
        if case.operation == "lu_factor":
            return a.swapaxes(1, 2), piv - 1
        return x.swapaxes(1, 2) if case.operation == "inv" else x

    yield Contender(call, result, reset)
    if case.operation == "inv" and n <= 32:
        yield Contender(lambda: run("matinv", n, to_a, n, to_x, n, info), result, reset)
