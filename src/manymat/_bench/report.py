"""The benchmark's results as tables, CSV and a plot."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.table import Table

from manymat._bench.latency import Latency
from manymat._bench.shapes import LAYOUTS, Shape


@dataclass(frozen=True)
class Result:
    """Times are nanoseconds a matrix. A library that failed or was wrong has none."""

    operation: str
    dtype: str
    shape: Shape
    floor: float
    times: dict[str, float]

    @property
    def panel(self) -> str:
        """The part of the plot that it belongs in."""
        m, n, nrhs = self.shape
        return (
            self.operation + " tall" * (m > n) + " wide" * (m < n) + ", many columns" * (nrhs > 1)
        )

    @property
    def best_peer(self) -> str | None:
        peers = self.times.keys() - {"manymat", *LAYOUTS}
        return min(peers, key=self.times.__getitem__, default=None)


def speed_table(title: str, results: Sequence[Result]) -> Table:
    table = Table(title=title, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("", "dtype", "n", "ns", "/ floor", "best peer", "peer / us"):
        table.add_column(heading, justify="right", no_wrap=True)
    for result in results:
        case = (result.operation, result.dtype, str(result.shape))
        if (ours := result.times.get("manymat")) is None:
            table.add_row(*case, "[red]WRONG")
            continue
        peer = result.best_peer
        figures = (f"{ours:.4g}" if ours < 1000 else f"{ours:.0f}", f"{ours / result.floor:.2f}")
        table.add_row(*case, *figures, peer, f"{result.times[peer] / ours:.1f}" if peer else "")
    return table


def latency_table(latencies: Sequence[Latency]) -> Table:
    table = Table("call", "time", box=box.SIMPLE_HEAD, pad_edge=False)
    for what, seconds in latencies:
        table.add_row(what, _duration(seconds))
    return table


def write_csv(path: Path, device: str, names: Sequence[str], results: Sequence[Result]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            [
                "device",
                "operation",
                "dtype",
                *Shape._fields,
                *(f"{x}_ns" for x in ("floor", *names)),
            ]
        )
        for r in results:
            times = (f"{r.times[name]:.5g}" if name in r.times else "" for name in names)
            writer.writerow([device, r.operation, r.dtype, *r.shape, f"{r.floor:.5g}", *times])


def write_plot(path: Path, device: str, names: Sequence[str], results: Sequence[Result]) -> None:
    from matplotlib.figure import Figure

    names = [name for name in names if name not in LAYOUTS]
    panels = list(dict.fromkeys(result.panel for result in results))
    dtypes = list(dict.fromkeys(result.dtype for result in results))
    orders = sorted({result.shape.m for result in results})
    ticks = [n for n in orders if n & (n - 1) == 0] if len(orders) > 8 else orders
    size = (max(6, 3.0 * len(panels)), 0.8 + 2.6 * len(dtypes))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(dtypes), len(panels), sharey=True, squeeze=False)
    lines = {}
    for dtype, row in zip(dtypes, grid, strict=True):
        row[0].set_ylabel("time / floor")
        for panel, axes in zip(panels, row, strict=True):
            ours = [r for r in results if (r.panel, r.dtype) == (panel, dtype)]
            for colour, name in enumerate(names):
                if points := sorted(
                    (r.shape.m, r.times[name] / r.floor) for r in ours if name in r.times
                ):
                    width = 2.5 if name == "manymat" else 1
                    xs, ys = zip(*points, strict=True)
                    (lines[name],) = axes.loglog(xs, ys, ".-", color=f"C{colour}", linewidth=width)
            axes.axhline(1, color="black", linewidth=0.8)
            axes.set(title=f"{panel}, {dtype}", xlabel="rows")
            axes.set_xticks(ticks, map(str, ticks))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
            axes.grid(alpha=0.25)
    figure.suptitle(f"{device}: lower is faster")
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=len(names))
    figure.savefig(path, dpi=110)


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"
