"""Runs the benchmark. docs/performance.md describes the method."""

from __future__ import annotations

import importlib.util
import math
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import track

from manymat._bench import latency, report
from manymat._bench.case import Case, Contender, default_mebibytes
from manymat._bench.devices import REPEATS, host_seconds, open_device
from manymat._bench.peers import Library, libraries
from manymat._bench.shapes import LAYOUTS, shapes_for
from manymat._errors import BackendError
from manymat._ops.op import OPS
from manymat._ops.residuals import THRESHOLD


class Settings(NamedTuple):
    device: str | None
    operations: Sequence[str]
    dtypes: Sequence[str]
    matrices: Sequence[tuple[int, int]] | None
    columns: Sequence[int | None]
    peers: Sequence[str]
    mebibytes: int | None
    single: bool
    layouts: bool


class WrongResultError(Exception):
    pass


def bench(settings: Settings, stem: Path) -> bool:
    """Returns whether all of manymat's results were right."""
    for module in ("matplotlib", "threadpoolctl"):
        if not importlib.util.find_spec(module):
            raise BackendError(f"the benchmark needs {module}: install manymat's `bench` extra")
    device, log = open_device(settings.device), Console(stderr=True, markup=False)
    contenders = libraries(device, settings.peers, settings.layouts)
    table_file, plot_file = Path(f"{stem}.csv"), Path(f"{stem}.png")
    stem.parent.mkdir(parents=True, exist_ok=True)

    bandwidth = device.bandwidth((settings.mebibytes or 256) << 20)
    results: list[report.Result] = []
    shapes = {
        name: found
        for name in settings.operations
        if (found := list(shapes_for(OPS[name], settings.matrices, settings.columns)))
    }
    if not shapes:
        raise BackendError("these operations take only square matrices")
    grid = [
        (name, dtype, shape)
        for name in shapes
        for dtype in settings.dtypes
        for shape in shapes[name]
    ]
    for operation, dtype, shape in track(grid, device.name, console=log, auto_refresh=False):
        if not log.is_terminal:
            log.print(f"{len(results) + 1}/{len(grid)} {operation} {dtype} n = {shape}")
        with device.prepared():
            size = (settings.mebibytes or default_mebibytes(operation)) << 20
            case = Case(device, operation, dtype, shape, 0 if settings.single else size)
            floor = 1e9 * case.least_bytes / bandwidth
            times = _times(case, contenders, log)
            results.append(report.Result(operation, dtype, shape, floor, times))
        report.write_csv(table_file, device.name, list(contenders), results)
    report.write_plot(plot_file, device.name, list(contenders), results)

    console = Console()
    title = f"{device.name}: copies {bandwidth / 1e9:.0f} GB/s"
    console.print(report.speed_table(title, results))
    latencies = list(latency.small_calls(device, settings.operations))
    for operation, own in shapes.items():
        largest = max(own, key=lambda shape: (shape.n, -shape.nrhs))
        latencies += latency.first_calls(device, operation, settings.dtypes[-1], largest)
    console.print(report.latency_table(latencies))
    console.print(f"Wrote {table_file} and {plot_file}", markup=False, soft_wrap=True)
    return all("manymat" in result.times for result in results)


def _times(case: Case, contenders: dict[str, Library], log: Console) -> dict[str, float]:
    """The libraries take turns, so that a change in the machine's speed meets them all."""
    samples: dict[tuple[str, Contender], list[float]] = {}
    for name, library in contenders.items():
        try:
            samples |= {(name, _verified(case, contender)): [] for contender in library(case)}
        except Exception as error:  # a peer may refuse or run out of memory in any way
            if name in LAYOUTS or (name == "manymat" and not isinstance(error, WrongResultError)):
                raise
            log.print(
                f"{name} failed at {case.operation} {case.dtype} n = {case.shape}: {error!s:.200}"
            )
    for _ in range(REPEATS):
        for (_name, contender), seconds in samples.items():
            clock = host_seconds if contender.uses_own_stream else case.device.seconds
            contender.reset()
            seconds.append(clock(contender.call))

    times: dict[str, float] = {}
    for (name, _), seconds in samples.items():
        times[name] = min(times.get(name, math.inf), 1e9 * statistics.median(seconds) / case.count)
    return times


def _verified(case: Case, contender: Contender) -> Contender:
    """This call is also the warm-up."""
    contender.reset()
    residual = case.residual(contender.result(contender.call()))
    if not residual < THRESHOLD:
        raise WrongResultError(f"its scaled residual is {residual:.3g}")
    return contender
