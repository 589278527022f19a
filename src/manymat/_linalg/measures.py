"""Norms, conditions, ranks and powers. Each is a few calls of other functions."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from manymat._arrays import interpreter_for
from manymat._errors import LinAlgError
from manymat._linalg.calls import built_on_others, scalar_if_single, wrap_like
from manymat._linalg.eigen import eigvalsh
from manymat._linalg.lu import inv
from manymat._linalg.options import as_flag
from manymat._linalg.product import matmul
from manymat._linalg.singular import svdvals
from manymat._linalg.triangles import as_matrices
from manymat._ops.algebra import COLUMNS, ROWS, identity, largest, on_diagonal
from manymat._runtime import Array

_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


@built_on_others
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro", check: bool = True) -> Any:
    """A norm of each matrix, as `numpy.linalg.matrix_norm`.

    Parameters
    ----------
    x : (..., m, n) array
    keepdims : bool
        Whether the result has two more axes, of length 1.
    ord : "fro", "nuc", 1, -1, 2, -2, inf or -inf
    check : bool
        As for `svd`, which "nuc", 2 and -2 call.
    """
    norms = _norms(as_matrices(x, "x", is_square=False), _as_order(ord, "ord"), check)
    return norms[..., None] if as_flag(keepdims, "keepdims") else scalar_if_single(norms[..., 0])


@built_on_others
def cond(x: Any, p: Any = None, *, check: bool = True) -> Any:
    """The condition number of each matrix, as `numpy.linalg.cond`. A singular one gives infinity.

    `p` is an order of `matrix_norm`, by default 2. Only for 2 and -2 may `x` be rectangular.
    """
    order = 2 if p is None else _as_order(p, "p")
    a, xp = as_matrices(x, "x", is_square=order not in (2, -2)), interpreter_for((x,))
    if 0 in a.shape[-2:]:
        raise LinAlgError("cond is not defined on empty arrays")
    with xp.silently():
        if order in (2, -2):
            s = svdvals(a, check=check)
            ratio = s[..., 0] / s[..., -1] if order == 2 else s[..., -1] / s[..., 0]
        else:
            ratio = (_norms(a, order, check) * _norms(inv(a, check=False), order, check))[..., 0]
    is_singular = xp.isnan(ratio) & ~xp.isnan(a).any(COLUMNS).any(COLUMNS)
    return scalar_if_single(xp.where(is_singular, math.inf, ratio))


@built_on_others
def matrix_rank(
    A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None, check: bool = True
) -> Any:
    """How many singular values of each matrix are over a cutoff, as `numpy.linalg.matrix_rank`.

    Parameters
    ----------
    A : (n,) or (..., m, n) array
        If it is not finite, its rank is 0.
    tol, rtol : number or (...) array
        The cutoff, or its ratio to the largest value: by default max(m, n) times epsilon.
    hermitian : bool
        Whether only the lower triangle is used.
    check : bool
        As for `svd`.
    """
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    xp = interpreter_for((A, tol, rtol))
    if (a := xp.array(A, "A")).ndim < 2:
        return (a != 0).any() * 1
    is_hermitian = as_flag(hermitian, "hermitian")
    a = as_matrices(a, "A", is_hermitian)
    s = abs(eigvalsh(a, check=check)) if is_hermitian else svdvals(a, check=check)

    def as_column(value: Any, name: str) -> Any:
        return value if isinstance(value, (int, float)) else xp.array(value, name)[..., None]

    if tol is None:
        epsilon = 2.0**-52 if xp.dtype_name(s) == "float64" else 2.0**-23  # as it was computed
        rtol = max(a.shape[-2:]) * epsilon if rtol is None else rtol
        return (s > largest(xp, s) * as_column(rtol, "rtol")).sum(-1)
    return (s > as_column(tol, "tol")).sum(-1)


@built_on_others
def matrix_power(a: Any, n: int, *, check: bool = True) -> Any:
    """Each matrix to a whole power, as `numpy.linalg.matrix_power`. Integers give float64.

    For a negative `n`, `check` is as for `inv`.
    """
    try:
        power = operator.index(n)
    except TypeError:
        raise TypeError("exponent must be an integer") from None
    base, xp = as_matrices(a, "a"), interpreter_for((a,))
    if power == 0:
        nowhere = on_diagonal(xp, base) & False  # but so it has the batch, and a derivative
        return wrap_like(a, xp.where(nowhere, base, identity(xp, base)))
    found = base = inv(base, check=check) if power < 0 else base
    for digit in f"{abs(power):b}"[1:]:
        found = matmul(found, found)
        found = matmul(found, base) if digit == "1" else found
    return wrap_like(a, found * 1 if power == 1 else found)  # never the input itself


def _as_order(order: Any, name: str) -> Any:
    order = "fro" if order is None or (isinstance(order, str) and order == "f") else order
    if not isinstance(order, (str, int, float, np.number)) or order not in _ORDERS:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, _ORDERS))}, not {order!r}")
    return order


def _norms(a: Array, order: Any, check: bool) -> Array:
    """With one last axis."""
    xp = interpreter_for((a,))
    if order == "fro":
        # In units of the largest entry, no square leaves the range. A 0 keeps a finite gradient.
        peak = largest(xp, largest(xp, abs(a)), ROWS)
        is_plain = (peak > 0) & (peak < math.inf)
        parts, unit = (a.real, a.imag) if xp.is_complex(a) else (a,), xp.where(is_plain, peak, 1)
        squares: Any = sum((xp.where(is_plain, x, 1) / unit) ** 2 for x in parts)
        return peak[..., 0] * xp.sqrt(squares.sum((ROWS, COLUMNS)))[..., None]
    if order == "nuc":
        return svdvals(a, check=check).sum(-1)[..., None]
    if abs(order) == 2:
        values = svdvals(a, check=check)
    else:
        values = abs(a).sum(ROWS if abs(order) == 1 else COLUMNS)
    if order < 0 and not values.shape[-1]:
        raise ValueError(f"an empty matrix has no norm of order {order}")
    return largest(xp, values) if order > 0 else -largest(xp, -values)
