"""The functions that follow numpy.linalg and scipy.linalg."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manymat._backends import backend_of
from manymat._errors import LinAlgError, OverlapError
from manymat._generated import bindings
from manymat._promotion import as_pivots, distinct, promote, to_common_dtype, wrap_like
from manymat._runtime import UNWANTED, Array

# Up to this order, `solve` never stores factors.
_LARGEST_FUSED = 64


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
    matrices, info = _square(a, "a"), None if check or return_info else UNWANTED
    if out is None:
        x, info = bindings.inv(matrices, info=info)
        out = x if type(a) is type(x) else wrap_like(a, x)
    else:
        info = _into(out, bindings.inv, matrices, info=info)
    return out if info is UNWANTED else _checked(out, info, return_info)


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
    matrices, sides = to_common_dtype(_square(a, "a"), promote(b, "b"))
    info = None if check or return_info else UNWANTED
    binding = bindings.solve if matrices.shape[-1] <= _LARGEST_FUSED else _solve_large
    if out is None:
        x, info = binding(matrices, sides, info=info)
        x = x[..., 0] if sides.ndim == 1 else x
        out = x if type(b) is type(x) else wrap_like(b, x)
    else:
        info = _into(_as_columns(out, sides), binding, matrices, sides, info=info)
    return out if info is UNWANTED else _checked(out, info, return_info)


def det(a: Any, *, out: Array | None = None, check: bool = True, return_info: bool = False) -> Any:
    """The determinant of each matrix, as `numpy.linalg.det`.

    A singular matrix gives 0, so `check` changes nothing. `out` and `return_info` are as for `inv`.
    """
    matrices, info = _square(a, "a"), None if return_info else UNWANTED
    if out is None:
        value, info = bindings.det(matrices, info=info)
        out = _scalar_if_single(value)
    else:
        info = _into(out, bindings.det, matrices, info=info)
    return (out, info) if return_info else out


def slogdet(a: Any, *, check: bool = True, return_info: bool = False) -> Any:
    """Each determinant as `(sign, logabsdet)`, as `numpy.linalg.slogdet`.

    A singular matrix gives (0, -inf), so `check` changes nothing. `return_info` is as for `inv`.
    """
    matrices = _square(a, "a")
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
        warnings.warn(_failures(info, "A pivot is zero"), RuntimeWarning, stacklevel=2)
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
    if (letter := {0: "N", 1: "T", 2: "C"}.get(trans)) is None:
        raise ValueError(f"trans must be 0, 1 or 2, not {trans!r}")
    lu, piv = lu_and_piv
    lu, sides = to_common_dtype(_square(lu, "lu"), promote(b, "b"))
    inputs = (lu, as_pivots(piv), sides)
    return _solution(bindings.lu_solve, inputs, out, check, return_info, trans=letter)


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
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    letter = trans if isinstance(trans, str) else "NTC"[int(trans)]
    options = {
        "uplo": "L" if lower else "U",
        "trans": letter,
        "diag": "U" if unit_diagonal else "N",
    }
    inputs = to_common_dtype(_square(a, "a"), promote(b, "b"))
    return _solution(bindings.solve_triangular, inputs, out, check, return_info, **options)


def matmul(x1: Any, x2: Any, /, *, out: Array | None = None) -> Any:
    """The product of each pair of matrices, as `numpy.linalg.matmul`. Integers give float64.

    Parameters
    ----------
    x1 : (k,) or (..., m, k) array
    x2 : (k,) or (..., k, n) array
        Batch axes broadcast. A 1-D argument is a row or a column, whose axis the result lacks.
    out : array, optional
        Where to put the result. It may overlap an argument, at the cost of a copy.
    """
    a, b = to_common_dtype(promote(x1, "x1"), promote(x2, "x2"))
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(2, b.ndim)]:
        raise ValueError(f"x1 of shape {a.shape} cannot multiply x2 of shape {b.shape}")
    model = x1 if isinstance(x1, np.ndarray) and type(x1) is not np.ndarray else x2
    if a.ndim > 1 and b.ndim > 1 and out is None:
        return wrap_like(model, bindings.matmul(a, b))

    are_vectors = (a.ndim == 1, b.ndim == 1)
    a, b = a[None] if are_vectors[0] else a, b[:, None] if are_vectors[1] else b
    dropped = (..., *(0 if is_vector else slice(None) for is_vector in are_vectors))
    if out is None:
        return _scalar_if_single(wrap_like(model, bindings.matmul(a, b)[dropped]))

    own_axes = zip((a.shape[-2], b.shape[-1]), are_vectors, strict=True)
    shape = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape += tuple(length for length, is_vector in own_axes if not is_vector)
    backend_of(out, "out")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but must have {shape}")
    matrices = out[(..., *(None if is_vector else slice(None) for is_vector in are_vectors))]
    try:
        bindings.matmul(a, b, out=matrices)
    except OverlapError:
        matrices[...] = bindings.matmul(a, b)
    return out


def _solution(
    binding: Callable[..., Any],
    inputs: tuple[Array, ...],
    out: Array | None,
    check: bool,
    return_info: bool,
    **options: str,
) -> Any:
    """What SciPy's solvers return. The last input is the right-hand side."""
    sides, info = inputs[-1], None if check or return_info else UNWANTED
    if out is None:
        x, info = binding(*inputs, info=info, **options)
        out = x[..., 0] if sides.ndim == 1 else x
    else:
        info = _into(_as_columns(out, sides), binding, *inputs, info=info, **options)
    return out if info is UNWANTED else _checked(out, info, return_info)


