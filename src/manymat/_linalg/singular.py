"""The singular value decomposition, and what rests on it."""

from __future__ import annotations

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from manymat._arrays import interpreter_for
from manymat._arrays.interpreter import Interpreter
from manymat._arrays.promotion import require_matrices, working_name
from manymat._errors import LinAlgError
from manymat._linalg.calls import apply, offers, wrap_like
from manymat._linalg.options import as_flag, plain
from manymat._ops import least_squares
from manymat._ops import svd as ops
from manymat._ops.algebra import mirrored
from manymat._runtime import Array

_NOT_GIVEN: Any = object()
_EPSILONS = {True: 2.0**-23, False: sys.float_info.epsilon}  # by whether the precision is single


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


@offers(ops.svd, full_matrices=False)
@offers(ops.svd_full)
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
        As for `inv`. A matrix fails only if the iteration reaches its cap.
    """
    matrices = _matrices(interpreter_for((a,)), a, "a", hermitian)
    if not as_flag(compute_uv, "compute_uv"):
        return svdvals(matrices, out=out, check=check, return_info=return_info)
    if out is not None:
        raise ValueError("out needs compute_uv=False; otherwise there are three results")
    is_full = as_flag(full_matrices, "full_matrices") and matrices.shape[-2] != matrices.shape[-1]
    op = ops.svd_full if is_full else ops.svd
    return apply(op, (matrices,), (), check, return_info, like=a, pack=SVDResult)


@offers(ops.svdvals)
def svdvals(
    x: Any, /, *, out: Array | None = None, check: bool = True, return_info: bool = False
) -> Any:
    """The singular values, largest first, as `numpy.linalg.svdvals`. See `svd`."""
    return apply(ops.svdvals, (x,), (), check, return_info, out)


@offers(least_squares.pinv, lambda call, _, a, **keywords: call(a, **keywords))
@offers(least_squares.pinv_cut, lambda call, rcond, a, **keywords: call(a, rcond, **keywords))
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
    xp = interpreter_for((a, rcond, rtol))
    matrices = _matrices(xp, a, "a", hermitian)
    is_single, name = _is_single(xp, matrices, "a"), "rcond" if rtol is _NOT_GIVEN else "rtol"
    if rtol is not _NOT_GIVEN:
        if rcond is not None:
            raise ValueError("`rtol` and `rcond` can't be both set.")
        rcond = max(matrices.shape[-2:]) * _EPSILONS[is_single] if rtol is None else rtol
    if rcond is None:
        inputs = _default(1e-15, is_single), matrices
        return apply(least_squares.pinv, inputs, (), check, return_info, out, a)
    cutoff = _cutoff(rcond, name)
    op, in_double = least_squares.pinv_cut, _needs_double(cutoff, is_single)
    return apply(op, (cutoff, matrices), (), check, return_info, out, a, in_double=in_double)


def _with_default(call: Any, _: float, a: Array, b: Array, **keywords: Any) -> Any:
    return call(a, b, **keywords)


def _with_cutoff(call: Any, rcond: float, a: Array, b: Array, **keywords: Any) -> Any:
    return call(a, b, rcond, **keywords)


@offers(least_squares.lstsq, _with_default)
@offers(least_squares.lstsq_cut, _with_cutoff)
@offers(least_squares.gelsy, _with_default, lapack_driver="gelsy")
@offers(least_squares.gelsy_cut, _with_cutoff, lapack_driver="gelsy")
def lstsq(
    a: Any,
    b: Any,
    rcond: float | None = None,
    *,
    lapack_driver: str | None = None,
    check: bool = True,
    return_info: bool = False,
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
    lapack_driver : "gelsd", "gelss" or "gelsy"
        As in `scipy.linalg.lstsq`, "gelsy" gives None for `s`, which saves finding it. The other
        results are the same for all.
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
    if lapack_driver not in (None, "gelsd", "gelss", "gelsy"):
        raise ValueError(
            f"lapack_driver must be 'gelsd', 'gelss' or 'gelsy', not {lapack_driver!r}"
        )
    has_values, xp = lapack_driver != "gelsy", interpreter_for((a, b))
    matrices, sides = _matrices(xp, a, "a"), xp.array(b, "b")
    is_single = _is_single(xp, matrices, "a") & _is_single(xp, sides, "b")
    m, n = matrices.shape[-2:]
    if not sides.ndim or sides.shape[-min(2, sides.ndim)] != m:
        raise LinAlgError(
            f"Incompatible dimensions: b has shape {tuple(sides.shape)}, "
            f"but must have ({m},) or (..., {m}, k)"
        )
    given = None if rcond is None else _cutoff(plain(rcond), "rcond")
    if given is not None and not isinstance(given, float):
        raise TypeError("rcond must be one number, on the host")
    if given is not None and 0 < given < 1:
        op, cutoff = least_squares.lstsq_cut if has_values else least_squares.gelsy_cut, given
    else:
        factor = max(m, n) if given is None else 0.5
        op = least_squares.lstsq if has_values else least_squares.gelsy
        cutoff = _default(factor * _EPSILONS[False], is_single)

    def pack(x: Array, residuals: Array, rank: Array, s: Array = None) -> tuple[Array, ...]:
        is_lone = check and not return_info and rank.ndim == 0 and xp.is_concrete(rank)
        if is_lone and (m <= n or rank != n):
            residuals = residuals[:0]
        return x, wrap_like(b, residuals), rank, s

    inputs, in_double = (cutoff, matrices, sides), _needs_double(cutoff, is_single)
    return apply(op, inputs, (), check, return_info, like=b, pack=pack, in_double=in_double)


def _matrices(xp: Interpreter, value: Any, name: str, hermitian: Any = False) -> Array:
    """If they are Hermitian, from their lower triangles."""
    matrices, is_hermitian = xp.array(value, name), as_flag(hermitian, "hermitian")
    working = working_name(xp, matrices, name)
    require_matrices(matrices, name, square=is_hermitian)
    return mirrored(xp, xp.converted(matrices, working), "L") if is_hermitian else matrices


def _is_single(xp: Interpreter, x: Array, name: str) -> bool:
    return xp.computed_as(working_name(xp, x, name)) not in ("float64", "complex128")


def _default(cutoff: float, is_single: bool) -> float:
    """The kernels take a negative one to mean that rounding error must go too."""
    return float(-cutoff if is_single else cutoff)


def _needs_double(cutoff: Any, is_single: bool) -> bool:
    """Only that can obey a cutoff under the rounding error of single precision."""
    return is_single and isinstance(cutoff, float) and 0 <= cutoff < _EPSILONS[True]


def _cutoff(value: Any, name: str) -> Any:
    """A number, or an array of them. None is negative."""
    if type(value) not in (int, float):
        xp = interpreter_for((value,))
        value = xp.array(value, name)
        if "complex" in working_name(xp, value, name):
            raise TypeError(f"{name} must be real")
        is_on_host = isinstance(value, np.ndarray)
        if is_on_host and np.isnan(value).any():
            raise ValueError(f"{name} must not be NaN")
        if value.ndim or not is_on_host:
            return value.clip(0, None)
    if math.isnan(value):
        raise ValueError(f"{name} must not be NaN")
    return max(0.0, float(value))
