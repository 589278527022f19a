"""The pseudo-inverse, and least-squares solutions. Their derivatives hold the rank constant.

Each has two ops. The default cutoff drops only rounding error. A caller's may drop singular values
that matter, and the derivative then takes an SVD more.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._generated.bindings.gelsy import ROUTINE as GELSY
from manymat._generated.bindings.lstsq import ROUTINE as LSTSQ
from manymat._generated.bindings.pinv import ROUTINE as PINV
from manymat._ops import residuals
from manymat._ops.algebra import (
    ROWS,
    adjoint,
    hermitian_part,
    inner,
    only,
    over,
    skew_part,
    transpose,
)
from manymat._ops.arrays import Arrays
from manymat._ops.op import Op, define
from manymat._ops.product import product
from manymat._ops.svd import NOT_CONVERGED, change_of_values, svd
from manymat._ops.tangent import ZERO, Tangent
from manymat._ops.vectors import resolution
from manymat._runtime import Array


def _rank(xp: Arrays, a: Array, inverse: Array) -> Array:
    return xp.round((transpose(inverse) * a).sum((-2, -1)).real)


def _if_under(xp: Arrays, rank: Array, length: int, term: Tangent) -> Any:
    """At full rank such a term is only rounding error, times the condition squared."""
    return only(xp, (rank < length)[..., None, None], term)


def _pinv(xp: Arrays, a: Array, out: Array, da: Tangent) -> Any:
    m, n = a.shape[-2:]
    if m < n:  # so that no product is larger than A
        return adjoint(_pinv(xp, adjoint(a), adjoint(out), adjoint(da)))
    rank, near = _rank(xp, a, out), product(xp, out, da)
    left = _gram(xp, out, adjoint(da) - product(xp, adjoint(da), a, out))
    right = product(xp, adjoint(near), out)
    right = right - product(xp, out, a, right)
    return _if_under(xp, rank, m, left) + _if_under(xp, rank, n, right) - product(xp, near, out)


def _gram(xp: Arrays, x: Array, y: Tangent) -> Any:
    """X X^H y. The size of X X^H is that of X squared, which might overflow."""
    size = abs(x).sum((-2, -1))[..., None, None]
    return product(xp, x * over(xp, size > 0, size), adjoint(x), y * size)


def _of_truncation(xp: Arrays, a: Array, rank: Array, da: Tangent) -> Any:
    """What the pseudo-inverse's tangent gains because the values that it drops are not zero."""
    u, s, vh = svd(xp, a)
    is_kept = xp.arange(s.shape[-1], s) < rank[..., None]
    matters = ~is_kept & (s > resolution(xp, s))
    pairs, kept, dropped = is_kept[..., None] & matters[..., None, :], s[..., None], s[..., None, :]

    def weights(divisor: Array) -> Array:
        half = dropped * over(xp, pairs, divisor) * over(xp, pairs, kept) * over(xp, pairs, kept)
        return half + transpose(half)

    # Where nothing is added, ties in the SVD must not reach the higher derivatives.
    applies = matters.any(-1)[..., None, None]
    u, vh = only(xp, applies, u), only(xp, applies, vh)
    inside = product(xp, adjoint(u), da, adjoint(vh))
    change = hermitian_part(inside) * weights(kept - dropped)
    change = change + skew_part(inside) * weights(kept + dropped)
    return product(xp, adjoint(vh), change, adjoint(u))


def _pinv_cut(xp: Arrays, a: Array, out: Array, da: Tangent) -> Any:
    return _pinv(xp, a, out, da) + _of_truncation(xp, a, _rank(xp, a, out), da)


def _lstsq_by(inverts: Op, has_values: bool = True) -> Any:
    def derivative(
        xp: Arrays,
        rcond: Array,
        a: Array,
        b: Array,
        x: Array,
        rank: Array,
        da: Tangent,
        db: Tangent,
    ) -> Any:
        (m, n), inverse, misfit = a.shape[-2:], inverts(xp, rcond, a), b - product(xp, a, x)
        pull = db - product(xp, da, x)
        left = product(xp, adjoint(inverse), product(xp, adjoint(da), misfit))
        right = product(xp, adjoint(da), product(xp, adjoint(inverse), x))
        right = right - product(xp, inverse, product(xp, a, right))
        dx = product(xp, inverse, pull + _if_under(xp, rank, m, left))
        dx = dx + _if_under(xp, rank, n, right)
        if inverts is pinv_cut and da is not ZERO:
            dx = dx + product(xp, _of_truncation(xp, a, rank, da), b)
            pull = pull - product(xp, a, dx)  # or else the misfit is orthogonal to that
        squares = inner(pull, misfit.conj(), (ROWS,)).real * 2.0
        return (dx, squares, lambda: change_of_values(xp, a, da))[: 2 + has_values]

    return derivative


def _pinv_residual(rcond: float, a: Array, x: Array) -> Array:
    return residuals.fit_residual(a, rcond, residuals.identity_like(a, a.shape[-2]), x)


def _lstsq_residual(rcond: float, a: Array, b: Array, x: Array, *_: Array) -> Array:
    return residuals.fit_residual(a, rcond, b, x)


def _without_cutoff(_: Array, *inputs: Array) -> tuple[Any, ...]:
    return 0.0, *inputs


def _with_gap(_: Array, a: Array, *others: Array) -> tuple[Any, ...]:
    """Every third singular value is well under the cutoff, and the others well over it."""
    m, n = a.shape[-2:]
    values = np.linspace(1, 0.6, n) * np.where(np.arange(n) % 3 == 1, 0.2, 1)
    scales = np.asarray(values.astype(a.dtype), like=a)
    return 0.4, residuals.identity_like(a, m, n) * scales + a / (40 * max(m, n)), *others


_WHOLE = {"fault": NOT_CONVERGED, "prepare": _without_cutoff}
_CUT = {"fault": NOT_CONVERGED, "prepare": _with_gap}
_FIT = {"residual": _lstsq_residual}

pinv = define("pinv", PINV, derivative=_pinv, residual=_pinv_residual, **_WHOLE)
pinv_cut = define("pinv_cut", PINV, derivative=_pinv_cut, residual=_pinv_residual, **_CUT)
lstsq = define("lstsq", LSTSQ, derivative=_lstsq_by(pinv), **_FIT, **_WHOLE)
lstsq_cut = define("lstsq_cut", LSTSQ, derivative=_lstsq_by(pinv_cut), **_FIT, **_CUT)
gelsy = define("gelsy", GELSY, derivative=_lstsq_by(pinv, False), **_FIT, **_WHOLE)
gelsy_cut = define("gelsy_cut", GELSY, derivative=_lstsq_by(pinv_cut, False), **_FIT, **_CUT)
