"""Eigenvalues and eigenvectors of Hermitian matrices."""

from __future__ import annotations

from typing import Any, NamedTuple

from manymat._linalg.calls import apply, offers
from manymat._ops import eigen
from manymat._runtime import Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


@offers(eigen.eigh)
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
    return apply(eigen.eigh, (a,), (_triangle(UPLO),), check, return_info, like=a, pack=EighResult)


@offers(eigen.eigvalsh)
def eigvalsh(
    a: Any,
    UPLO: str = "L",
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The eigenvalues alone, as `numpy.linalg.eigvalsh`. See `eigh`, and `inv` for `out`."""
    return apply(eigen.eigvalsh, (a,), (_triangle(UPLO),), check, return_info, out)


def _triangle(letter: object) -> str:
    if not isinstance(letter, str) or letter not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {letter!r}")
    return letter.upper()
