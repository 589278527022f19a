"""NumPy's sums and other reductions. A sum is a product with ones, and any other is a tree."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from manymat._fuse.graph import build
from manymat._fuse.tracing.array import TRACED, Traced, lift
from manymat._fuse.tracing.functions import axis_moved, traces
from manymat._fuse.tracing.ufuncs import truth

Combine = Callable[[Any, Any], Any]


def _reduced(of_rows: Callable[[Any], Any], a: Any, axis: Any, keepdims: bool) -> Any:
    a = lift(a)
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
    others = [k for k in range(a.ndim) if k not in axes]
    lengths = [math.prod(a.shape[k] for k in each) for each in (others, axes)]
    found = of_rows(a.transpose([*others, *axes]).reshape(lengths))
    shape = [1 if k in axes else n for k, n in enumerate(a.shape) if keepdims or k in others]
    return found.copy().reshape(shape)


def _tree(combine: Combine, neutral: float | None, rows: Any) -> Any:
    if not rows.shape[1]:
        if neutral is None:
            raise ValueError("an empty array has no least or greatest entry")
        return lift(np.full(len(rows), neutral))
    while (length := rows.shape[1]) > 1:
        pairs = combine(rows[:, : length // 2], rows[:, length - length // 2 :])
        rows = np.concatenate([pairs, rows[:, length // 2 : length - length // 2]], 1)
    return rows[:, 0]


def _numbers(a: Any, dtype: Any = None) -> Any:
    return (lift(a) if dtype is None else lift(a).astype(dtype)) * 1.0


@traces(np.sum)
def _sum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    def of_rows(rows: Traced) -> Traced:
        return Traced.of(build.row_sums(rows.node()), rows.shape[:1])

    return _reduced(of_rows, _numbers(a, dtype), axis, keepdims)


def _by_tree(ufunc: Any, neutral: float | None, prepare: Callable[[Any], Any], *names: Any) -> None:
    @traces(*names)
    def reduce(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        return _reduced(functools.partial(_tree, ufunc, neutral), prepare(a), axis, keepdims)

    TRACED[ufunc.reduce] = lambda a, axis=0, **keywords: TRACED[names[0]](a, axis, **keywords)


_by_tree(np.multiply, 1.0, _numbers, np.prod)
_by_tree(np.maximum, None, lift, np.max, np.amax)
_by_tree(np.minimum, None, lift, np.min, np.amin)
_by_tree(np.logical_or, False, truth, np.any)
_by_tree(np.logical_and, True, truth, np.all)
TRACED[np.add.reduce] = lambda a, axis=0, **keywords: TRACED[np.sum](a, axis, **keywords)


def _count(a: Traced, axis: Any) -> int:
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
    return math.prod(a.shape[k] for k in axes)


@traces(np.mean)
def _mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return _sum(a, axis, dtype, keepdims=keepdims) / _count(lift(a), axis)


def squares(a: Any) -> Any:
    return a.real**2 + a.imag**2 if a.kind == "c" else a**2


@traces(np.var)
def _var(a: Any, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    total = _sum(squares(lift(a) - _mean(a, axis, keepdims=True)), axis, keepdims=keepdims)
    return total / max(_count(lift(a), axis) - ddof, 0)


@traces(np.std)
def _std(a: Any, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    return np.sqrt(_var(a, axis, ddof=ddof, keepdims=keepdims))


@traces(np.count_nonzero)
def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return _sum(truth(a), axis, keepdims=keepdims)


def _running(combine: Combine, a: Any, axis: int | None = None) -> Any:
    """In steps that double, as Hillis and Steele do."""
    rows, step = _numbers(np.ravel(lift(a)) if axis is None else axis_moved(a, axis, 0)), 1
    while step < len(rows):
        rows, step = np.concatenate([rows[:step], combine(rows[:-step], rows[step:])]), 2 * step
    return np.moveaxis(rows, 0, axis or 0).copy()


traces(np.cumsum)(functools.partial(_running, np.add))
traces(np.cumprod)(functools.partial(_running, np.multiply))


@traces(np.diff)
def _diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    rows = axis_moved(a, axis, 0)
    for _ in range(n):
        rows = rows[1:] != rows[:-1] if rows.dtype == bool else rows[1:] - rows[:-1]
    return np.moveaxis(rows, 0, axis)


@traces(np.argsort)
def _argsort(a: Any, axis: int = -1) -> Any:
    """An entry's rank is the number of those that go before it. Ties keep their order."""
    rows = axis_moved(a, axis, -1)
    own, other, steps = rows[..., :, None], rows[..., None, :], np.arange(rows.shape[-1])
    is_less = (other < own) | (np.isnan(own) & ~np.isnan(other))
    ranks = _sum(is_less | (~is_less.mT & (steps < steps[:, None])), -1)
    order = _sum((ranks[..., None, :] == steps[:, None]) * (steps * 1.0), -1)
    return np.moveaxis(order.astype(int), -1, axis)


@traces(np.sort)
def _sort(a: Any, axis: int = -1) -> Any:
    return np.take_along_axis(lift(a), _argsort(a, axis), axis)
