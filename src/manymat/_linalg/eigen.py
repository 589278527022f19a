"""Eigenvalues and eigenvectors of Hermitian matrices."""

from __future__ import annotations

from typing import Any, NamedTuple

from manymat._foreign import takes_any_array
from manymat._generated import bindings
from manymat._linalg.calls import checked, one_result, square, wanted_info
from manymat._promotion import wrap_like
from manymat._runtime import Array

_FAULT = "Eigenvalues did not converge"


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


@takes_any_array
def eigh(a: Any, UPLO: str = "L", *, check: bool = True, return_info: bool = False) -> Any:
    """The `(eigenvalues, eigenvectors)` of each Hermitian matrix, as `numpy.linalg.eigh`.

    Eigenvalues are in increasing order, and the vectors are orthonormal columns.

    Parameters
    ----------
    a : (..., n, n) array
        Of order up to 1024. The imaginary part of the diagonal is not used.
    UPLO : "L" or "U"
        Whether the lower or the upper triangle is used.
    check, return_info
        As for `inv`. A matrix fails only if the iteration reaches its cap; `info` then counts the
        off-diagonal entries that were left.
    """
    info = wanted_info(check, return_info)
    w, v, info = bindings.eigh(square(a, "a"), uplo=_triangle(UPLO), info=info)
    return checked(EighResult(w, wrap_like(a, v)), info, return_info, _FAULT)


@takes_any_array
def eigvalsh(
    a: Any,
    UPLO: str = "L",
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The eigenvalues alone, as `numpy.linalg.eigvalsh`. See `eigh`, and `inv` for `out`."""
    matrices, uplo, info = square(a, "a"), _triangle(UPLO), wanted_info(check, return_info)
    out, info = one_result(bindings.eigvalsh, matrices, out, uplo=uplo, info=info)
    return checked(out, info, return_info, _FAULT)


def _triangle(letter: object) -> str:
    if not isinstance(letter, str) or letter not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {letter!r}")
    return letter
