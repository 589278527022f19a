"""The singular value decomposition."""

from __future__ import annotations

from typing import Any

from manymat._generated.bindings.matmul import ROUTINE as MATMUL
from manymat._generated.bindings.qr_r import ROUTINE as QR_R
from manymat._generated.bindings.qr_reduced import ROUTINE as QR_REDUCED
from manymat._generated.bindings.svd import ROUTINE as SVD
from manymat._generated.bindings.svd_full import ROUTINE as SVD_FULL
from manymat._generated.bindings.svdvals import ROUTINE as SVDVALS
from manymat._ops import residuals
from manymat._ops.algebra import (
    ROWS,
    adjoint,
    hermitian_part,
    inner,
    on_diagonal,
    over,
    padded,
    part,
    skew_part,
    transpose,
)
from manymat._ops.arrays import Arrays
from manymat._ops.op import define
from manymat._ops.product import product
from manymat._ops.tangent import ZERO, Tangent
from manymat._ops.vectors import completed, free_to_turn, gaps, projector, resolution, undefined
from manymat._runtime import Array

NOT_CONVERGED = "SVD did not converge"


def _svd(xp: Arrays, u: Array, s: Array, vh: Array, da: Tangent) -> Any:
    """U or Vh may be square."""
    if u.shape[-2] < vh.shape[-1]:
        dv, ds, duh = _svd(xp, adjoint(vh), s, adjoint(u), adjoint(da))
        return adjoint(duh), ds, adjoint(dv)
    whole_u, (m, n) = u, (u.shape[-2], s.shape[-1])
    u, v = u[..., :n], adjoint(vh)
    image = product(xp, da, v)
    inside = product(xp, adjoint(u), image)

    between, are_apart, has_tie = gaps(xp, s)
    is_zero = s <= resolution(xp, s)
    sums = s[..., None, :] + s[..., :, None]
    together = hermitian_part(inside) * over(xp, are_apart, between)
    against = skew_part(inside) * over(xp, ~(is_zero[..., None, :] & is_zero[..., None]), sums)
    du = undefined(xp, product(xp, u, together + against), has_tie)
    dv = undefined(xp, product(xp, v, together - against), has_tie)
    outside = ZERO
    if m > n:
        outside = (image - product(xp, u, inside)) * over(xp, ~is_zero, s)[..., None, :]
        outside = undefined(xp, outside, is_zero)
        du = du + outside
    if xp.is_complex(u):
        du, dv = _with_free_phases(xp, u, v, du, dv, is_zero)
    if whole_u.shape[-1] > n:
        du = completed(xp, whole_u, n, du, outside)
    return du, inner(image, u.conj(), (ROWS,)).real, adjoint(dv)


def _with_free_phases(
    xp: Arrays, u: Array, v: Array, du: Tangent, dv: Tangent, is_zero: Array
) -> tuple[Tangent, Tangent]:
    """A pair of vectors shares its phase, unless its singular value is zero."""
    m, n = u.shape[-2:]
    is_phase, rows = on_diagonal(xp, v), m + n
    both = padded(xp, du, ROWS, 0, m, rows) + padded(xp, dv, ROWS, m, rows, rows)
    both = free_to_turn(xp, both, xp.concatenate([u, v], axis=-2), is_phase)
    du, dv = part(xp, both, ROWS, 0, m, rows), part(xp, both, ROWS, m, rows, rows)
    return du, free_to_turn(xp, dv, v, is_phase & is_zero[..., None])


def change_of_values(xp: Arrays, a: Array, da: Tangent) -> Tangent:
    u, _, vh = svd(xp, a)
    return inner(product(xp, da, adjoint(vh)), u.conj(), (ROWS,)).real


def _svdvals(xp: Arrays, x: Array, dx: Tangent) -> Any:
    return change_of_values(xp, x, dx)


def _starts_with_qr(xp: Arrays, a: Array) -> bool:
    """If the SVD would be in workspace, and QR can do most of the work. A CPU gains nothing."""
    short, long = sorted(a.shape[-2:])
    is_slender = long > (64 if short > 8 else 1024) and long >= 2 * short > 0
    return bool(is_slender and xp.is_on_gpu(a) and not SVD.broken_limit({"m": long, "n": short}))


def _svd_of_triangle(xp: Arrays, a: Array) -> list[Array] | None:
    if not _starts_with_qr(xp, a):
        return None
    is_wide = a.shape[-2] < a.shape[-1]
    with xp.quietly(a):
        q, r = xp.launch(QR_REDUCED, [transpose(a) if is_wide else a])
        u, s, vh, info = xp.launch(SVD, [transpose(r) if is_wide else r])
        (long,) = xp.launch(MATMUL, [vh, transpose(q)] if is_wide else [q, u])
    return [u, s, long, info] if is_wide else [long, s, vh, info]


def _values_of_triangle(xp: Arrays, a: Array) -> list[Array] | None:
    if not _starts_with_qr(xp, a):
        return None
    with xp.quietly(a):
        upright = transpose(a) if a.shape[-2] < a.shape[-1] else a
        return list(xp.launch(SVDVALS, xp.launch(QR_R, [upright])))


def _determined(u: Array, s: Array, vh: Array) -> tuple[Array, ...]:
    k, v = s.shape[-1], adjoint(vh)
    firsts = projector(u[..., :1]), projector(v[..., :1])
    return s, u[..., :k] @ vh[..., :k, :], *firsts, projector(u[..., k:]), projector(v[..., k:])


_FACTS: dict[str, Any] = {
    "derivative": _svd,
    "determined": _determined,
    "fault": NOT_CONVERGED,
    "residual": residuals.svd_residual,
}

svd = define("svd", SVD, compute=_svd_of_triangle, **_FACTS)
svd_full = define("svd_full", SVD_FULL, **_FACTS)
svdvals = define(
    "svdvals",
    SVDVALS,
    derivative=_svdvals,
    compute=_values_of_triangle,
    fault=NOT_CONVERGED,
    residual=lambda a, s: residuals.values_residual(a, s, residuals.reference_singular_values),
)
