"""Functions of a matrix."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from manymat._linalg.calls import apply, offers
from manymat._linalg.triangles import as_lower, turned
from manymat._ops import exponential, hermitian
from manymat._ops import polar as polar_ops
from manymat._ops.algebra import adjoint
from manymat._runtime import Array


@offers(exponential.expm)
def expm(a: Any, *, out: Array | None = None, check: bool = True, return_info: bool = False) -> Any:
    """The exponential of each matrix, as `scipy.linalg.expm`. The keywords are as for `inv`."""
    return apply(exponential.expm, (a,), (), check, return_info, out)


@offers(polar_ops.polar)
def polar(a: Any, side: str = "right", *, check: bool = True, return_info: bool = False) -> Any:
    """The polar decomposition `(u, p)` of each matrix, as `scipy.linalg.polar`.

    Parameters
    ----------
    a : (..., m, n) array
    side : "right" or "left"
        Whether `a = u @ p` or `a = p @ u`. The columns or rows of u are orthonormal, and p is
        Hermitian and semidefinite.
    check, return_info
        As for `svd`.
    """
    if side == "right":
        return apply(polar_ops.polar, (a,), (), check, return_info)
    if side != "left":
        raise ValueError(f"side must be 'right' or 'left', not {side!r}")
    inputs = (turned(a, "a", is_square=False),)
    return apply(polar_ops.polar, inputs, (), check, return_info, pack=lambda u, p: (adjoint(u), p))


@offers(hermitian.sqrtmh)
def sqrtmh(
    a: Any,
    UPLO: str = "L",
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The semidefinite square root of each Hermitian matrix.

    Parameters
    ----------
    a : (..., n, n) array
        It fails if an eigenvalue is negative by more than rounding.
    UPLO
        As for `eigh`.
    out, check, return_info
        As for `inv`.
    """
    return apply(hermitian.sqrtmh, (as_lower(a, "a", UPLO),), (), check, return_info, out)


@offers(hermitian.logmh)
def logmh(
    a: Any,
    UPLO: str = "L",
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The logarithm of each Hermitian matrix, which must be positive definite. See `sqrtmh`."""
    return apply(hermitian.logmh, (as_lower(a, "a", UPLO),), (), check, return_info, out)


@offers(hermitian.expmh)
def expmh(
    a: Any,
    UPLO: str = "L",
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The exponential of each Hermitian matrix. See `sqrtmh`."""
    return apply(hermitian.expmh, (as_lower(a, "a", UPLO),), (), check, return_info, out)


@offers(hermitian.powmh, lambda call, p, a, **keywords: call(a, p, **keywords))
def powmh(
    a: Any,
    p: float,
    UPLO: str = "L",
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """Each Hermitian matrix to the power of the real number `p`. See `sqrtmh`.

    A matrix fails if p is a fraction and an eigenvalue is negative, or p is negative and one is 0
    to within rounding.
    """
    p = p.item() if isinstance(p, np.ndarray) and not p.ndim else p
    if not isinstance(p, (int, float, np.integer, np.floating)):
        raise TypeError(f"p must be a real number, not {type(p).__name__}")
    if not -math.inf < p < math.inf:
        raise ValueError(f"p must be finite, not {p}")
    return apply(hermitian.powmh, (float(p), as_lower(a, "a", UPLO)), (), check, return_info, out)
