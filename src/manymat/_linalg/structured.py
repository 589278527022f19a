"""SciPy's `assume_a`."""

from __future__ import annotations

from typing import Any

from manymat._arrays import interpreter_for
from manymat._arrays.promotion import promoted
from manymat._errors import LinAlgError
from manymat._linalg.calls import apply
from manymat._linalg.cholesky import cho_solve, cholesky
from manymat._linalg.ragged import Ragged
from manymat._linalg.triangles import as_matrices
from manymat._linalg.triangular import solve_triangular
from manymat._ops import lu
from manymat._ops.algebra import mirrored, transpose, triangle
from manymat._runtime import Array

_SHORT = {"gen": "general", "sym": "symmetric", "her": "hermitian", "pos": "positive definite"}
_WIDTHS = {"diagonal": 0, "tridiagonal": 1}
_KINDS = (*_SHORT.values(), *_WIDTHS, "banded", "lower triangular", "upper triangular")


def solve_assuming(
    kind: Any, lower: bool, a: Any, b: Any, check: bool, return_info: bool, out: Array
) -> Any:
    if not isinstance(kind, str) or (kind := _SHORT.get(kind, kind)) not in _KINDS:
        raise ValueError(f"assume_a must be one of {', '.join(map(repr, _KINDS))}, not {kind!r}")
    if isinstance(a, Ragged) and kind != "general":
        raise TypeError("assume_a cannot be used with a Ragged; cholesky and cho_solve take one")
    if kind.endswith("triangular"):
        is_lower = kind.startswith("lower")
        return solve_triangular(a, b, lower=is_lower, out=out, check=check, return_info=return_info)
    if kind == "positive definite":
        return _by_cholesky(lower, a, b, check, return_info, out)
    xp, uplo = interpreter_for((a,)), "L" if lower else "U"
    if kind == "hermitian":
        a = mirrored(xp, as_matrices(a, "a"), uplo)
    elif kind == "symmetric":
        a = as_matrices(a, "a")
        a = triangle(xp, a, uplo) + transpose(triangle(xp, a, uplo, is_strict=True))
    elif kind in _WIDTHS:
        a = xp.triu(xp.tril(as_matrices(a, "a"), _WIDTHS[kind]), -_WIDTHS[kind])
    return apply(lu.solve, (a, b), (), check, return_info, out, b)


def _by_cholesky(lower: bool, a: Any, b: Any, check: bool, return_info: bool, out: Array) -> Any:
    xp = interpreter_for(given := (a, b))
    (a, b), rounded = promoted(xp, lu.solve, (a, b))  # the factor needs the precision of both
    try:
        c = cholesky(a, lower=lower, check=check, return_info=return_info)
    except LinAlgError:
        if out is not None:  # which is filled before an error is raised
            _by_cholesky(lower, *given, False, False, out)
        raise
    c, info = c if return_info else (c, None)
    x, zeros = cho_solve((c, lower), b, out=None if rounded else out, return_info=True)
    if rounded:
        x = xp.converted(x, rounded) if out is None else xp.write(out, xp.converted(x, rounded))
    return (x, info + zeros) if return_info else x
