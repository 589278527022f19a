"""The singular value decomposition, and what rests on it."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manymat._errors import LinAlgError
from manymat._foreign import takes_any_array
from manymat._generated import bindings
from manymat._linalg.calls import (
    checked,
    matrices_of,
    one_result,
    scalar_if_single,
    square,
    wanted_info,
)
from manymat._linalg.second_try import double_of, is_single
from manymat._promotion import as_flag, promote, to_common_dtype, wrap_like
from manymat._runtime import UNWANTED, Array

_FAULT = "SVD did not converge"
_NOT_GIVEN: Any = object()


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


@takes_any_array
def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The singular value decomposition `(U, S, Vh)` of each matrix, as `numpy.linalg.svd`.

    Parameters
    ----------
    a : (..., m, n) array
        With min(m, n) up to 1024.
    full_matrices : bool
        Whether U and Vh are square, or have a vector for each singular value.
    compute_uv : bool
        False gives S alone, as `svdvals` does; only then is there an `out`.
    hermitian : bool
        Whether only the lower triangle is used. That costs a copy of `a`, and saves no time.
    check, return_info
        As for `inv`. A matrix fails, with an `info` of 1, only if the iteration reaches its cap.
    """
    matrices = _mirrored(a) if as_flag(hermitian, "hermitian") else matrices_of(a, "a")
    if not as_flag(compute_uv, "compute_uv"):
        return svdvals(matrices, out=out, check=check, return_info=return_info)
    if out is not None:
        raise ValueError("out needs compute_uv=False; otherwise there are three results")
    is_full = as_flag(full_matrices, "full_matrices") and matrices.shape[-2] != matrices.shape[-1]
    decompose = bindings.svd_full if is_full else bindings.svd
    u, s, vh, info = decompose(matrices, info=wanted_info(check, return_info))
    return checked(SVDResult(wrap_like(a, u), s, wrap_like(a, vh)), info, return_info, _FAULT)


@takes_any_array
def svdvals(
    x: Any, /, *, out: Array | None = None, check: bool = True, return_info: bool = False
) -> Any:
    """The singular values, largest first, as `numpy.linalg.svdvals`. See `svd`."""
    matrices, info = matrices_of(x, "x"), wanted_info(check, return_info)
    out, info = one_result(bindings.svdvals, matrices, out, info=info)
    return checked(out, info, return_info, _FAULT)


