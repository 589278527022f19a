"""How the benchmark makes input for a device, and times work on it."""

from __future__ import annotations

import contextlib
import os
import platform
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from manymat._backends import Array
from manymat._backends.gpu import require_cupy
from manymat._errors import BackendError

REPEATS = 5


def host_seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median_after_warm_up(seconds: Callable[[], float]) -> float:
    seconds()
    return statistics.median(seconds() for _ in range(REPEATS))


def copy_in(layout: str, x: Array) -> Array:
    """Of an array with one batch axis."""
    own = list(range(1, x.ndim))
    slowest_first = {"rows": [0, *own], "columns": [0, *own[::-1]], "batch_last": [*own, 0]}[layout]
    return x.transpose(slowest_first).copy("C").transpose(np.argsort(slowest_first).tolist())


class Device(ABC):
    kind: str
    model: str
    name: str  # with how much of it the benchmark uses
    xp: Any  # numpy or cupy

    def __init__(self) -> None:
        self._random = self.xp.random.default_rng(0)

    def random(self, shape: tuple[int, ...], dtype: str) -> Array:
        real = np.finfo(dtype).dtype
        parts = np.dtype(dtype).itemsize // real.itemsize
        return self._random.standard_normal((*shape, parts), dtype=real).view(dtype)[..., 0]

    def bandwidth(self, size: int) -> float:
        """Of a plain copy, in bytes read and written a second."""
        source = self.random((size // 4,), "float32")
        copy = self.xp.empty_like(source)
        return (
            2
            * size
            / median_after_warm_up(lambda: self.seconds(lambda: self.xp.copyto(copy, source)))
        )

    @abstractmethod
    def seconds(self, call: Callable[[], object]) -> float: ...

    @abstractmethod
    def prepared(self) -> contextlib.AbstractContextManager[object]:
        """Holds for one case of the benchmark."""


class Cpu(Device):
    kind, xp = "cpu", np

    def __init__(self) -> None:
        super().__init__()
        facts = Path("/proc/cpuinfo")
        lines = facts.read_text().splitlines() if facts.exists() else []
        models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
        self.model = next(models, platform.machine())
        self.name = f"{self.model}, one thread"

    def seconds(self, call: Callable[[], object]) -> float:
        return host_seconds(call)

    @contextlib.contextmanager
    def prepared(self) -> Iterator[None]:
        from unittest.mock import patch

        from threadpoolctl import threadpool_limits

        with patch.dict(os.environ, MANYMAT_NUM_THREADS="1"), threadpool_limits(1):
            yield


class Gpu(Device):
    kind = "gpu"

    def __init__(self) -> None:
        self.xp = require_cupy()
        super().__init__()
        runtime = self.xp.cuda.runtime
        self.model = self.name = runtime.getDeviceProperties(runtime.getDevice())["name"].decode()
        self._ballast = self.xp.zeros(2**28, np.int32)

    def seconds(self, call: Callable[[], object], ballasts: int = 1) -> float:
        start, stop = self.xp.cuda.Event(), self.xp.cuda.Event()
        # The device stays busy while the host queues the call, and its cache forgets the input.
        for _ in range(ballasts):
            self._ballast.sum()
        start.record()
        call()
        stop.record()
        stop.synchronize()
        return float(self.xp.cuda.get_elapsed_time(start, stop)) / 1000

    @contextlib.contextmanager
    def prepared(self) -> Iterator[None]:
        yield
        self.xp.get_default_memory_pool().free_all_blocks()


def open_device(kind: str | None) -> Device:
    if kind is None:
        with contextlib.suppress(BackendError):
            return Gpu()
    return Gpu() if kind == "gpu" else Cpu()
