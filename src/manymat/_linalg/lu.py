"""Inverses, solves and determinants, by LU factorization."""

from __future__ import annotations

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from manymat._foreign import takes_any_array
from manymat._generated import bindings
from manymat._linalg.calls import (
    as_columns,
    checked,
    failures,
    into,
    result_or_raise,
    scalar_if_single,
    solution_from,
    square,
    wanted_info,
)
from manymat._linalg.second_try import again_in_double, is_single
from manymat._promotion import (
    as_flag,
    as_pair,
    as_pivots,
    distinct,
    promote,
    to_common_dtype,
    wrap_like,
)
from manymat._runtime import UNWANTED, Array

# Up to this order, `solve` never stores factors.
_LARGEST_FUSED = 64


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


@takes_any_array
def inv(a: Any, *, out: Array | None = None, check: bool = True, return_info: bool = False) -> Any:
    """The inverse of each matrix, as `numpy.linalg.inv`.

    Parameters
    ----------
    a : (..., n, n) array
    out : (..., n, n) array, optional
        Where to put the result. It may be `a`.
    check : bool
        Whether to wait for the device, and raise `LinAlgError` if a matrix is singular.
        Either way, the result for a matrix that is singular or not finite is NaN.
    return_info : bool
        Never raise or wait, and return `(result, info)`. A matrix's `info` is 0, or the position
        of its first pivot that is zero or only rounding error, from 1.
    """
    matrices, info = square(a, "a"), wanted_info(check, return_info)
    if check and not return_info:
        x = result_or_raise(bindings.inv, (matrices,), out, "Singular matrix")
        return wrap_like(a, x) if out is None else out
    if out is None:
        x, info = bindings.inv(matrices, info=info)
        out = x if type(a) is type(x) else wrap_like(a, x)
    else:
        info = into(out, bindings.inv, matrices, info=info)
    return out if info is UNWANTED else checked(out, info, return_info)


@takes_any_array
def solve(
    a: Any, b: Any, *, out: Array | None = None, check: bool = True, return_info: bool = False
) -> Any:
    """The solution of each system `a @ x = b`, as `numpy.linalg.solve`.

    Parameters
    ----------
    a : (..., n, n) array
    b : (n,) or (..., n, k) array
        A vector only if it is 1-D. The batch axes of `a` and `b` broadcast.
    out, check, return_info
        As for `inv`. `out` may be `b`.
    """
    matrices, sides = to_common_dtype(square(a, "a"), promote(b, "b"))
    info = wanted_info(check, return_info)
    binding = bindings.solve if matrices.shape[-1] <= _LARGEST_FUSED else _solve_large
    if check and not return_info:
        x = result_or_raise(binding, (matrices, sides), as_columns(out, sides), "Singular matrix")
        return wrap_like(b, x[..., 0] if sides.ndim == 1 else x) if out is None else out
    if out is None:
        x, info = binding(matrices, sides, info=info)
        x = x[..., 0] if sides.ndim == 1 else x
        out = x if type(b) is type(x) else wrap_like(b, x)
    else:
        info = into(as_columns(out, sides), binding, matrices, sides, info=info)
    return out if info is UNWANTED else checked(out, info, return_info)


@takes_any_array
def det(a: Any, *, out: Array | None = None, check: bool = True, return_info: bool = False) -> Any:
    """The determinant of each matrix, as `numpy.linalg.det`.

    A singular matrix gives 0, and never raises. The keywords are otherwise as for `inv`.
    """
    matrices, info = square(a, "a"), None if return_info else UNWANTED
    if check and not return_info and is_single(matrices):
        value = result_or_raise(bindings.det, (matrices,), out, None)
        return scalar_if_single(value) if out is None else out
    if out is None:
        value, info = bindings.det(matrices, info=info)
        out = scalar_if_single(value)
    else:
        info = into(out, bindings.det, matrices, info=info)
    return (out, info) if return_info else out


@takes_any_array
def slogdet(a: Any, *, check: bool = True, return_info: bool = False) -> Any:
    """Each determinant as `(sign, logabsdet)`, as `numpy.linalg.slogdet`.

    A singular matrix gives (0, -inf), and never raises. The keywords are otherwise as for `inv`.
    """
    matrices = square(a, "a")
    tries_again = check and not return_info and is_single(matrices)
    sign, logarithm, info = bindings.slogdet(matrices, info=wanted_info(tries_again, return_info))
    if tries_again:
        again_in_double(bindings.slogdet, (matrices,), (sign, logarithm, info))
    result = SlogdetResult(scalar_if_single(sign), scalar_if_single(logarithm))
    return (result, info) if return_info else result


@takes_any_array
def lu_factor(
    a: Any,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    pivot: bool = True,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The LU factors `(lu, piv)` of each matrix, as `scipy.linalg.lu_factor`.

    Parameters
    ----------
    a : (..., m, n) array
    overwrite_a, check_finite
        Ignored.
    pivot : bool
        False exchanges no rows. That is stable only for matrices that need no pivoting, such as
        diagonally dominant ones.
    check : bool
        Whether to wait for the device, and give a `RuntimeWarning` if a pivot is zero.
    return_info : bool
        As for `inv`.
    """
    factor = bindings.lu_factor if as_flag(pivot, "pivot") else bindings.lu_factor_npvt
    matrices = promote(a, "a")
    lu, piv, info = factor(matrices, info=wanted_info(check, return_info))
    if return_info:
        return (lu, piv), info
    if check and again_in_double(factor, (matrices,), (lu, piv, info)):
        warnings.warn(failures(info, "A pivot is zero"), RuntimeWarning, stacklevel=3)
    return lu, piv


@takes_any_array
def lu_solve(
    lu_and_piv: tuple[Any, Any],
    b: Any,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The solution of each system from its `lu_factor`, as `scipy.linalg.lu_solve`.

    Parameters
    ----------
    lu_and_piv : (..., n, n) array and (..., n) array
    b : (n,) or (..., n, k) array
        A vector only if it is 1-D. Batch axes broadcast.
    trans : 0, 1 or 2
        Solve with the matrix, its transpose or its conjugate transpose.
    overwrite_b, check_finite
        Ignored.
    out, check, return_info
        As for `solve`. A pivot out of range gives an `info` of -2, or a `ValueError`.
    """
    if not isinstance(trans, int | np.integer) or not 0 <= trans <= 2:
        raise ValueError(f"trans must be 0, 1 or 2, not {trans!r}")
    lu, piv = as_pair(lu_and_piv, "lu_and_piv")
    lu, sides = to_common_dtype(square(lu, "lu"), promote(b, "b"))
    inputs = (lu, as_pivots(piv), sides)
    return solution_from(bindings.lu_solve, inputs, out, check, return_info, trans="NTC"[trans])


def _solve_large(a: Array, b: Array, **keywords: Any) -> tuple[Array, Array]:
    """A matrix that several problems share is factored once, and so needs workspace once."""
    shared = distinct(a, own_axes=2)
    if math.prod(shared.shape[:-2]) >= max(math.prod(x.shape[:-2]) for x in (a, b)):
        return bindings.solve(a, b, **keywords)
    lu, piv, _ = bindings.lu_factor(shared, info=UNWANTED)
    return bindings.lu_solve(np.broadcast_to(lu, a.shape), piv, b, **keywords)
