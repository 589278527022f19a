"""Eigenvalues and eigenvectors of general matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._backends import backend_of
from manymat._generated.bindings.eig import ROUTINE as EIG
from manymat._generated.bindings.eigvals import ROUTINE as EIGVALS
from manymat._ops.algebra import ROWS, diagonal, inner, largest, over, transpose
from manymat._ops.arrays import Arrays
from manymat._ops.eigen import eigh
from manymat._ops.lu import inv
from manymat._ops.op import define
from manymat._ops.product import product
from manymat._ops.tangent import Tangent
from manymat._ops.vectors import gaps, undefined
from manymat._runtime import Array


def _eig(xp: Arrays, a: Array, w: Array, v: Array, da: Tangent) -> Any:
    change = da if xp.is_complex(a) else da.through(lambda x: x, lambda g: g.real)
    left, (between, are_apart, has_tie) = inv(xp, v), gaps(xp, w)
    inside = product(xp, left, change, v)
    # Tied values whose vectors are as good as parallel are defective.
    is_defective = has_tie & (abs(left).sum(-1) > float(xp.finfo(w.dtype).eps) ** -0.5)

    def of_vectors() -> Tangent:
        dv = product(xp, v, inside * over(xp, are_apart, between))
        # Each vector keeps its length, and its largest entry stays real.
        is_largest = xp.astype(v.real == largest(xp, v.real, ROWS), v.real.dtype)
        twist = inner(dv, is_largest / (is_largest * v.real).sum(ROWS)[..., None, :], (ROWS,))
        along = inner(dv, v.conj(), (ROWS,)).real + (twist - twist.conj()) * 0.5
        dv = dv - along.through(lambda x: v * x[..., None, :], lambda g: (v.conj() * g).sum(ROWS))
        return undefined(xp, dv, has_tie)

    return diagonal(xp, undefined(xp, inside, is_defective)), of_vectors


def _eigvals(xp: Arrays, a: Array, da: Tangent) -> Any:
    w, v = eig(xp, a)
    return _eig(xp, a, w, v, da)[0]


def _in_any_order(w: Array) -> Array:
    return (1 / (w - (0.5 + 3j))).sum(-1)


def _residual(a: Array, w: Array, v: Array) -> Array:
    """Those of A V = V W, and of the columns' lengths."""
    wide = v.astype(complex)
    errors = abs(a @ wide - wide * w[..., None, :]).sum(-2) / abs(a).sum(-2).max(-1)[..., None]
    errors = np.maximum(errors / abs(wide).sum(-2), abs((abs(wide) ** 2).sum(-2) - 1))
    return errors.max(-1) / (a.shape[-1] * float(np.finfo(w.dtype).eps) / 2)


def _values_residual(a: Array, w: Array) -> Array:
    """How far A - w I is from singular, and the values' sum from the trace."""
    a, w = (backend_of(x, "").download(x.copy("C")) for x in (a, w))
    shifted = a[..., None, :, :] - w[..., None, None] * np.eye(a.shape[-1])
    errors = np.linalg.svdvals(shifted)[..., -1].max(-1) + abs(np.linalg.trace(shifted).mean(-1))
    return errors / abs(a).sum(-2).max(-1) / (a.shape[-1] * float(np.finfo(w.dtype).eps) / 2)


eig = define(
    "eig",
    EIG,
    derivative=_eig,
    determined=lambda w, v: (_in_any_order(w), (v * w[..., None, :]) @ transpose(v)),
    fault=eigh.fault,
    residual=_residual,
)
eigvals = define(
    "eigvals",
    EIGVALS,
    derivative=_eigvals,
    determined=lambda w: (_in_any_order(w),),
    fault=eigh.fault,
    residual=_values_residual,
)