@takes_any_array
def pinv(
    a: Any,
    rcond: Any = None,
    hermitian: bool = False,
    *,
    rtol: Any = _NOT_GIVEN,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The pseudo-inverse of each matrix, as `numpy.linalg.pinv`.

    Parameters
    ----------
    a : (..., m, n) array
    rcond, rtol : number or (...) array
        Two names for one cutoff: singular values up to this times the largest count as 0. The
        default is NumPy's 1e-15; in single precision it also drops what is lost in the rounding
        of `a`. `rtol=None` means max(m, n) times the epsilon of the arrays' precision.
    hermitian, out, check, return_info
        As for `svd`.
    """
    matrices = _mirrored(a) if as_flag(hermitian, "hermitian") else matrices_of(a, "a")
    info = wanted_info(check, return_info)
    epsilon = float(np.finfo(matrices.dtype).eps)
    name = "rcond" if rtol is _NOT_GIVEN else "rtol"
    if rtol is not _NOT_GIVEN:
        if rcond is not None:
            raise ValueError("`rtol` and `rcond` can't be both set.")
        rcond = max(matrices.shape[-2:]) * epsilon if rtol is None else rtol
    cutoff = _default(1e-15, matrices) if rcond is None else _cutoff(rcond, name, matrices)
    binding = _fine_enough(bindings.pinv, cutoff, matrices)
    out, info = one_result(binding, matrices, out, like=a, rcond=cutoff, info=info)
    return checked(out, info, return_info, _FAULT)


@takes_any_array
def lstsq(
    a: Any, b: Any, rcond: float | None = None, *, check: bool = True, return_info: bool = False
) -> Any:
    """The least-squares solution of least norm, as `numpy.linalg.lstsq`, but also for batches.

    Parameters
    ----------
    a : (..., m, n) array
    b : (m,) or (..., m, k) array
        A vector only if it is 1-D. Batch axes broadcast.
    rcond : float
        Singular values up to this times the largest count as 0. As in NumPy the default is
        max(m, n) times float64's epsilon, and a value outside (0, 1) means half of that epsilon.
        In single precision both also drop what is lost in the rounding of `a`.
    check, return_info
        As for `svd`.

    Returns
    -------
    x : (..., n) or (..., n, k) array
    residuals : (..., k) array
        The squared norm of each column of `b - a @ x`. For a single checked problem it is empty,
        as in NumPy, unless m > n and the rank is n.
    rank : (...) int32
    s : (..., min(m, n)) array
        The singular values.
    """
    matrices, sides = to_common_dtype(matrices_of(a, "a"), promote(b, "b"))
    m, n = matrices.shape[-2:]
    if not sides.ndim or sides.shape[-min(2, sides.ndim)] != m:
        raise LinAlgError(
            f"Incompatible dimensions: b has shape {sides.shape}, "
            f"but must have ({m},) or (..., {m}, k)"
        )
    epsilon = sys.float_info.epsilon
    if rcond is None:
        cutoff = _default(max(m, n) * epsilon, matrices)
    else:
        cutoff = _cutoff(rcond, "rcond", matrices)
    if not isinstance(cutoff, float):
        raise TypeError("rcond must be one number, on the host")
    if rcond is not None and not 0 < cutoff < 1:
        cutoff = _default(epsilon / 2, matrices)
    info = wanted_info(check, return_info)
    binding = _fine_enough(bindings.lstsq, cutoff, matrices)
    x, residuals, rank, s, info = binding(matrices, sides, rcond=cutoff, info=info)
    if check and not return_info and rank.ndim == 0 and (m <= n or rank != n):
        residuals = residuals[:0]
    x = x[..., 0] if sides.ndim == 1 else x
    result = wrap_like(b, x), wrap_like(b, residuals), scalar_if_single(rank), s
    return checked(result, info, return_info, _FAULT)


def _mirrored(a: Any) -> Array:
    """The Hermitian matrices that have a's lower triangles."""
    matrices = square(a, "a")
    below = np.tril(matrices, -1)
    return below + below.conj().swapaxes(-1, -2) + np.triu(np.tril(matrices.real))


def _default(cutoff: float, matrices: Array) -> float:
    """The kernels take a negative one to mean that rounding error must go too."""
    return -cutoff if is_single(matrices) else cutoff


def _fine_enough(binding: Callable[..., Any], cutoff: Any, matrices: Array) -> Callable[..., Any]:
    """Only double precision can obey a cutoff under the rounding error of single."""
    if not (is_single(matrices) and isinstance(cutoff, float) and 0 <= cutoff < 2**-23):
        return binding

    def in_double(*inputs: Array, out: Array | None = None, **keywords: Any) -> tuple[Array, ...]:
        results = binding(*(x.astype(double_of(x.dtype)) for x in inputs), **keywords)
        narrow = {"d": np.float32, "D": np.complex64}
        with np.errstate(over="ignore"):
            results = [
                x if x is UNWANTED else x.astype(narrow.get(x.dtype.char, x.dtype)) for x in results
            ]
        if out is not None:
            binding(*inputs, out=out, **keywords)  # which checks it
            out[...] = results[0]
        return tuple(results)

    return in_double


def _cutoff(value: Any, name: str, matrices: Array) -> Any:
    """As the kernels take it: a number, or an array of the matrices' dtype."""
    array = promote(value, name)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} must be real")
    if not isinstance(array, np.ndarray):
        return array.clip(0, None).astype(matrices.dtype)
    # Small calls notice a ufunc, so a number gets by without one.
    if np.isnan(array).any() if array.ndim else math.isnan(array):
        raise ValueError(f"{name} must not be NaN")
    return array.clip(0, None).astype(matrices.dtype) if array.ndim else max(0.0, float(array))
