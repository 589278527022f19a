"""Functions of a Hermitian matrix, from its lower triangle: V f(W) V^H.

The tangent is V (L * (V^H dA V)) V^H, where L has f's divided differences (Daleckii and Krein). No
gap between eigenvalues divides anything, so it is right at a tie.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from manymat._ops import residuals
from manymat._ops.algebra import adjoint, hermitian_part, mirrored
from manymat._ops.arrays import Arrays
from manymat._ops.composed import compose, found, given, stage
from manymat._ops.eigen import eigh, is_faster_alone
from manymat._ops.op import Op
from manymat._ops.product import product
from manymat._ops.tangent import Tangent
from manymat._runtime import Array

# ---- Each function of the eigenvalues. It fails the matrix if one is outside its domain.


def _is_negative(xp: Any, w: Array) -> Array:
    """By more than rounding. The values are in increasing order."""
    return w[0] < -max(8, 2 * len(w)) * float(xp.finfo(w.dtype).eps) * abs(w[-1])


def _has_zero(xp: Any, w: Array, v: Array) -> Array:
    """To within rounding, also of the entries that its vector meets: 1e-20 beside 1 is no zero."""
    shares = (v * v.conj()).real
    bound = xp.minimum(2 * abs(w).max(), 16 * ((shares @ abs(w)) @ shares))
    return (abs(w) <= float(xp.finfo(w.dtype).eps) * bound).any()


def _root(xp: Any, w: Array, _: Array) -> Array:
    xp.fail_if(_is_negative(xp, w))
    return xp.sqrt(xp.maximum(w, 0))


def _logarithm(xp: Any, w: Array, v: Array) -> Array:
    xp.fail_if((w[0] < 0) | _has_zero(xp, w, v))
    return xp.log(w)


def _power(xp: Any, w: Array, v: Array, p: Array) -> Array:
    is_fraction = xp.floor(p) != p
    base = xp.where(is_fraction, xp.maximum(w, 0), w)
    xp.fail_if((is_fraction & _is_negative(xp, w)) | ((p < 0) & _has_zero(xp, base, v)))
    return base**p


# ---- Their divided differences, between the values x and y


def _ratio(xp: Arrays, function: Callable[[Array], Array], x: Array, limit: Any = 1) -> Array:
    """function(x) / x, with its limit at 0."""
    safe = xp.where(x == 0, 1, x)
    return xp.where(x == 0, limit + 0 * x, function(safe) / safe)


def _unless_near(xp: Arrays, is_near: Array, f: Callable[..., Array], x: Array, y: Array) -> Array:
    """The plain quotient, which would cancel where they are near."""
    return xp.where(is_near, 0, (f(y) - f(x)) / xp.where(is_near, 1, y - x))


def _relative_gap(xp: Arrays, x: Array, y: Array) -> tuple[Array, Array]:
    """Whether they are near; and there, y / x - 1."""
    is_near = abs(y - x) <= abs(x) / 2
    return is_near, xp.where(is_near, y - x, 0) / xp.where(x == 0, 1, x)


def _root_slopes(xp: Arrays, x: Array, y: Array) -> Array:
    return 1 / (xp.sqrt(xp.clip(x, 0, None)) + xp.sqrt(xp.clip(y, 0, None)))


def _logarithm_slopes(xp: Arrays, x: Array, y: Array) -> Array:
    is_near, gap = _relative_gap(xp, x, y)
    return xp.where(is_near, _ratio(xp, xp.log1p, gap) / x, _unless_near(xp, is_near, xp.log, x, y))


def _exponential_slopes(xp: Arrays, x: Array, y: Array) -> Array:
    is_near = abs(y - x) <= 1
    near = xp.exp(x) * _ratio(xp, xp.expm1, xp.where(is_near, y - x, 0))
    return xp.where(is_near, near, _unless_near(xp, is_near, xp.exp, x, y))


def _power_slopes(xp: Arrays, x: Array, y: Array, p: Any) -> Array:
    p = p.real[..., None, None] if hasattr(p, "shape") else p
    is_fraction = (xp.floor(p) if hasattr(p, "shape") else math.floor(p)) != p
    x, y = (xp.where((w < 0) & is_fraction, 0, w) for w in (x, y))
    is_near, gap = _relative_gap(xp, x, y)
    near = xp.where((x == 0) & (p == 0), 1, x) ** (p - 1) * _ratio(
        xp, lambda r: xp.expm1(p * xp.log1p(r)), gap, p
    )
    return xp.where(is_near, near, _unless_near(xp, is_near, lambda w: w**p, x, y))


# ---- The ops


def _of_pairs(function: Callable[..., Array], xp: Any, *inputs: Array) -> Array:
    *numbers, w, v = inputs
    return hermitian_part((v * function(xp, w, v, *(p.real for p in numbers))) @ adjoint(v))


def _of_matrix(function: Callable[..., Array], xp: Any, *inputs: Array) -> Array:
    *numbers, a = inputs
    return _of_pairs(function, xp, *numbers, *eigh.checked(xp, a))


def _in_stages(
    finish: Callable[..., list[Array]], xp: Arrays, *inputs: Array
) -> list[Array] | None:
    *numbers, a = inputs
    if not is_faster_alone(xp, a, 128):
        return None
    with xp.quietly(a):
        w, v, info = xp.launch(eigh.routine, [a], ("L",))
        out, is_outside = finish(xp, *numbers, w, v)
        return [out, is_outside | info]


def _tangent(slopes: Callable[..., Array], xp: Arrays, a: Array, da: Tangent, *numbers: Any) -> Any:
    w, v = eigh(xp, a)
    weights = slopes(xp, w[..., None], w[..., None, :], *numbers)
    inside = product(xp, adjoint(v), mirrored(xp, da, "L"), v)
    return product(xp, v, inside * weights, adjoint(v))


def _residual(f: Callable[..., Array], *operands: Array) -> Array:
    *numbers, a, out = operands
    w, v = np.linalg.eigh(a.astype(np.promote_types(a.dtype, float)))
    return residuals.factors_residual(out, v * f(w, *numbers)[..., None, :], adjoint(v))


def _definite(a: Array) -> Array:
    """With eigenvalues between about 1 and 3."""
    return residuals.hermitian(a) / (a.shape[-1] ** 0.5 * 6) + 2 * residuals.identity_like(a)


def _define(
    name: str, function: Callable[..., Array], slopes: Callable[..., Array], f: Any, fault: str
) -> Op:
    facts: dict[str, Any] = {
        "derivative": lambda xp, a, da: _tangent(slopes, xp, a, da),
        "prepare": lambda a: [_definite(a)],
    }
    if numbers := [given("p", "")] * (f is np.power):
        facts["derivative"] = lambda xp, p, a, da: _tangent(slopes, xp, a, da, p)
        facts["prepare"] = lambda _, a: [-0.75, _definite(a)]
    operands = *numbers, given("a", "nn"), found("out", "nn")
    pairs = given("w", "n", "real"), given("v", "nn")
    finish = stage(functools.partial(_of_pairs, function), *numbers, *pairs, operands[-1])
    return compose(
        name,
        functools.partial(_of_matrix, function),
        *operands,
        limited_by=eigh,
        in_stages=functools.partial(_in_stages, finish),
        residual=functools.partial(_residual, f),
        fault=fault,
        **facts,
    )


sqrtmh = _define("sqrtmh", _root, _root_slopes, np.sqrt, "Matrix has a negative eigenvalue")
logmh = _define("logmh", _logarithm, _logarithm_slopes, np.log, "Matrix is not positive definite")
expmh = _define("expmh", lambda xp, w, _: xp.exp(w), _exponential_slopes, np.exp, str(eigh.fault))
powmh = _define("powmh", _power, _power_slopes, np.power, "An eigenvalue has no such power")