def _solve_large(a: Array, b: Array, **keywords: Any) -> tuple[Array, Array]:
    """A matrix that several problems share is factored once, and so needs workspace once."""
    shared = distinct(a, own_axes=2)
    if math.prod(shared.shape[:-2]) >= max(math.prod(x.shape[:-2]) for x in (a, b)):
        return bindings.solve(a, b, **keywords)
    lu, piv, _ = bindings.lu_factor(shared, info=UNWANTED)
    return bindings.lu_solve(np.broadcast_to(lu, a.shape), piv, b, **keywords)


def _square(value: Any, name: str) -> Array:
    array = promote(value, name)
    shape = array.shape
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise LinAlgError(f"{name} must have shape (..., n, n), not {shape}")
    return array


def _into(out: Array, binding: Callable[..., Any], *inputs: Array, **keywords: Any) -> Array:
    """Fills `out`, by way of a copy if its kernel can't cope with an overlap. Returns `info`."""
    try:
        _, info = binding(*inputs, out=out, **keywords)
    except OverlapError:
        out[...], info = binding(*inputs, **keywords)
    return info


def _as_columns(out: Any, b: Array) -> Any:
    """A vector b has vector solutions, which the kernels write as matrices of one column."""
    if b.ndim != 1 or not hasattr(out, "strides"):
        return out
    if out.shape[-1:] != b.shape:
        raise ValueError(f"out has shape {out.shape}, but must have (..., {len(b)})")
    return out[..., None]


def _scalar_if_single(result: Array) -> Array:
    return result[()] if isinstance(result, np.ndarray) and result.ndim == 0 else result


def _checked(result: Array, info: Array, return_info: bool) -> Any:
    if return_info:
        return result, info
    if info.any():
        if (info < 0).any():
            raise ValueError(_failures(info < 0, "piv is out of range"))
        raise LinAlgError(_failures(info, "Singular matrix"), info)
    return result


def _failures(info: Array, fault: str) -> str:
    if info.ndim == 0:
        return fault
    failed = np.argwhere(info if isinstance(info, np.ndarray) else info.get())
    first = tuple(map(int, failed[0]))
    where = f"the first at batch index {first[0] if len(first) == 1 else first}"
    return f"{fault} in {len(failed)} of {info.size} problems, {where}"
