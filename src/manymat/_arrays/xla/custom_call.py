"""A routine as an XLA custom call. Its plan is an attribute, which handler.cpp runs."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import importlib.metadata
import math
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from manymat import _backends
from manymat._backends import Outline, cpu, cxx, gpu
from manymat._backends.job import (
    LEDGER_BYTES,
    LEDGER_SLOT,
    WORKSPACE_ALIGNMENT,
    Instance,
    Job,
    Launch,
)
from manymat._errors import BackendError
from manymat._ops.op import Op
from manymat._runtime import Array
from manymat._runtime.layout import Layout
from manymat._runtime.plan import Plan
from manymat._runtime.routine import Options

PLATFORMS = {"cpu": "cpu", "cuda": "CUDA", "rocm": "ROCM"}  # with XLA's names for them
_TARGET = "manymat"

_loading = threading.Lock()
_loaded: dict[tuple[int, int], Any] = {}  # by key and device, each `Kernel` that the handler lists


def custom_call(platform: str, op: Op, inputs: Sequence[Array], options: Options) -> list[Array]:
    """Each input has the whole batch, or one problem that all share."""
    backends = _backends_for(platform)
    backend = next(iter(backends.values()))
    outlines = [
        Outline(
            x.shape, x.dtype, backend, Layout.contiguous((), x.shape, x.dtype.itemsize).core_strides
        )
        for x in inputs
    ]
    plan = Plan(op.routine, op.operands(outlines), options)
    results = [jax.ShapeDtypeStruct(*x[:2]) for x in op.outlines(outlines, options)]
    if not (count := math.prod(plan.problem.batch)):
        return [jax.numpy.zeros(x.shape, x.dtype) for x in results]

    job = plan.job()
    if isinstance(backend, gpu.GpuBackend):
        launches = backend.launches(job, count)
    else:
        launches = cpu.shares(count, cpu.threads_for(job, count))
    buffers = op.operands(range(len(inputs)), range(len(inputs), len(inputs) + len(results)))
    words, workspace_bytes = _table(job, launches, buffers, backend.reuses_workspace)
    table = np.array([_key_of_loaded(platform, backends, job.instance), *words], np.int64)
    workspace = jax.ShapeDtypeStruct((workspace_bytes // 4,), np.int32)
    *outputs, _ = jax.ffi.ffi_call(_TARGET, [*results, workspace])(*inputs, plan=table)
    return list(outputs)


def _table(
    job: Job, launches: list[Launch], buffers: list[int], are_concurrent: bool
) -> tuple[list[int], int]:
    """The handler's attribute, less its first word; and the workspace's bytes."""
    in_workspace = [slot for slot, _ in job.workspace] + [LEDGER_SLOT] * job.has_crew
    slots = [(slot, buffers[i]) for slot, i in job.addresses]
    slots += [(slot, len(buffers)) for slot in in_workspace]
    table, total = [len(slots), len(launches), len(job.words), *(n for s in slots for n in s)], 0
    for launch in launches:
        words, own_bytes = job.arguments(launch, reuses_workspace=are_concurrent)
        ledgers = LEDGER_BYTES * (launch.end - launch.first) if launch.crew > 1 else 0
        start = total if are_concurrent else ledgers
        start += -start % WORKSPACE_ALIGNMENT
        for slot, _ in job.workspace:
            words[slot] += start
        table += [launch.blocks, launch.block, ledgers, *words]
        total = max(total, start + own_bytes)
    return table, total


def _backends_for(platform: str) -> dict[int, Any]:
    """By XLA's number for each device. Which of them will run the call is not known yet."""
    if platform == "cpu":
        return {0: _backends.host}
    numbers = [device.local_hardware_id for device in jax.local_devices(backend=platform)]
    backends = {number: gpu.backend_of_device(number) for number in numbers}
    if len(kinds := {backend.architecture for backend in backends.values()}) > 1:
        raise BackendError(
            f"JAX sees GPUs of several kinds, {sorted(kinds)}; make one kind visible"
        )
    return backends


def _key_of_loaded(platform: str, backends: dict[int, Any], instance: Instance) -> int:
    """It is the same in every process, so that JAX's persistent cache serves."""
    digest = hashlib.sha256(f"{platform} {instance.file} {instance.symbol}".encode()).digest()
    key = int.from_bytes(digest[:7], "little")
    with _loading:
        handler = _handler(platform)
        for device, backend in backends.items():
            if (key, device) in _loaded:
                continue
            if platform == "cpu":
                functions = [_address(backend.entry(instance)), 0, 0]
            else:
                functions = [backend.kernel(instance).ptr, *_driver_functions(platform)]
            _loaded[key, device] = (ctypes.c_int64 * 6)(key, device, *functions)
            handler.manymat_add_kernel(_loaded[key, device])
    return key


@functools.cache
def _handler(platform: str) -> ctypes.CDLL:
    release = importlib.metadata.version("jaxlib")  # its header must count in the cache's key
    source = f"{Path(__file__).with_name('handler.cpp').read_text()}// jaxlib {release}\n"
    library = ctypes.CDLL(
        str(cxx.shared_library("xla", source, ["-O2", f"-I{jax.ffi.include_dir()}"]))
    )
    entry = library.manymat_on_cpu if platform == "cpu" else library.manymat_on_gpu
    jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(entry), PLATFORMS[platform])
    return library


def _driver_functions(platform: str) -> list[int]:
    if platform == "cuda":
        driver = ctypes.CDLL("libcuda.so.1")
        return [_address(driver.cuLaunchKernel), _address(driver.cuMemsetD8Async)]
    runtime = ctypes.CDLL(f"libamdhip64.so.{gpu.rocm_major(gpu.require_cupy())}")
    return [_address(runtime.hipModuleLaunchKernel), _address(runtime.hipMemsetD8Async)]


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0
