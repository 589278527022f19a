"""The sizes that the benchmark times."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from manymat._ops.op import Op

GRID = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256)
TALL = ((16, 3), (64, 7), (100, 6), (1024, 6), (4096, 6), (64, 32), (256, 32))
# Other layouts of the input, and the order to which each is timed.
LAYOUTS = {"column_major": 256, "batch_last": 16}


class Shape(NamedTuple):
    """Of the first matrix; and the columns of the second, such as right-hand sides."""

    m: int
    n: int
    nrhs: int = 1

    def __str__(self) -> str:
        matrix = str(self.n) if self.m == self.n else f"{self.m}x{self.n}"
        return matrix + f", {self.nrhs} columns" * (self.nrhs > 1)

    def sizes(self, op: Op) -> dict[str, int]:
        rows, columns = _first_matrix(op)
        return dict.fromkeys(op.routine.dims, self.nrhs) | {rows: self.m, columns: self.n}


def shapes_for(
    op: Op, matrices: Sequence[tuple[int, int]] | None, columns: Sequence[int | None]
) -> Iterator[Shape]:
    """Those that the op takes. In `columns`, None stands for the order of a square matrix."""
    own = {*_first_matrix(op)}
    # For the iterations, which have limits, larger orders would take the peers hours.
    orders = [n for n in GRID if n <= 32 or not op.routine.limits]
    for m, n in matrices or [*zip(orders, orders, strict=True), *TALL]:
        counts = [count or (n if m == n else 1) for count in columns]
        if m == n or len(own) == 2:
            for count in dict.fromkeys(counts if len(op.routine.dims) > len(own) else [1]):
                yield Shape(m, n, count)


def _first_matrix(op: Op) -> tuple[str, str]:
    axes = op.inputs[op.main].axes
    return axes[0][0], axes[-1][0]
