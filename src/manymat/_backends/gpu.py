"""CuPy arrays, on AMD or NVIDIA. CuPy allocates, loads and launches; rtc.py compiles."""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
import operator
import re
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manymat._backends.array_jobs import FLAG_COUNT, SEARCHING_THREADS, Side, any_job, copy_job
from manymat._backends.base import INT32, Array, Backend, Outline, Start, Where, has_whole_strides
from manymat._backends.job import Instance, Job, Launch, words_of
from manymat._errors import BackendError

# HIP counts a launch's threads in 32 bits, and does not check.
MOST_THREADS = 2**30
# A batch that needs more workspace than this is done in several launches, which reuse it.
MOST_WORKSPACE_BYTES = 2**30
# A crew has no more than one block for each so many entries of the largest operand.
_ENTRIES_PER_BLOCK = 64 * 64
# Past this many full waves of blocks, the tail effect is negligible.
_FEW_ROUNDS = 8
# The crew kernels are tuned for this many blocks on a multiprocessor.
_MOST_CREW_BLOCKS = 2
# Up to this many entries, copying `info` to the host takes less time than launching a search.
_MOST_SEARCHED_ON_HOST = 2**14
_PINNED_BYTES = 4 * _MOST_SEARCHED_ON_HOST
_MOST_LENGTHS = 64  # of batch, whose launches a job remembers
_DEVICE_TO_HOST = 2  # as a kind of memcpy, in CUDA and in HIP


def signature(array: Array) -> Hashable:
    memory = array.data
    return array.shape, array.strides, array.dtype, memory.device_id, memory.ptr % 16


def require_cupy() -> Any:
    """CuPy, once it has been seen to have a device."""
    try:
        import cupy
    except ImportError as error:
        raise BackendError(
            "manymat needs CuPy to use a GPU. Install manymat with the extra for your driver: "
            "cuda12, cuda13, rocm7, or rocm5 for ROCm 5.0, as in `pip install '.[cuda13]'`. "
            f"The README has the route for ROCm 6. ({error})"
        ) from None
    try:
        reason = "" if cupy.cuda.runtime.getDeviceCount() else "it counts none"
    except cupy.cuda.runtime.CUDARuntimeError as error:
        reason = str(error)
    if reason:
        raise BackendError(
            f"CuPy finds no GPU ({reason}). Install the NVIDIA or AMD driver that this CuPy "
            "was built for, and check that `nvidia-smi` or `rocminfo` lists the device."
        )
    return cupy


def require_one_runtime(cupy: Any, torch_hip: str | None) -> None:
    """A stream is a pointer into one runtime. `torch_hip` is `torch.version.hip`."""
    ours = f"ROCm {rocm_major(cupy)}" if cupy.cuda.runtime.is_hip else "CUDA"
    theirs = f"ROCm {torch_hip.partition('.')[0]}" if torch_hip else "CUDA"
    if ours != theirs:
        raise BackendError(
            f"PyTorch is built for {theirs} and CuPy for {ours}, so they cannot share a stream. "
            f"Install a PyTorch for {ours}, or a CuPy for {theirs}."
        )


def rocm_major(cupy: Any) -> int:
    return int(cupy.cuda.runtime.runtimeGetVersion()) // 10_000_000


