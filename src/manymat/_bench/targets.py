"""The speeds that manymat holds itself to, in float32 and float64."""

from __future__ import annotations

GRID = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256)

# Time over the floor on an H100, at most, by the largest order of the grid that it applies to.
_OVER_FLOOR = {
    "lu_factor": {8: 1.2, 16: 1.45, 32: 2.1, 64: 3.3, 128: 6.5},
    "inv": {8: 1.25, 16: 1.7, 32: 2.7, 64: 3.9, 128: 8.0},
    "solve": {8: 1.6, 16: 2.8, 32: 4.2, 64: 6.5, 128: 13.0},
    "solve_triangular": {128: 2.0},
    "qr": {8: 1.4, 16: 2.3, 32: 4.0, 64: 7.0, 128: 16.0},
    "cholesky": {8: 1.2, 16: 1.4, 32: 2.0, 64: 3.0, 128: 5.5},
}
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


def most_over_floor(operation: str, dtype: str, n: int) -> float | None:
    applies = dtype.startswith("float") and n in GRID
    return _at(_OVER_FLOOR.get(operation, {}), n) if applies else None


def next_on_grid(operation: str, n: int) -> int | None:
    applies = operation in _OVER_FLOOR and n not in GRID
    return next((order for order in GRID if order > n), None) if applies else None


def rival(kind: str, operation: str) -> str | None:
    """The peer that `least_speedup` is over, unless that is the best one."""
    return _OVER_PEER[kind].get(operation, (None,))[0]


def least_speedup(kind: str, operation: str, dtype: str, n: int, is_batch: bool) -> float | None:
    if not dtype.startswith("float"):
        return None
    if kind == "cpu" or (is_batch and operation in _OVER_PEER[kind]):
        return _at(_OVER_PEER[kind].get(operation, ("", {}))[1], n)
    if is_batch:
        return 1 if n == 256 and operation in _OVER_FLOOR else None
    return 1 if operation == "solve_triangular" and 2048 <= n <= 16384 else None


def _at(limits: dict[int, float], n: int) -> float | None:
    return next((limit for order, limit in limits.items() if n <= order), None)
