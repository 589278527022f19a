"""The benchmark's results as tables, CSV and a plot."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.table import Table

from manymat._bench import targets
from manymat._bench.latency import Latency


@dataclass(frozen=True)
class Result:
    """Times are nanoseconds a matrix. A library that failed or was wrong has none."""

    operation: str
    dtype: str
    n: int
    count: int
    floor: float
    times: dict[str, float]

    @property
    def best_peer(self) -> str | None:
        peers = self.times.keys() - {"manymat", *targets.LAYOUTS}
        return min(peers, key=self.times.__getitem__, default=None)


def speed_table(title: str, kind: str, results: Sequence[Result]) -> Table:
    table = Table(title=title, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("", "dtype", "n", "ns", "/ floor", "best peer", "peer / us", "targets"):
        table.add_column(heading, justify="right", no_wrap=True)
    times: dict[object, float | None] = {
        (r.operation, r.dtype, r.n): r.times.get("manymat") for r in results
    }
    for result in results:
        case = (result.operation, result.dtype, result.n)
        if (ours := result.times.get("manymat")) is None:
            table.add_row(*map(str, case), "[red]WRONG")
            continue
        peer, larger = result.best_peer, targets.next_on_grid(result.operation, result.n)
        verdicts = "\n".join(_verdicts(kind, result, ours, times.get((*case[:2], larger))))
        figures = (f"{ours:.4g}" if ours < 1000 else f"{ours:.0f}", f"{ours / result.floor:.2f}")
        speedup = f"{result.times[peer] / ours:.1f}" if peer else ""
        table.add_row(*map(str, case), *figures, peer, speedup, verdicts)
    return table


def _verdicts(kind: str, result: Result, ours: float, of_next: float | None) -> Iterator[str]:
    """`of_next` is our time at the next order of the grid."""
    case, times = (result.operation, result.dtype, result.n), result.times
    rival = targets.rival(kind, result.operation) or result.best_peer
    if (least := targets.least_speedup(kind, *case, result.count > 1)) and rival in times:
        yield _verdict(times[rival] >= least * ours, f"{least:g} x {rival}")
    if kind == "cpu" or result.count == 1:
        return
    if limits := targets.over_floor(*case):
        most, aim = limits
        is_at_aim = round(ours / result.floor, 2) <= aim
        limit = f"aim of {aim:g}" if is_at_aim else f"{most:.3g}"
        yield _verdict(ours <= most * result.floor, f"{limit} x floor")
    if of_next:
        most = targets.OVER_NEXT_ON_GRID
        yield _verdict(ours <= most * of_next, f"{most:g} x the grid's next")
    for layout in (layout for layout in targets.LAYOUTS if layout in times):
        ratio = times[layout] / ours
        yield _verdict(ratio <= targets.OVER_C_ORDER, f"{layout} {ratio:.2f}")


def latency_table(latencies: Sequence[Latency]) -> Table:
    table = Table("call", "time", "target", box=box.SIMPLE_HEAD, pad_edge=False)
    for what, seconds, limit in latencies:
        verdict = _verdict(seconds <= limit, _duration(limit)) if limit else ""
        table.add_row(what, _duration(seconds), verdict)
    return table


def write_csv(path: Path, device: str, names: Sequence[str], results: Sequence[Result]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            ["device", "operation", "dtype", "n", *(f"{x}_ns" for x in ("floor", *names))]
        )
        for r in results:
            times = (f"{r.times[name]:.5g}" if name in r.times else "" for name in names)
            writer.writerow([device, r.operation, r.dtype, r.n, f"{r.floor:.5g}", *times])


def write_plot(path: Path, device: str, names: Sequence[str], results: Sequence[Result]) -> None:
    from matplotlib.figure import Figure

    names = [name for name in names if name not in targets.LAYOUTS]
    operations = list(dict.fromkeys(result.operation for result in results))
    dtypes = list(dict.fromkeys(result.dtype for result in results))
    orders = sorted({result.n for result in results})
    ticks = [n for n in orders if n & (n - 1) == 0] if len(orders) > 8 else orders
    size = (max(6, 3.0 * len(operations)), 0.8 + 2.6 * len(dtypes))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(dtypes), len(operations), sharey=True, squeeze=False)
    lines = {}
    for dtype, row in zip(dtypes, grid, strict=True):
        row[0].set_ylabel("time / floor")
        for operation, axes in zip(operations, row, strict=True):
            ours = [r for r in results if (r.operation, r.dtype) == (operation, dtype)]
            for colour, name in enumerate(names):
                if points := sorted(
                    (r.n, r.times[name] / r.floor) for r in ours if name in r.times
                ):
                    width = 2.5 if name == "manymat" else 1
                    xs, ys = zip(*points, strict=True)
                    (lines[name],) = axes.loglog(xs, ys, ".-", color=f"C{colour}", linewidth=width)
            axes.axhline(1, color="black", linewidth=0.8)
            axes.set(title=f"{operation}, {dtype}", xlabel="n")
            axes.set_xticks(ticks, map(str, ticks))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
            axes.grid(alpha=0.25)
    figure.suptitle(f"{device}: lower is faster")
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=len(names))
    figure.savefig(path, dpi=110)


def _verdict(met: bool, target: str) -> str:
    return f"[green]{target}: met" if met else f"[red]{target}: MISSED"


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"