def launches(job: Job, count: int, resident_blocks: int) -> list[Launch]:
    lanes, groups, block, _ = job.instance.knobs
    per_block = block // (lanes * groups)
    most = MOST_THREADS // block * per_block
    if workspace_bytes := sum(each for _, each in job.workspace):
        most = min(most, max(1, MOST_WORKSPACE_BYTES // workspace_bytes))
    edges = [*range(0, count, most), count]
    largest_crew = max(1, -(-job.entries // _ENTRIES_PER_BLOCK)) if job.has_crew else 1

    # The tail effect: a few problems after a few full waves of blocks would idle the device.
    rounds, left = divmod(count - edges[-2], resident_blocks)
    if largest_crew > 1 and 0 < rounds < _FEW_ROUNDS and 0 < 2 * left <= resident_blocks:
        edges.insert(-1, count - left)

    found = []
    for first, end in itertools.pairwise(edges):
        crew = max(1, min(largest_crew, resident_blocks // (end - first)))
        found.append(Launch(first, end, crew, -((first - end) // per_block) * crew, block))
    return found


class _Driver(threading.local):
    """Each thread must have the device's context before its first launch."""

    def __init__(self, cuda: Any, device_id: int) -> None:
        cuda.runtime.setDevice(device_id)
        self.launch = cuda.driver.launchKernel
        self.pinned: Any = None  # allocating it now might break the capture of a graph


class GpuBackend(Backend):
    target = "gpu"
    reuses_workspace = False
    address = operator.attrgetter("data.ptr")

    def __init__(self, device_id: int) -> None:
        from manymat._backends.rtc import Hiprtc, Nvrtc, RuntimeCompiler

        self.name = f"GPU {device_id}"
        self._cupy = cupy = require_cupy()
        self._id = device_id
        self.empty = self._on_device(cupy.ndarray)
        self.zeros = self._on_device(cupy.zeros)
        self._fetch: Callable[[Array, int], bytes] = self._on_device(self._fetch_here)
        self._kernels: dict[Instance, Any] = {}
        self._crew_blocks: dict[Instance, int] = {}
        self._bound = functools.lru_cache(256)(lambda job, *facts: self.bind(job(*facts)))
        self._driver = self._on_device(_Driver)(cupy.cuda, device_id)

        runtime = cupy.cuda.runtime
        properties = runtime.getDeviceProperties(device_id)
        self.resident_blocks = _MOST_CREW_BLOCKS * properties["multiProcessorCount"]
        self.compiler: RuntimeCompiler
        if runtime.is_hip:
            self.architecture = properties["gcnArchName"].decode()
            self.compiler = Hiprtc(rocm_major(cupy))
            self._shared_memory = properties["maxSharedMemoryPerMultiProcessor"]
        else:
            self.architecture = f"sm_{cupy.cuda.Device(device_id).compute_capability}"
            self.compiler = Nvrtc(runtime.runtimeGetVersion() // 1000)
            self._shared_memory = properties["sharedMemPerMultiprocessor"]

    def current(self) -> Any:
        return self._cupy.cuda.Device(self._id)

    def _on_device(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Small calls notice the switch of device, so a machine with one does without."""

        def switching(*arguments: Any) -> Any:
            with self.current():
                return function(*arguments)

        return switching if self._cupy.cuda.runtime.getDeviceCount() > 1 else function

    def upload(self, array: NDArray[Any]) -> Array:
        with self.current():
            uploaded = self._cupy.asarray(array)
            self._cupy.cuda.get_current_stream().synchronize()
        return uploaded

    def stream(self) -> int:
        pointer: int = self._cupy.cuda.get_current_stream().ptr
        return pointer

    def copy(self, source: Array, destination: Array) -> None:
        sides = Side.of(self.outline(source)), Side.of(self.outline(destination))
        self._copy(*sides, [source, destination, None, None])

    def _copy(self, source: Side, destination: Side, arrays: list[Array]) -> None:
        if count := math.prod(destination.shape):
            self._bound(copy_job, source, destination)(arrays, count)

    def any(self, info: Array) -> bool:
        if (size := math.prod(info.shape)) > _MOST_SEARCHED_ON_HOST:
            flags = self.empty((FLAG_COUNT,), INT32)
            self._bound(any_job, size)([info, flags], SEARCHING_THREADS)
            info, size = flags, FLAG_COUNT
        return self._fetch(info, 4 * size) != bytes(4 * size)

    def _fetch_here(self, array: Array, size: int) -> bytes:
        """Not by the array library, whose own checks take as long as the copy."""
        cuda, stream = self._cupy.cuda, self.stream()
        host = self._driver.pinned = self._driver.pinned or cuda.alloc_pinned_memory(_PINNED_BYTES)
        cuda.runtime.memcpyAsync(host.ptr, self.address(array), size, _DEVICE_TO_HOST, stream)
        cuda.runtime.streamSynchronize(stream)
        return ctypes.string_at(host.ptr, size)

    def download(self, array: Array) -> NDArray[Any]:
        with self.current():
            downloaded: NDArray[Any] = array.get()
        return downloaded

    def take(self, array: Array, own_axes: int, where: Where, dtype: np.dtype[Any]) -> Array:
        chosen, offsets = self._chosen(self.outline(array), own_axes, where)
        taken = self.empty(chosen.shape, np.dtype(dtype))
        self._copy(chosen, Side.of(self.outline(taken)), [array, taken, offsets, None])
        return taken

    def put(self, array: Array, own_axes: int, where: Where, values: Array) -> None:
        chosen, offsets = self._chosen(self.outline(array), own_axes, where)
        self._copy(Side.of(self.outline(values)), chosen, [values, array, None, offsets])

    def _chosen(self, array: Outline, own_axes: int, where: Where) -> tuple[Side, Array]:
        """These problems as an array with one batch axis, and their byte offsets on the device."""
        batch_axes = len(array.shape) - own_axes
        offsets = np.zeros(len(where[0]) if where else 1, np.int64)
        for indices, stride in zip(where, array.strides[:batch_axes], strict=True):
            offsets += indices * stride
        shape, strides = (len(offsets), *array.shape[batch_axes:]), (0, *array.strides[batch_axes:])
        return Side(shape, strides, array.dtype, has_offsets=True), self.upload(offsets)

    def outline(self, array: Array) -> Outline:
        if array.data.ptr % array.itemsize or not has_whole_strides(array):
            # A kernel that copied it would fault too.
            raise ValueError(
                f"a GPU array of {array.dtype} must be aligned to {array.itemsize} bytes"
            )
        return Outline(array.shape, array.dtype, self, array.strides)

    def build(self, instance: Instance) -> Path:
        self.compiler.check_target(self.architecture)
        return self.compiler.build(instance, self.architecture)

    def kernel(self, instance: Instance) -> Any:
        if instance not in self._kernels:
            with self.current():
                module = self._cupy.RawModule(path=str(self.build(instance)))
                self._kernels[instance] = module.get_function(instance.symbol).kernel
        return self._kernels[instance]

    def crew_blocks(self, instance: Instance) -> int:
        """How many blocks a multiprocessor gets. CuPy has no occupancy query on HIP."""
        if instance not in self._crew_blocks:
            registers, _, shared = self.compiler.resources(self.build(instance).read_bytes())
            limits = [_MOST_CREW_BLOCKS, self._shared_memory // max(shared, 1)]
            # On NVIDIA the dispatch rows cap the registers, and gfx10 and later have enough.
            if self.architecture.startswith("gfx9"):
                per_lane = 512 if re.match("gfx9(0a|[45])", self.architecture) else 256
                _, _, block, _ = instance.knobs
                limits.append(4 * 64 * per_lane // (registers * block))  # 4 SIMDs of 64 lanes
            self._crew_blocks[instance] = max(1, min(limits))
        return self._crew_blocks[instance]

    def launches(self, job: Job, count: int) -> list[Launch]:
        fit = self.crew_blocks(job.instance) if job.has_crew else _MOST_CREW_BLOCKS
        return launches(job, count, self.resident_blocks * fit // _MOST_CREW_BLOCKS)

    def bind(self, job: Job) -> Start:
        kernel, driver, current_stream = self.kernel(job.instance).ptr, self._driver, self.stream

        @functools.lru_cache(_MOST_LENGTHS)
        def grids(count: int) -> list[tuple[Any, int, int]]:
            return [(self.filler(job, x), x.blocks, x.block) for x in self.launches(job, count)]

        # The driver is called directly, because small calls notice CuPy's sorting of arguments.
        def launch(arrays: list[Array], count: int) -> None:
            stream = current_stream()
            for fill, blocks, block in grids(count):
                # The pool hands freed workspace only to later work on the same stream.
                words, _workspace = fill(arrays)
                pointers = words_of(words.buffer_info())  # only the first, the address, is read
                table, _ = pointers.buffer_info()
                driver.launch(kernel, blocks, 1, 1, block, 1, 1, 0, stream, table, 0)
                del _workspace  # so that the next launch can reuse it

        return self._on_device(launch)


@functools.cache
def backend_of_device(device_id: int) -> GpuBackend:
    return GpuBackend(device_id)
