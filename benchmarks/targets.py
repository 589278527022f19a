"""Holds the speeds that manymat must reach, and judges the CSV files of `manymat bench` by them.

Those on a GPU are for an H100. Exits with 1 if one is missed.
"""

from __future__ import annotations

import argparse
import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from manymat._bench.report import Result
from manymat._bench.shapes import GRID, LAYOUTS, TALL, Shape

T = TypeVar("T")
Limits = tuple[float, float]  # of the time over the floor: the most that is allowed, and the aim
Verdict = tuple[bool, str]

# For square matrices and one column, by the largest order of the grid that they apply to.
FACTORIZATIONS: dict[str, dict[int, Limits]] = {
    "lu_factor": {8: (1.2, 1.05), 16: (1.45, 1.15), 32: (2.1, 1.5), 64: (3.3, 2), 128: (6.5, 3.5)},
    "inv": {8: (1.25, 1.05), 16: (1.7, 1.2), 32: (2.7, 1.7), 64: (3.9, 2.5), 128: (8, 4.5)},
    "solve": {8: (1.6, 1.1), 16: (2.8, 1.7), 32: (4.2, 2.6), 64: (6.5, 4), 128: (13, 7)},
    "solve_triangular": {8: (2, 1.6), 16: (2, 1.75), 32: (2, 1.5), 64: (2, 1.3), 128: (2, 1.2)},
    "qr": {8: (1.4, 1.1), 16: (2.3, 1.4), 32: (4, 2.2), 64: (7, 3.5), 128: (16, 7)},
    "cholesky": {8: (1.2, 1.05), 16: (1.4, 1.1), 32: (2, 1.3), 64: (3, 1.8), 128: (5.5, 3)},
}
ONE_COLUMN = FACTORIZATIONS | {
    "qr_reduced": {8: (1.3, 1.1), 16: (1.8, 1.3), 32: (2.8, 2), 64: (4.8, 3.3), 128: (11, 7)},
    "matmul": dict.fromkeys((4, 8, 16, 32, 64, 128), (1.3, 1.05)),
}
# With as many columns as the order; perhaps for one dtype.
N_COLUMNS: dict[str, dict[int, Limits]] = {
    "solve": {
        4: (1.3, 1.05),
        8: (1.5, 1.1),
        16: (2, 1.3),
        32: (2.6, 1.7),
        64: (4.5, 2.8),
        128: (9, 6),
    },
    "solve_triangular": {64: (2.5, 1.5), 128: (4, 2.5)},
    "matmul": {64: (1.4, 1.1), 128: (2.1, 1.7)},
    "matmul float64": {64: (1.2, 1.05), 128: (1.4, 1.05)},
}
# For each of the benchmark's tall shapes.
FITS: dict[str, Sequence[Limits]] = {
    "lstsq": [(4, 2), (6, 3), (6, 3), (5, 2), (6, 2.5), (50, 25), (20, 10)],
    "gelsy": [(2.5, 1.3), (3, 1.5), (3.5, 1.5), (4.5, 1.5), (5.5, 2), (9, 5), (9, 5)],
}
COMPLEX_ALLOWANCE = 1.5
BETWEEN_SAMPLES = 1.5  # for an order that a table other than the first skips, over the next one's
OVER_C_ORDER = 1.25  # the time with the input in another layout
OVER_NEXT_ON_GRID = 1.1  # the time of an order between two of the grid, over the larger one's

# A peer's time over ours, at least. NumPy and we get one thread each.
OVER_PEER: dict[str, dict[str, dict[int, float]]] = {
    "cupy": {"eigh": {4: 10, 8: 4, 32: 1.5}},
    "torch": {"svd": {8: 20, 16: 4, 32: 1.5}},
    "numpy": {name: {4: 12, 8: 4, 16: 2, 32: 1.3, 256: 0.9} for name in ("inv", "solve")}
    | {"cholesky": {16: 1, 256: 0.9}}
    | {name: {16: 1} for name in ("qr", "eigh", "svd")},
}


def over_floor(operation: str, dtype: str, shape: Shape) -> Limits | None:
    m, n, nrhs = shape
    found, allowance = None, COMPLEX_ALLOWANCE if "complex" in dtype else 1
    if (m, n) in TALL and nrhs == 1 and operation in FITS:
        found = FITS[operation][TALL.index((m, n))]
    elif m == n in GRID and nrhs in (1, n):
        table = ONE_COLUMN if nrhs == 1 else N_COLUMNS
        limits = table.get(f"{operation} {dtype}") or table.get(operation, {})
        found = _at(limits, n)
        if n not in limits and limits is not FACTORIZATIONS.get(operation):
            allowance *= BETWEEN_SAMPLES
    return found and (found[0] * allowance, found[1])


def verdicts(result: Result, on_gpu: bool, of_next: float | None = None) -> Iterator[Verdict]:
    """`of_next` is our time at the next order of the grid."""
    operation, dtype, times, (m, n, nrhs) = (
        result.operation,
        result.dtype,
        result.times,
        result.shape,
    )
    ours, is_plain = times["manymat"], m == n and nrhs == 1
    for peer, table in OVER_PEER.items():
        least = _at(table.get(operation, {}), n)
        if least and is_plain and peer in times and "complex" not in dtype:
            yield times[peer] >= least * ours, f"{least:g} x {peer}"
    if not on_gpu:
        return
    must_lead = operation in FACTORIZATIONS and (n <= GRID[-1] or operation == "solve_triangular")
    if is_plain and must_lead and (best := result.best_peer):
        yield times[best] >= ours, f"1 x {best}"
    if limits := over_floor(operation, dtype, result.shape):
        most, aim = limits
        floors = ours / result.floor
        yield floors <= most, f"{floors:.2f} floors; at most {most:.3g}, and the aim is {aim:g}"
    if of_next:
        yield ours <= OVER_NEXT_ON_GRID * of_next, f"{ours / of_next:.2f} x the grid's next"
    for layout in LAYOUTS.keys() & times.keys():
        yield times[layout] <= OVER_C_ORDER * ours, f"{layout} {times[layout] / ours:.2f}"


def _at(limits: Mapping[int, T], n: int) -> T | None:
    return next((limit for order, limit in limits.items() if n <= order), None)


def _read(path: Path) -> Iterator[tuple[Result, bool]]:
    """Each result, and whether it is a GPU's."""
    for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines()):
        times = {key[:-3]: float(text) for key, text in row.items() if key[-3:] == "_ns" and text}
        shape = Shape(*(int(row[name]) for name in Shape._fields))
        result = Result(row["operation"], row["dtype"], shape, times.pop("floor"), times)
        yield result, "one thread" not in row["device"]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path, metavar="CSV")
    results = [each for path in parser.parse_args(arguments).tables for each in _read(path)]
    ours = {(r.operation, r.dtype, r.shape): r.times.get("manymat") for r, _ in results}
    is_missed = False
    for result, on_gpu in results:
        case, n, of_next = (result.operation, result.dtype), result.shape.n, None
        if result.shape == (n, n, 1) and n not in GRID and result.operation in FACTORIZATIONS:
            larger = min((order for order in GRID if order > n), default=0)
            of_next = ours.get((*case, Shape(larger, larger)))
        is_right = "manymat" in result.times
        for is_met, target in verdicts(result, on_gpu, of_next) if is_right else [(False, "WRONG")]:
            print("met   " if is_met else "MISSED", *case, f"{result.shape}: {target}")
            is_missed |= not is_met
    return int(is_missed)


if __name__ == "__main__":
    raise SystemExit(main())
