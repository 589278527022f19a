"""Positive definite matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._foreign import takes_any_array
from manymat._generated import bindings
from manymat._linalg.calls import (
    checked,
    one_result,
    result_or_raise,
    solution_from,
    square,
    wanted_info,
)
from manymat._promotion import as_flag, as_pair, promote, same_for_all, to_common_dtype, wrap_like
from manymat._runtime import Array


@takes_any_array
def cholesky(
    a: Any,
    /,
    *,
    upper: bool = False,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The Cholesky factor of each matrix, as `numpy.linalg.cholesky`.

    Parameters
    ----------
    a : (..., n, n) array
        Hermitian and positive definite. Only the triangle that the factor has is used.
    upper : bool
        Whether to give the U of `a = U^H U`, and not the L of `a = L L^H`.
    out, check, return_info
        As for `inv`. A matrix's `info` is the order of its first leading block that is not
        positive definite.
    """
    matrices, info = square(a, "a"), wanted_info(check, return_info)
    uplo = "U" if as_flag(upper, "upper") else "L"
    if check and not return_info:
        fault = "Matrix is not positive definite"
        factor = result_or_raise(bindings.cholesky, (matrices,), out, fault, uplo=uplo)
        return wrap_like(a, factor) if out is None else out
    out, info = one_result(bindings.cholesky, matrices, out, like=a, uplo=uplo, info=info)
    return checked(out, info, return_info)


@takes_any_array
def cho_solve(
    c_and_lower: tuple[Any, Any],
    b: Any,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The solution of each system from its Cholesky factor, as `scipy.linalg.cho_solve`.

    Parameters
    ----------
    c_and_lower : (..., n, n) array and bool
        The factor, and whether it is the lower triangle. The other may hold anything.
    b : (n,) or (..., n, k) array
        A vector only if it is 1-D. Batch axes broadcast.
    overwrite_b, check_finite
        Ignored.
    out, check, return_info
        As for `solve_triangular`.
    """
    c, lower = as_pair(c_and_lower, "c_and_lower")
    if isinstance(lower, np.ndarray):
        lower = same_for_all(lower, "lower")
    inputs = to_common_dtype(square(c, "c"), promote(b, "b"))
    uplo = "L" if as_flag(lower, "lower") else "U"
    return solution_from(bindings.cho_solve, inputs, out, check, return_info, uplo=uplo)
