"""Triangular solves."""

from __future__ import annotations

from typing import Any

from manymat._linalg.calls import apply, offers
from manymat._linalg.options import as_flag, trans_letter
from manymat._ops import triangular
from manymat._runtime import Array


@offers(triangular.solve_triangular, lower=True)
def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The solution of each triangular system, as `scipy.linalg.solve_triangular`.

    Parameters
    ----------
    a : (..., n, n) array
    b : (n,) or (..., n, k) array
        A vector only if it is 1-D. Batch axes broadcast.
    trans : 0, 1, 2, "N", "T" or "C"
        Solve with the matrix, its transpose or its conjugate transpose.
    lower : bool
        Whether the matrix is the lower triangle of `a`, or the upper. The other may hold anything.
    unit_diagonal : bool
        Whether the diagonal counts as 1, whatever it holds.
    overwrite_b, check_finite
        Ignored.
    out, check, return_info
        As for `solve`. A matrix is singular if its diagonal holds a zero. The solution is NaN
        then, and also if the diagonal is not finite.
    """
    options = (
        "L" if as_flag(lower, "lower") else "U",
        trans_letter(trans, ("N", "T", "C")),
        "U" if as_flag(unit_diagonal, "unit_diagonal") else "N",
    )
    return apply(triangular.solve_triangular, (a, b), options, check, return_info, out)
