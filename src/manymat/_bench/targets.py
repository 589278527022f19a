"""The speeds that manymat holds itself to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

GRID = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256)

# Time over the floor on an H100, by the largest order of the grid that it applies to: the most
# that is allowed, and the aim.
_OVER_FLOOR: dict[str, dict[int, tuple[float, float]]] = {
    "lu_factor": {8: (1.2, 1.05), 16: (1.45, 1.15), 32: (2.1, 1.5), 64: (3.3, 2), 128: (6.5, 3.5)},
    "inv": {8: (1.25, 1.05), 16: (1.7, 1.2), 32: (2.7, 1.7), 64: (3.9, 2.5), 128: (8, 4.5)},
    "solve": {8: (1.6, 1.1), 16: (2.8, 1.7), 32: (4.2, 2.6), 64: (6.5, 4), 128: (13, 7)},
    "solve_triangular": {8: (2, 1.6), 16: (2, 1.75), 32: (2, 1.5), 64: (2, 1.3), 128: (2, 1.2)},
    "qr": {8: (1.4, 1.1), 16: (2.3, 1.4), 32: (4, 2.2), 64: (7, 3.5), 128: (16, 7)},
    "cholesky": {8: (1.2, 1.05), 16: (1.4, 1.1), 32: (2, 1.3), 64: (3, 1.8), 128: (5.5, 3)},
}
COMPLEX_ALLOWANCE = 1.5
# The time with the input in another layout over that in C order, at most, and to what order.
OVER_C_ORDER = 1.25
LAYOUTS = {"column_major": 256, "batch_last": 16}
# The time of an order between two of the grid over the larger one's, at most.
OVER_NEXT_ON_GRID = 1.1

# A peer's time over ours, at least. NumPy and we get one thread each.
_OVER_PEER = {
    "gpu": {
        "eigh": ("cupy", {4: 10.0, 8: 4.0, 32: 1.5}),
        "svd": ("torch", {8: 20.0, 16: 4.0, 32: 1.5}),
    },
    "cpu": dict.fromkeys(("inv", "solve"), ("numpy", {4: 12.0, 8: 4.0, 16: 2.0, 32: 1.3, 64: 0.9}))
    | dict.fromkeys(("qr", "cholesky", "eigh", "svd"), ("numpy", {16: 1.0})),
}

SMALL_CALL_OVER_EMPTY_LAUNCH = 2.0
FIRST_CALL_SECONDS = {"cold": 2.0, "cached": 0.1}


def over_floor(operation: str, dtype: str, n: int) -> tuple[float, float] | None:
    """The limit and the aim."""
    if not (found := _at(_OVER_FLOOR.get(operation, {}), n) if n in GRID else None):
        return None
    return found[0] * (1 if dtype.startswith("float") else COMPLEX_ALLOWANCE), found[1]


def next_on_grid(operation: str, n: int) -> int | None:
    applies = operation in _OVER_FLOOR and n not in GRID
    return next((order for order in GRID if order > n), None) if applies else None


def rival(kind: str, operation: str) -> str | None:
    """The peer that `least_speedup` is over, unless that is the best one."""
    return _OVER_PEER[kind].get(operation, (None,))[0]


def least_speedup(kind: str, operation: str, dtype: str, n: int, is_batch: bool) -> float | None:
    if not dtype.startswith("float"):
        return 1 if kind == "gpu" and is_batch and operation in _OVER_FLOOR else None
    if kind == "cpu" or (is_batch and operation in _OVER_PEER[kind]):
        return _at(_OVER_PEER[kind].get(operation, ("", {}))[1], n)
    if is_batch:
        return 1 if n == 256 and operation in _OVER_FLOOR else None
    return 1 if operation == "solve_triangular" and 2048 <= n <= 16384 else None


def _at(limits: Mapping[int, T], n: int) -> T | None:
    return next((limit for order, limit in limits.items() if n <= order), None)
