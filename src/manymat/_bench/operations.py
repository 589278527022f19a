"""What the benchmark knows of each operation: its input, its least traffic, and its check."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from manymat._backends import Array
from manymat._bench import residuals
from manymat._bench.targets import GRID


class Operation(NamedTuple):
    residual: Callable[..., Array]  # of the inputs and then the outputs
    # For order n: how many entries it reads and writes, and how many reals and int32s besides.
    entries: Callable[[int], int]
    reals: Callable[[int], int] = lambda n: 0
    integers: Callable[[int], int] = lambda n: 0
    prepare: Callable[[Array], Array] = lambda a: a  # makes its matrices from random ones
    sides: Callable[[int], int] = lambda n: 0  # the columns of its second input
    keywords: Mapping[str, Any] = {"check": False}
    # Defaults, which are smaller where the peers would take hours or run out of memory.
    orders: Sequence[int] = GRID
    mebibytes: int = 256


def _identity(a: Array) -> Array:
    return np.asarray(np.eye(a.shape[-1], dtype=a.dtype), like=a)


def _hermitian(a: Array) -> Array:
    return (a + residuals.adjoint(a)).copy("C")


def _lu_residual(a: Array, lu: Array, piv: Array) -> Array:
    return residuals.lu_residual(a, lu, piv if isinstance(piv, np.ndarray) else piv.get())


def _inverse_residual(a: Array, x: Array) -> Array:
    """Libraries differ in whether they make X A - I or A X - I small."""
    right = residuals.inverse_residual(a.swapaxes(1, 2), x.swapaxes(1, 2))
    return np.minimum(residuals.inverse_residual(a, x), right)


def _cholesky_residual(a: Array, factor: Array) -> Array:
    return residuals.factors_residual(a, np.tril(factor), residuals.adjoint(np.tril(factor)))


_TO_32 = tuple(n for n in GRID if n <= 32)

OPERATIONS = {
    "lu_factor": Operation(_lu_residual, lambda n: 2 * n * n, integers=lambda n: n),
    "inv": Operation(_inverse_residual, lambda n: 2 * n * n),
    "solve": Operation(residuals.solve_residual, lambda n: n * n + 2 * n, sides=lambda n: 1),
    "solve_triangular": Operation(
        residuals.solve_residual,
        lambda n: n * (n + 1) // 2 + 2 * n,
        # The solution for a plain random triangle would overflow.
        prepare=lambda a: np.tril(a / a.shape[-1]) + 2 * _identity(a),
        sides=lambda n: 1,
        keywords={"check": False, "lower": True},
    ),
    "matmul": Operation(
        residuals.product_residual, lambda n: 3 * n * n, sides=lambda n: n, keywords={}
    ),
    "qr": Operation(
        lambda a, h, tau: residuals.raw_qr_residual(a, h.swapaxes(1, 2), tau),
        lambda n: 2 * n * n + n,
        keywords={"check": False, "mode": "raw"},
    ),
    "cholesky": Operation(
        _cholesky_residual,
        lambda n: 2 * n * n,
        prepare=lambda a: _hermitian(a) + (4 * a.shape[-1] + 20) * _identity(a),
    ),
    "eigh": Operation(
        residuals.eigh_residual,
        lambda n: 2 * n * n,
        lambda n: n,
        prepare=_hermitian,
        orders=_TO_32,
        mebibytes=32,
    ),
    "svd": Operation(
        residuals.svd_residual, lambda n: 3 * n * n, lambda n: n, orders=_TO_32, mebibytes=32
    ),
}
