"""Positive definite matrices."""

from __future__ import annotations

from typing import Any

from manymat._linalg.calls import apply, built_on_others, offers
from manymat._linalg.options import as_flag, as_pair
from manymat._ops import cholesky as ops
from manymat._runtime import Array


@offers(ops.cholesky)
def cholesky(
    a: Any,
    /,
    *,
    upper: bool | None = None,
    lower: bool | None = None,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The Cholesky factor of each matrix, as `numpy.linalg.cholesky`.

    Parameters
    ----------
    a : (..., n, n) array
        Hermitian and positive definite. Only the triangle that the factor has is used.
    upper, lower : bool
        Whether to give the U of `a = U^H U`, or the L of `a = L L^H`, which is the default.
    out, check, return_info
        As for `inv`. A matrix's `info` is the order of its first leading block that is not
        positive definite.
    """
    if lower is not None:
        if upper is not None:
            raise ValueError("give `upper` or `lower`, not both")
        upper = not as_flag(lower, "lower")
    uplo = "U" if as_flag(upper, "upper") else "L"
    return apply(ops.cholesky, (a,), (uplo,), check, return_info, out, a)


@built_on_others
def cho_factor(
    a: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The pair `(c, lower)` that `cho_solve` takes, as `scipy.linalg.cho_factor`."""
    lower = as_flag(lower, "lower")
    options = ("L" if lower else "U",)
    return apply(ops.cholesky, (a,), options, check, return_info, pack=lambda c: (c, lower))


@offers(ops.cho_solve, lambda call, c, b, **keywords: call((c, True), b, **keywords))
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
    if (
        not isinstance(lower, bool) and getattr(lower, "ndim", 0) > 0
    ):  # as SciPy's cho_factor gives it
        if lower.any() and not lower.all():
            raise ValueError("lower must be the same for every matrix")
        lower = bool(lower.all())
    uplo = "L" if as_flag(lower, "lower") else "U"
    return apply(ops.cho_solve, (c, b), (uplo,), check, return_info, out)
