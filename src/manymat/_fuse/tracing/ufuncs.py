"""NumPy's ufuncs. Arithmetic on integers or truths gives floating-point numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from manymat._fuse.graph import build, entrywise
from manymat._fuse.graph.nodes import Constant
from manymat._fuse.tracing.array import (
    KINDS,
    TRACED,
    Traced,
    as_index,
    lift,
    refuse_keywords,
    require_size,
)
from manymat._fuse.tracing.scope import refusal

_TAKE_COMPLEX = """add subtract multiply divide power negative absolute conjugate sqrt exp log sin
cos tan sinh cosh tanh where""".split()
_MOST_FACTORS = 16


def mapped(function: str, *operands: Any, kind: str = "f") -> Traced:
    arrays = list(map(lift, operands))
    if function not in _TAKE_COMPLEX and any(x.kind == "c" for x in arrays):
        raise refusal(f"manymat.fuse traces {function} only for real numbers")
    require_size(shape := np.broadcast_shapes(*(x.shape for x in arrays)))
    node = build.apply(function, *(x.node(shape) for x in arrays))
    like = sum(x.places for x in arrays) if len(shape) > 1 else None
    return Traced.of(node, shape, kind, like)


def where(condition: Any, then: Any, otherwise: Any) -> Traced:
    then, otherwise = lift(then), lift(otherwise)
    kind = max(then.kind, otherwise.kind, key=KINDS.index)
    return mapped("where", truth(condition), then, otherwise, kind=kind)


def truth(x: Any) -> Traced:
    x = lift(x)
    return x if x.kind == "b" else _not(_equal(x, 0))


def _not(x: Any) -> Traced:
    return mapped("subtract", 1, truth(x), kind="b")


def _and(x: Any, y: Any) -> Traced:
    return mapped("multiply", truth(x), truth(y), kind="b")


def _or(x: Any, y: Any) -> Traced:
    return mapped("maximum", truth(x), truth(y), kind="b")


def _equal(x: Any, y: Any) -> Traced:
    x, y = lift(x), lift(y)
    if "c" in (x.kind, y.kind):
        return _and(_equal(x.real, y.real), _equal(x.imag, y.imag))
    return mapped("equal", x, y, kind="b")


def _of_truths(function: Callable[..., Traced]) -> Callable[..., Traced]:
    def bitwise(*arrays: Traced) -> Traced:
        if any(x.kind != "b" for x in arrays):
            raise refusal("&, |, ^ and ~ are traced only for the results of comparisons")
        return function(*arrays)

    return bitwise


def _or_logical(name: str, logical: Callable[..., Traced]) -> Callable[..., Traced]:
    return lambda x, y: logical(x, y) if x.kind == y.kind == "b" else mapped(name, x, y)


def _in_either_part(test: Callable[[Traced], Traced]) -> Callable[[Traced], Traced]:
    return lambda x: _or(test(x.real), test(x.imag)) if x.kind == "c" else test(x)


_isnan = _in_either_part(lambda x: _not(_equal(x, x)))
_isinf = _in_either_part(lambda x: _equal(abs(x), math.inf))


def _power(x: Any, y: Traced) -> Any:
    exponent = node.uniform if isinstance(node := y.node(), Constant) else None
    if y.ndim or y.kind == "c" or not exponent:
        return mapped("power", x, y)
    if exponent == 0.5:
        return mapped("sqrt", x)
    if exponent == -1:
        return 1 / x
    if exponent not in range(_MOST_FACTORS + 1):
        return mapped("power", x, y)
    found = x * 1.0
    for digit in f"{int(exponent):b}"[1:]:
        found = found * found * x if digit == "1" else found * found
    return found


def _sign(x: Any) -> Any:
    if x.kind == "c":
        return x / where(x == 0, 1, abs(x))
    return where(_isnan(x), math.nan, (x > 0) * 1.0 - (x < 0))


def _remainder(x: Any, y: Any) -> Any:
    rest: Any = mapped("fmod", x, y)
    return where((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


def _floor_divide(x: Any, y: Any) -> Any:
    rest: Any = mapped("fmod", x, y)
    return np.rint(where(y == 0, x, x - rest) / y) - (
        (rest != 0) & ((rest < 0) != (y < 0)) & (y != 0)
    )


def _logaddexp(x: Any, y: Any) -> Any:
    greater = where(x > y, x, y)
    lesser = where(x > y, y, x)
    gap = where((x == y) & _isinf(x), 0, lesser - greater)
    return greater + np.log1p(np.exp(gap))


def _matmul(x1: Traced, x2: Traced) -> Any:
    if not (x1.ndim and x2.ndim) or x1.shape[-1] != x2.shape[-min(2, x2.ndim)]:
        raise ValueError(f"an array of shape {x1.shape} cannot multiply one of shape {x2.shape}")
    if x2.ndim > 2 and x1.ndim > 2:
        found = np.sum(x1[..., :, None, :] * x2.mT[..., None, :, :] * 1.0, -1)
    elif x2.ndim > 2:
        found = _matmul(x2.mT, x1.T)
        found = (found.mT if x1.ndim == 2 else found).copy()
    else:
        rows = x1.reshape(math.prod(x1.shape[:-1]), x1.shape[-1])
        found = Traced.of(build.product(rows.node(), x2.node()), x1.shape[:-1] + x2.shape[1:])
    return truth(found) if x1.kind == x2.kind == "b" else found


_PLAIN = [*entrywise.SHARED, "subtract", "divide", "negative", "absolute", "conjugate", "rint"]
_UFUNCS: dict[str, Callable[..., Any]] = {name: functools.partial(mapped, name) for name in _PLAIN}
_UFUNCS |= {
    "add": _or_logical("add", _or),
    "multiply": _or_logical("multiply", _and),
    "maximum": _or_logical("maximum", _or),
    "minimum": _or_logical("minimum", _and),
    "fmax": lambda x, y: where(_isnan(x) | (y > x), y, x),
    "fmin": lambda x, y: where(_isnan(x) | (y < x), y, x),
    "positive": lambda x: x.copy("K"),
    "fabs": abs,
    "sign": _sign,
    "reciprocal": lambda x: 1 / x,
    "square": lambda x: x * x,
    "power": _power,
    "float_power": _power,
    "cbrt": lambda x: _sign(x) * abs(x) ** (1 / 3),
    "exp2": lambda x: 2**x if x.kind == "c" else mapped("exp2", x),
    "logaddexp": _logaddexp,
    "ceil": lambda x: -np.floor(-x),
    "trunc": lambda x: np.copysign(np.floor(abs(x)), x),
    "remainder": _remainder,
    "floor_divide": _floor_divide,
    "less": lambda x, y: mapped("less", x, y, kind="b"),
    "less_equal": lambda x, y: mapped("less_equal", x, y, kind="b"),
    "greater": lambda x, y: y < x,
    "greater_equal": lambda x, y: y <= x,
    "equal": _equal,
    "not_equal": lambda x, y: _not(_equal(x, y)),
    "logical_not": _not,
    "logical_and": _and,
    "logical_or": _or,
    "logical_xor": lambda x, y: truth(x) != truth(y),
    "invert": _of_truths(_not),
    "bitwise_and": _of_truths(_and),
    "bitwise_or": _of_truths(_or),
    "bitwise_xor": _of_truths(np.not_equal),
    "isnan": _isnan,
    "isinf": _isinf,
    "isfinite": lambda x: _not(_or(_isnan(x), _isinf(x))),
    "matmul": _matmul,
    "vecdot": lambda x, y: _matmul(x.conj()[..., None, :], y[..., None])[..., 0, 0].copy(),
    "matvec": lambda a, x: _matmul(a, x[..., None])[..., 0],
    "vecmat": lambda x, a: _matmul(x.conj()[..., None, :], a)[..., 0, :],
}
_UFUNCS |= dict.fromkeys(("deg2rad", "radians"), lambda x: x * (math.pi / 180))
_UFUNCS |= dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / math.pi))


def _called(ufunc: np.ufunc, *args: Any, out: Any = None, **others: Any) -> Any:
    if others:
        refuse_keywords(ufunc, others)
    inputs = list(map(lift, args[: ufunc.nin]))
    found = _UFUNCS[ufunc.__name__](*inputs)
    (target,) = args[ufunc.nin :] or (out if isinstance(out, tuple) else (out,))
    if target is None:
        return found
    if not isinstance(target, Traced):
        raise refusal("a traced value can't go into this array; write x = x + y for x += y")
    kind = ufunc.resolve_dtypes((*(x.dtype for x in inputs), None))[-1].kind
    if KINDS.index(kind) > KINDS.index(target.kind):
        raise refusal(f"an array of {target.dtype} can't take a result of {found.dtype}")
    target[...] = found
    return target


def _outer(ufunc: np.ufunc, x: Any, y: Any) -> Any:
    y = lift(y)
    return ufunc(lift(x)[(..., *[None] * y.ndim)], y)


def _at(ufunc: np.ufunc, a: Any, indices: Any, b: Any) -> None:
    """In rounds, each of which has an entry once at most."""
    if not isinstance(a, Traced):
        raise refusal("a traced value can't go into this array; make it with np.zeros")
    places = np.asarray(np.arange(a.size).reshape(a.shape)[as_index(indices)])
    values, left = np.broadcast_to(lift(b), places.shape).ravel(), np.arange(places.size)
    while left.size:
        entries, firsts = np.unique(places.ravel()[left], return_index=True)
        index = np.unravel_index(entries, a.shape)
        a[index], left = ufunc(a[index], values[left[firsts]]), np.delete(left, firsts)


for _ufunc in (getattr(np, name) for name in _UFUNCS if hasattr(np, name)):
    TRACED[_ufunc] = functools.partial(_called, _ufunc)
    if _ufunc.nin == 2 and not _ufunc.signature:
        TRACED[_ufunc.outer] = functools.partial(_outer, _ufunc)
        TRACED[_ufunc.at] = functools.partial(_at, _ufunc)
