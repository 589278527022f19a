"""The polar decomposition, A = U P."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._ops import residuals
from manymat._ops.algebra import adjoint, hermitian_part, skew_part, with_nan
from manymat._ops.arrays import Arrays
from manymat._ops.composed import compose, found, given
from manymat._ops.product import product
from manymat._ops.svd import svd
from manymat._ops.tangent import Tangent
from manymat._ops.vectors import resolution
from manymat._runtime import Array


def _decomposed(xp: Any, a: Array) -> tuple[Array, Array]:
    w, s, vh = svd.checked(xp, a)
    return w @ vh, hermitian_part((adjoint(vh) * s) @ vh)


def _polar(xp: Arrays, a: Array, u: Array, da: Tangent) -> Any:
    """Only sums of singular values divide, so it is right at a tie. It needs full rank."""
    w, s, vh = svd(xp, a)
    s, (m, n) = with_nan(xp, s <= resolution(xp, s), s), a.shape[-2:]
    inside = product(xp, adjoint(w), da, adjoint(vh))
    du = product(xp, w, skew_part(inside) * (2 / (s[..., None] + s[..., None, :])), vh)
    if m > n:
        outside = product(xp, da, adjoint(vh)) - product(xp, w, inside)
        du = du + product(xp, outside * (1 / s)[..., None, :], vh)
    elif m < n:
        outside = product(xp, adjoint(w), da) - product(xp, inside, vh)
        du = du + product(xp, w, outside * (1 / s)[..., None])
    return du, product(xp, adjoint(du), a) + product(xp, adjoint(u), da)


def _residual(a: Array, u: Array, p: Array) -> Array:
    upright = u if u.shape[-2] >= u.shape[-1] else adjoint(u)
    errors = residuals.factors_residual(a, u, p), residuals.orthogonality_residual(upright)
    return np.maximum(*errors)


polar = compose(
    "polar",
    _decomposed,
    given("a", "mn"),
    found("u", "mn"),
    found("p", "nn"),
    limited_by=svd,
    derivative=_polar,
    fault=svd.fault,
    residual=_residual,
)
