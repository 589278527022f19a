"""Eigenvalues and eigenvectors."""

from __future__ import annotations

from typing import Any, NamedTuple

from manymat._linalg.calls import apply, offers
from manymat._linalg.options import as_flag
from manymat._linalg.triangles import as_lower, triangle_letter
from manymat._ops import eigen, general_eigen, pencil
from manymat._ops.op import Op
from manymat._runtime import Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


@offers(general_eigen.eig)
def eig(a: Any, *, check: bool = True, return_info: bool = False) -> Any:
    """The `(eigenvalues, eigenvectors)` of each matrix, as `numpy.linalg.eig`, but always complex.

    The values are in no order, but a real matrix's conjugate pairs are neighbours. Each vector is a
    column of length 1, whose largest entry is real and positive.

    Parameters
    ----------
    a : (..., n, n) array
        Of order up to 512. It is balanced first.
    check, return_info
        As for `inv`. A matrix fails only if the iteration reaches its cap; `info` then counts the
        eigenvalues that were left.
    """
    return apply(general_eigen.eig, (a,), (), check, return_info, like=a, pack=EigResult)


@offers(general_eigen.eigvals)
def eigvals(
    a: Any, *, out: Array | None = None, check: bool = True, return_info: bool = False
) -> Any:
    """The eigenvalues alone, as `numpy.linalg.eigvals`. See `eig`, and `inv` for `out`."""
    return apply(general_eigen.eigvals, (a,), (), check, return_info, out)


@offers(eigen.eigh)
@offers(pencil.eigh_pencil)
def eigh(
    a: Any,
    UPLO: Any = "L",
    *,
    b: Any = None,
    lower: bool | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The `(eigenvalues, eigenvectors)` of each Hermitian matrix, as `numpy.linalg.eigh`.

    Eigenvalues are in increasing order, and the vectors are orthonormal columns. Their derivative
    is NaN at a tie, where those of `sqrtmh`, `logmh`, `expmh` and `powmh` are right.

    Parameters
    ----------
    a : (..., n, n) array
        Of order up to 1024. The imaginary part of the diagonal is not used.
    UPLO : "L" or "U"
        Whether the lower or the upper triangle is used. An array in this place is `b`.
    b : (..., n, n) array, optional
        Positive definite. As in `scipy.linalg.eigh`, the vectors then have `a @ v = w * b @ v`,
        and are orthonormal in its inner product.
    lower : bool, optional
        SciPy's way to say `UPLO`.
    check, return_info
        As for `inv`. A matrix fails if `b` is not definite, or if the iteration reaches its cap;
        `info` then counts the off-diagonal entries that were left.
    """
    call = _problem(eigen.eigh, pencil.eigh_pencil, a, UPLO, b, lower)
    return apply(*call, check, return_info, like=a, pack=EighResult)


@offers(eigen.eigvalsh)
@offers(pencil.eigvalsh_pencil)
def eigvalsh(
    a: Any,
    UPLO: Any = "L",
    *,
    b: Any = None,
    lower: bool | None = None,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The eigenvalues alone, as `numpy.linalg.eigvalsh`. See `eigh`, and `inv` for `out`."""
    call = _problem(eigen.eigvalsh, pencil.eigvalsh_pencil, a, UPLO, b, lower)
    return apply(*call, check, return_info, out)


def _problem(
    standard: Op, general: Op, a: Any, second: Any, b: Any, lower: bool | None
) -> tuple[Op, tuple[Any, ...], tuple[str, ...]]:
    if not isinstance(second, str) and (
        hasattr(second, "shape") or isinstance(second, (list, tuple))
    ):
        if b is not None:
            raise TypeError("b is given twice: in the second place, and by name")
        second, b = "L", second
    letter = triangle_letter("L" if second is None else second)
    if lower is not None:
        if as_flag(lower, "lower") and letter == "U":
            raise ValueError("UPLO='U' contradicts lower=True")
        letter = "L" if lower else "U"
    if b is None:
        return standard, (a,), (letter,)
    return general, (as_lower(a, "a", letter), as_lower(b, "b", letter)), ()
