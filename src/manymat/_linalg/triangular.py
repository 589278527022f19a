"""Triangular solves."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._foreign import takes_any_array
from manymat._generated import bindings
from manymat._linalg.calls import solution_from, square
from manymat._promotion import as_flag, promote, to_common_dtype
from manymat._runtime import Array


@takes_any_array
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
    if not isinstance(trans, int | str | np.integer) or trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    letter = trans if isinstance(trans, str) else "NTC"[int(trans)]
    options = {
        "uplo": "L" if as_flag(lower, "lower") else "U",
        "trans": letter,
        "diag": "U" if as_flag(unit_diagonal, "unit_diagonal") else "N",
    }
    inputs = to_common_dtype(square(a, "a"), promote(b, "b"))
    return solution_from(bindings.solve_triangular, inputs, out, check, return_info, **options)
