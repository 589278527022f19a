"""What a call costs apart from its arithmetic: a small call, and the first call of a size."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from manymat._bench.case import Case
from manymat._bench.devices import Device, host_seconds, median_after_warm_up, open_device
from manymat._bench.shapes import Shape
from manymat._errors import BackendError

_SMALL_BATCH_BYTES = 100 * 4 * 4 * 4
_CALLS_IN_A_ROW = 2000


class Latency(NamedTuple):
    what: str
    seconds: float


def small_calls(device: Device, operations: Sequence[str]) -> Iterator[Latency]:
    if device.kind == "gpu":
        cupy, a = device.xp, device.random((100, 4, 4), "float32")
        kernel = cupy.RawKernel('extern "C" __global__ void idle(float* a, float* x) {}', "idle")
        empty = _each(device, lambda: kernel((1,), (128,), (a, cupy.empty(a.shape, a.dtype))))
        yield Latency("an empty RawKernel with one allocation", empty)
    for operation in operations:
        call = Case(device, operation, "float32", Shape(4, 4), _SMALL_BATCH_BYTES).call()
        yield Latency(f"{operation} of 100 float32 4x4", _each(device, call))


def first_calls(device: Device, operation: str, dtype: str, shape: Shape) -> Iterator[Latency]:
    """In a new process with an empty cache, and then in another."""
    with tempfile.TemporaryDirectory(prefix="manymat-") as cache:
        for state in ("cold", "cached"):
            done = subprocess.run(
                [sys.executable, "-m", __name__, device.kind, operation, dtype, *map(str, shape)],
                # The NVIDIA driver's own cache would hide the compiler's time.
                env=os.environ | {"MANYMAT_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"},
                capture_output=True,
                text=True,
            )
            if done.returncode:
                raise BackendError(f"timing a first call failed:\n{done.stderr}")
            yield Latency(f"first {dtype} {operation}, n = {shape}, {state}", float(done.stdout))


def _wait(device: Device) -> None:
    if device.kind == "gpu":
        device.xp.cuda.Device().synchronize()


def _each(device: Device, call: Callable[[], object], calls: int = _CALLS_IN_A_ROW) -> float:
    return median_after_warm_up(lambda: _in_a_row(device, call, calls)) / calls


def _in_a_row(device: Device, call: Callable[[], object], calls: int) -> float:
    def repeat() -> None:
        for _ in range(calls):
            call()
        _wait(device)

    _wait(device)
    return host_seconds(repeat)


def _time_this_first_call(kind: str, operation: str, dtype: str, *sizes: str) -> float:
    device, shape = open_device(kind), Shape(*map(int, sizes))
    return _in_a_row(device, Case(device, operation, dtype, shape, _SMALL_BATCH_BYTES).call(), 1)


if __name__ == "__main__":
    print(_time_this_first_call(*sys.argv[1:]))
