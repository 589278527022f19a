"""The eigenproblem A v = w B v, for a Hermitian A and a definite B, from their lower triangles."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from manymat._ops import residuals
from manymat._ops.algebra import ROWS, adjoint, identity, inner, mirrored, on_diagonal, over
from manymat._ops.arrays import Arrays
from manymat._ops.cholesky import cholesky
from manymat._ops.composed import compose, found, given, stage
from manymat._ops.eigen import eigh, eigvalsh, is_faster_alone
from manymat._ops.op import Op
from manymat._ops.product import product
from manymat._ops.tangent import Tangent
from manymat._ops.triangular import divide_left, solve_triangular
from manymat._ops.vectors import free_to_turn, gaps, undefined
from manymat._runtime import Array


def _standard_form(xp: Any, a: Array, b: Array) -> tuple[Array, Array]:
    """With B = L L^H: inv(L) A inv(L)^H, and L."""
    factor = cholesky.checked(xp, b)
    half = divide_left(xp, factor, mirrored(xp, a, "L"), "L")
    return divide_left(xp, factor, adjoint(half), "L"), factor


def _pairs(xp: Any, a: Array, b: Array) -> tuple[Array, Array]:
    standard, factor = _standard_form(xp, a, b)
    w, v = eigh.checked(xp, standard)
    return w, solve_triangular(xp, factor, v, uplo="L", trans="C")


_INPUTS = given("a", "nn"), given("b", "nn")
_to_standard_form = stage(_standard_form, *_INPUTS, found("standard", "nn"), found("factor", "nn"))


def _in_stages(op: Op, xp: Arrays, a: Array, b: Array) -> list[Array] | None:
    if not is_faster_alone(xp, a, 40):
        return None
    standard, factor, is_indefinite = _to_standard_form(xp, a, b)
    with xp.quietly(a):
        w, *vectors, info = xp.launch(op.routine, [standard], ("L",))
        back = [xp.launch(solve_triangular.routine, [factor, v], ("L", "C", "N")) for v in vectors]
        return [w, *(v for v, _ in back), is_indefinite | info]


def _of_pairs(xp: Arrays, w: Array, v: Array, da: Tangent, db: Tangent) -> Any:
    of_b = product(xp, mirrored(xp, db, "L"), v)
    image = product(xp, mirrored(xp, da, "L"), v) - of_b * w[..., None, :]

    def of_vectors() -> Tangent:
        between, are_apart, has_tie = gaps(xp, w)
        turn = product(xp, adjoint(v), image) * over(xp, are_apart, between)
        stretch = product(xp, adjoint(v), of_b) * (identity(xp, v) / 2)
        dv = undefined(xp, product(xp, v, turn - stretch), has_tie)
        return free_to_turn(xp, dv, v, on_diagonal(xp, v)) if xp.is_complex(v) else dv

    return inner(image, v.conj(), (ROWS,)).real, of_vectors


def _of_values(xp: Arrays, a: Array, b: Array, da: Tangent, db: Tangent) -> Any:
    w, v = eigh_pencil(xp, a, b)
    return _of_pairs(xp, w, v, da, db)[0]


def _residual(a: Array, b: Array, w: Array, v: Array) -> Array:
    """Those of B V W V^H B = A, and of V^H B V = I."""
    image, eye = b.astype(np.promote_types(b.dtype, float)) @ v, residuals.identity_like(a)
    error = residuals.factors_residual(a, image * w[..., None, :], adjoint(image))
    return np.maximum(error, residuals.factors_residual(eye, adjoint(v), image))


def _values_residual(a: Array, b: Array, w: Array) -> Array:
    factor = np.linalg.cholesky(b.astype(np.promote_types(b.dtype, float)))
    standard = np.linalg.solve(factor, adjoint(np.linalg.solve(factor, a)))
    return residuals.values_residual(standard, w, np.linalg.eigvalsh)


_FACTS: dict[str, Any] = {
    "limited_by": eigh,
    "fault": "b is not positive definite",
    "tries_again": True,
    "prepare": lambda a, b: [residuals.hermitian(a), *cholesky.prepare(b)],
}

eigh_pencil = compose(
    "eigh_pencil",
    _pairs,
    *_INPUTS,
    found("w", "n", "real"),
    found("v", "nn"),
    in_stages=functools.partial(_in_stages, eigh),
    derivative=_of_pairs,
    determined=eigh.determined,
    residual=_residual,
    **_FACTS,
)
eigvalsh_pencil = compose(
    "eigvalsh_pencil",
    lambda xp, a, b: eigvalsh.checked(xp, _standard_form(xp, a, b)[0]),
    *_INPUTS,
    found("out", "n", "real"),
    in_stages=functools.partial(_in_stages, eigvalsh),
    derivative=_of_values,
    residual=_values_residual,
    **_FACTS,
)
