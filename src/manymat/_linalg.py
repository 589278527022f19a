"""The functions that follow numpy.linalg and scipy.linalg."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manymat._errors import LinAlgError, OverlapError
from manymat._generated import bindings
from manymat._promotion import as_pivots, promote, promote_pair, wrap_like
from manymat._runtime import UNWANTED, Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def inv(a: Any, *, out: Array | None = None, check: bool = True, return_info: bool = False) -> Any:
    """The inverse of each matrix, as `numpy.linalg.inv`.

    Parameters
    ----------
    a : (..., n, n) array
    out : (..., n, n) array, optional
        Where to put the result. It may be `a`.
    check : bool
        Whether to wait for the device, and raise `LinAlgError` if a matrix is singular.
        Either way, the result for a matrix that is singular or not finite is NaN.
    return_info : bool
        Never raise or wait, and return `(result, info)`. A matrix's `info` is 0, or the position
        of its first zero pivot, from 1.
    """
    matrices = _square(promote(a, "a"), "a")
    x, info = _into(out, bindings.inv, (matrices,), check or return_info)
    return _checked(wrap_like(a, x) if out is None else out, info, check, return_info)


def solve(
    a: Any, b: Any, *, out: Array | None = None, check: bool = True, return_info: bool = False
) -> Any:
    """The solution of each system `a @ x = b`, as `numpy.linalg.solve`.

    Parameters
    ----------
    a : (..., n, n) array
    b : (n,) or (..., n, k) array
        A vector only if it is 1-D. The batch axes of `a` and `b` broadcast.
    out, check, return_info
        As for `inv`. `out` may be `b`.
    """
    matrices, sides = promote_pair(a, b, "a")
    inputs = (_square(matrices, "a"), sides)
    x, info = _solve_into(out, bindings.solve, inputs, check or return_info)
    return _checked(wrap_like(b, x) if out is None else out, info, check, return_info)


def det(a: Any, *, out: Array | None = None, check: bool = True, return_info: bool = False) -> Any:
    """The determinant of each matrix, as `numpy.linalg.det`.

    A singular matrix gives 0, so `check` changes nothing. `out` and `return_info` are as for `inv`.
    """
    value, info = _into(out, bindings.det, (_square(promote(a, "a"), "a"),), return_info)
    result = _scalar_if_single(value) if out is None else out
    return (result, info) if return_info else result


def slogdet(a: Any, *, check: bool = True, return_info: bool = False) -> Any:
    """Each determinant as `(sign, logabsdet)`, as `numpy.linalg.slogdet`.

    A singular matrix gives (0, -inf), so `check` changes nothing. `return_info` is as for `inv`.
    """
    matrices = _square(promote(a, "a"), "a")
    sign, logarithm, info = bindings.slogdet(matrices, info=None if return_info else UNWANTED)
    result = SlogdetResult(_scalar_if_single(sign), _scalar_if_single(logarithm))
    return (result, info) if return_info else result


def lu_factor(
    a: Any,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    pivot: bool = True,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The LU factors `(lu, piv)` of each matrix, as `scipy.linalg.lu_factor`.

    Parameters
    ----------
    a : (..., m, n) array
    overwrite_a, check_finite
        Ignored.
    pivot : bool
        False exchanges no rows. That is stable only for matrices that need no pivoting, such as
        diagonally dominant ones.
    check : bool
        Whether to wait for the device, and give a `RuntimeWarning` if a pivot is zero.
    return_info : bool
        As for `inv`.
    """
    factor = bindings.lu_factor if pivot else bindings.lu_factor_npvt
    lu, piv, info = factor(promote(a, "a"), info=None if check or return_info else UNWANTED)
    if return_info:
        return (lu, piv), info
    if check and info.any():
        warnings.warn(_failures(info, "has a zero pivot", "have one"), RuntimeWarning, stacklevel=2)
    return lu, piv


def lu_solve(
    lu_and_piv: tuple[Any, Any],
    b: Any,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The solution of each system from its `lu_factor`, as `scipy.linalg.lu_solve`.

    Parameters
    ----------
    lu_and_piv : (..., n, n) array and (..., n) array
    b : (n,) or (..., n, k) array
        A vector only if it is 1-D. Batch axes broadcast.
    trans : 0, 1 or 2
        Solve with the matrix, its transpose or its conjugate transpose.
    overwrite_b, check_finite
        Ignored.
    out, check, return_info
        As for `solve`. A pivot out of range gives an `info` of -2, or a `ValueError`.
    """
    if trans not in (0, 1, 2):
        raise ValueError(f"trans must be 0, 1 or 2, not {trans!r}")
    lu, piv = lu_and_piv
    lu, sides = promote_pair(lu, b, "lu")
    inputs = (_square(lu, "lu"), as_pivots(piv), sides)
    binding = functools.partial(bindings.lu_solve, trans="NTC"[trans])
    x, info = _solve_into(out, binding, inputs, check or return_info)
    return _checked(x if out is None else out, info, check, return_info)


_Pair = tuple[Array, Array]
_Binding = Callable[..., _Pair]


def _square(a: Array, name: str) -> Array:
    shape = a.shape
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise LinAlgError(f"{name} must have shape (..., n, n), not {shape}")
    return a


def _into(
    out: Array | None, binding: _Binding, inputs: tuple[Array, ...], wants_info: bool
) -> _Pair:
    info = None if wants_info else UNWANTED
    try:
        return binding(*inputs, out=out, info=info)
    except OverlapError:
        assert out is not None
        out[...], info = binding(*inputs, info=info)
        return out, info


def _solve_into(
    out: Array | None, binding: _Binding, inputs: tuple[Array, ...], wants_info: bool
) -> _Pair:
    """As `_into`, where a vector as the last input makes the result vectors."""
    if inputs[-1].ndim != 1:
        return _into(out, binding, inputs, wants_info)
    column = out[..., None] if out is not None and hasattr(out, "strides") else out
    x, info = _into(column, binding, inputs, wants_info)
    return x[..., 0], info


def _scalar_if_single(result: Array) -> Array:
    return result[()] if isinstance(result, np.ndarray) and result.ndim == 0 else result


def _checked(result: Array, info: Array, check: bool, return_info: bool) -> Any:
    if return_info:
        return result, info
    if check and info.any():
        if (info < 0).any():
            raise ValueError(_failures(info < 0, "has a pivot out of range in piv", "have one"))
        raise LinAlgError("Singular matrix: " + _failures(info, "is singular", "are"), info)
    return result


def _failures(info: Array, one_is: str, many_are: str) -> str:
    if info.ndim == 0:
        return f"the matrix {one_is}"
    failed = np.argwhere(info if isinstance(info, np.ndarray) else info.get())
    first = tuple(map(int, failed[0]))
    return (
        f"the matrix at batch index {first[0] if len(first) == 1 else first} {one_is}, "
        f"the first of {len(failed)} of {info.size} that {many_are}"
    )
