"""Solves with band matrices, in time and memory proportional to their order."""

from __future__ import annotations

import operator
from typing import Any

from manymat._arrays import interpreter_for
from manymat._errors import LinAlgError
from manymat._linalg.calls import apply, offers
from manymat._linalg.options import as_pair
from manymat._linalg.triangles import as_matrices
from manymat._ops import banded
from manymat._ops.algebra import ROWS, transpose
from manymat._runtime import Array


def _by_columns(call: Any, columns: Array, b: Array, **keywords: Any) -> Any:
    width = columns.shape[-1]
    return call(((width - 1) // 2, width // 2), columns.swapaxes(-1, -2), b, **keywords)


@offers(banded.solve_banded, _by_columns)
def solve_banded(
    l_and_u: tuple[int, int],
    ab: Any,
    b: Any,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The solution of each banded system, with row exchanges, as `scipy.linalg.solve_banded`.

    Parameters
    ----------
    l_and_u : pair of int
        How many diagonals lie below the main one, and above it.
    ab : (..., l + u + 1, n) array
        `ab[..., u + i - j, j]` is entry (i, j). The corners that this leaves out are not used.
    b : (n,) or (..., n, k) array
        A vector only if it is 1-D. Batch axes broadcast.
    overwrite_ab, overwrite_b, check_finite
        Ignored.
    out, check, return_info
        As for `solve`, but only a pivot that cancels to zero in one step fails.
    """
    below, above = map(operator.index, as_pair(l_and_u, "l_and_u"))
    bands = as_matrices(ab, "ab", is_square=False)
    if min(below, above) < 0 or bands.shape[-2] != below + above + 1:
        raise ValueError(
            f"ab has {bands.shape[-2]} rows, but must have l + u + 1 for l = {below}, u = {above}"
        )
    if not 0 <= above - below <= 1:  # the kernel has the main diagonal in the middle
        more = max(0, below - above), max(0, above - 1 - below)
        bands = interpreter_for((bands,)).pad(bands, ROWS, *more)
    return apply(banded.solve_banded, (transpose(bands), b), ("N",), check, return_info, out)


@offers(banded.solve_tridiagonal)
def solve_tridiagonal(
    dl: Any,
    d: Any,
    du: Any,
    b: Any,
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The solution of each tridiagonal system, with row exchanges.

    Parameters
    ----------
    dl, d, du : (..., n - 1), (..., n) and (..., n - 1) arrays
        The diagonals, from the lowest.
    b, out, check, return_info
        As for `solve_banded`.
    """
    xp = interpreter_for((dl, d, du, b))
    dl, d, du = xp.array(dl, "dl"), xp.array(d, "d"), xp.array(du, "du")
    if not d.ndim:
        raise LinAlgError("d must have shape (..., n), not ()")
    length = max(d.shape[-1] - 1, 0)
    for name, x in ("dl", dl), ("du", du):
        if tuple(x.shape[-1:]) != (length,):
            raise LinAlgError(f"{name} has shape {tuple(x.shape)}, but must have (..., {length})")
    return apply(banded.solve_tridiagonal, (dl, d, du, b), ("N",), check, return_info, out)
