"""The speeds that manymat holds itself to, in float32 and float64."""

from __future__ import annotations

# Time over the floor on an H100, at most, by the largest order that it applies to.
_OVER_FLOOR = {
    "lu_factor": {8: 1.2, 16: 1.45, 32: 2.1, 64: 3.3},
    "inv": {8: 1.25, 16: 1.7, 32: 2.7, 64: 3.9},
    "solve": {8: 1.6, 16: 2.8, 32: 4.2, 64: 6.5},
}
_GPU_ORDERS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)

# NumPy's time over ours, at least, for inv and solve on one thread each.
_OVER_NUMPY = {4: 12.0, 8: 4.0, 16: 2.0, 32: 1.3, 64: 0.9}

SMALL_CALL_OVER_EMPTY_LAUNCH = 2.0
FIRST_CALL_SECONDS = {"cold": 2.0, "cached": 0.1}


def most_over_floor(operation: str, dtype: str, n: int) -> float | None:
    applies = dtype.startswith("float") and n in _GPU_ORDERS
    return _at(_OVER_FLOOR[operation], n) if applies else None


def least_speedup_over_numpy(operation: str, dtype: str, n: int) -> float | None:
    return _at(_OVER_NUMPY, n) if dtype.startswith("float") and operation != "lu_factor" else None


def _at(limits: dict[int, float], n: int) -> float | None:
    return next((limit for order, limit in limits.items() if n <= order), None)
