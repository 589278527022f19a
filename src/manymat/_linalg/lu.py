"""Inverses, solves and determinants, by LU factorization."""

from __future__ import annotations

from typing import Any, NamedTuple

from manymat._linalg.calls import apply, offers
from manymat._linalg.options import as_flag, as_pair, trans_letter
from manymat._linalg.structured import solve_assuming
from manymat._ops import determinant, lu
from manymat._runtime import Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


@offers(lu.inv)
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
    return apply(lu.inv, (a,), (), check, return_info, out, a)


@offers(lu.solve)
def solve(
    a: Any,
    b: Any,
    *,
    assume_a: str | None = None,
    lower: bool = False,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The solution of each system `a @ x = b`, as `numpy.linalg.solve`.

    Parameters
    ----------
    a : (..., n, n) array
    b : (n,) or (..., n, k) array
        A vector only if it is 1-D. The batch axes of `a` and `b` broadcast.
    assume_a : str, optional
        As in `scipy.linalg.solve`: "general", "symmetric", "hermitian" or "positive definite", or
        "gen", "sym", "her" or "pos"; "diagonal", "tridiagonal", "banded", "lower triangular" or
        "upper triangular". What that leaves out of `a` is not used.
    lower : bool
        Whether a symmetric, Hermitian or definite matrix is in its lower triangle, or its upper.
    out, check, return_info
        As for `inv`. `out` may be `b`.
    """
    if assume_a is not None:
        return solve_assuming(assume_a, as_flag(lower, "lower"), a, b, check, return_info, out)
    return apply(lu.solve, (a, b), (), check, return_info, out, b)


@offers(determinant.det)
def det(a: Any, *, out: Array | None = None, check: bool = True, return_info: bool = False) -> Any:
    """The determinant of each matrix, as `numpy.linalg.det`.

    A singular matrix gives 0, and never raises. The keywords are otherwise as for `inv`.
    """
    return apply(determinant.det, (a,), (), check, return_info, out)


@offers(determinant.slogdet)
def slogdet(a: Any, *, check: bool = True, return_info: bool = False) -> Any:
    """Each determinant as `(sign, logabsdet)`, as `numpy.linalg.slogdet`.

    A singular matrix gives (0, -inf), and never raises. The keywords are otherwise as for `inv`.
    """
    return apply(determinant.slogdet, (a,), (), check, return_info, pack=SlogdetResult)


@offers(lu.lu_factor)
@offers(lu.lu_factor_npvt, pivot=False)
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
    op = lu.lu_factor if as_flag(pivot, "pivot") else lu.lu_factor_npvt
    return apply(op, (a,), (), check, return_info)


@offers(lu.lu_solve, lambda call, factors, piv, b, **keywords: call((factors, piv), b, **keywords))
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
    inputs = (*as_pair(lu_and_piv, "lu_and_piv"), b)
    return apply(lu.lu_solve, inputs, (trans_letter(trans),), check, return_info, out)
