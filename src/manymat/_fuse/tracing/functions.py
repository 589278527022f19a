"""NumPy's functions that make, move and choose entries."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from manymat._fuse.tracing.array import (
    TRACED,
    Traced,
    lift,
    map_traced,
    rearranged,
    refuse_keywords,
    traced_in,
    untraced,
)
from manymat._fuse.tracing.scope import refusal
from manymat._fuse.tracing.ufuncs import where

_OF_PLACES = """reshape ravel transpose matrix_transpose swapaxes moveaxis squeeze expand_dims
broadcast_to flip fliplr flipud rot90 diagonal roll tile repeat take delete copy atleast_1d
atleast_2d atleast_3d""".split()
_SPLITS = ["split", "array_split", "hsplit", "vsplit", "unstack"]
_JOINS = ["concatenate", "stack", "hstack", "vstack", "dstack", "column_stack"]
_OF_FORM = ["shape", "ndim", "size", "iscomplexobj", "isrealobj"]


def traces(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Registers what stands for them. For an argument that it lacks, only constants will do."""

    def register(own: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(own)

        def call(function: Any, *args: Any, **keywords: Any) -> Any:
            if keywords.get("out", 0) is None:
                del keywords["out"]
            try:
                signature.bind(*args, **keywords)
            except TypeError:
                if (
                    all(x.is_constant for x in traced_in((args, keywords)))
                    and "out" not in keywords
                ):
                    return untraced(function, args, keywords)
                refuse_keywords(
                    function, keywords.keys() - signature.parameters or ["these arguments"]
                )
            return own(*args, **keywords)

        TRACED.update({each: functools.partial(call, each) for each in functions})
        return own

    return register


def _static(function: Any, args: Any, keywords: dict[str, Any]) -> Callable[[Any], Any]:
    """The function of its first argument alone."""
    if keywords.get("out") is not None or keywords.get("dtype") is not None:
        refuse_keywords(function, ["out or dtype"])
    otherwise = f"only the first argument of np.{function.__name__} may be traced"
    args, keywords = map_traced(lambda x: x.concrete(otherwise), (args, keywords))
    return lambda first: function(first, *args, **keywords)


def _of_places(function: Any, a: Any, *args: Any, **keywords: Any) -> Any:
    if args and function.__name__.startswith("atleast"):
        return tuple(_of_places(function, x) for x in (a, *args))
    a = lift(a)
    found = _static(function, args, keywords)(a.places)
    return type(found)(map(a.moved, found)) if isinstance(found, (list, tuple)) else a.moved(found)


def axis_moved(a: Any, source: Any, destination: Any) -> Any:
    return _of_places(np.moveaxis, a, source, destination)


def _joined(function: Any, arrays: Any, *args: Any, **keywords: Any) -> Traced:
    return rearranged(_static(function, args, keywords), [lift(x) for x in arrays])


def _with_zeros(function: Any, a: Any, *args: Any, **keywords: Any) -> Traced:
    return rearranged(_static(function, args, keywords), lift(a))


def _of_form(function: Any, a: Any, *args: Any, **keywords: Any) -> Any:
    a = lift(a)
    return function(np.empty_like(a.places, a.dtype), *args, **keywords)


for _names, _how in (
    (_OF_PLACES + _SPLITS, _of_places),
    (_JOINS, _joined),
    (["tril", "triu", "diagflat"], _with_zeros),
    (_OF_FORM, _of_form),
):
    for _function in (getattr(np, name) for name in _names if hasattr(np, name)):
        TRACED[_function] = functools.partial(_how, _function)
TRACED[np.linalg.matrix_transpose] = TRACED[np.matrix_transpose]
TRACED[np.linalg.diagonal] = lambda x, offset=0: np.diagonal(x, offset, -2, -1)


TRACED[np.isscalar] = lambda element: isinstance(element, Traced) and not element.ndim


@traces(np.result_type)
def _result_type(*things: Any) -> Any:
    return np.result_type(*map_traced(lambda x: x.dtype, things))


@traces(np.diag)
def _diag(v: Any, k: int = 0) -> Traced:
    v = lift(v)
    return v.moved(np.diag(v.places, k)) if v.ndim == 2 else _with_zeros(np.diag, v, k)


@traces(np.block)
def _block(arrays: Any) -> Traced:
    def lifted(part: Any) -> Any:
        return list(map(lifted, part)) if isinstance(part, list) else lift(part)

    return rearranged(np.block, lifted(arrays))


@traces(np.append)
def _append(arr: Any, values: Any, axis: int | None = None) -> Traced:
    return rearranged(lambda both: np.append(both[0], both[1], axis), [lift(arr), lift(values)])


@traces(np.pad)
def _pad(array: Any, pad_width: Any, mode: Any = "constant") -> Traced:
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        refuse_keywords(np.pad, [f"mode={mode!r}"])
    return _with_zeros(np.pad, array, pad_width, mode)


@traces(np.broadcast_arrays)
def _broadcast_arrays(*arrays: Any) -> tuple[Any, ...]:
    shape = np.broadcast_shapes(*(lift(x).shape for x in arrays))
    return tuple(np.broadcast_to(lift(x), shape) for x in arrays)


@traces(np.fill_diagonal)
def _fill_diagonal(a: Any, val: Any) -> None:
    numbers, val = np.full(a.shape, -1), lift(val)
    np.fill_diagonal(numbers, np.arange(val.size))
    a[numbers >= 0] = val.ravel()[numbers[numbers >= 0]]


@traces(np.copyto)
def _copyto(dst: Any, src: Any) -> None:
    dst[...] = src


# ---- New arrays


@traces(np.asarray, np.asanyarray)
def _asarray(a: Any, dtype: Any = None) -> Any:
    return lift(a) if dtype is None else lift(a).astype(dtype, copy=False)


@traces(np.array)
def _array(object: Any, dtype: Any = None, *, copy: bool | None = True, ndmin: int = 0) -> Any:
    found = _asarray(object, dtype)
    found = found.copy("K") if copy and found is object else found
    return found[(None,) * (ndmin - found.ndim)] if ndmin > found.ndim else found


@traces(np.ascontiguousarray)
def _ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    found = _asarray(a, dtype)
    return found.moved(np.ascontiguousarray(found.places))


@traces(np.astype)
def _astype(x: Any, dtype: Any, /, *, copy: bool = True) -> Any:
    return lift(x).astype(dtype, copy=copy)


@traces(np.full)
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return np.broadcast_to(_asarray(fill_value, dtype), shape).copy()


@traces(np.full_like)
def _full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    a = lift(a)
    found = _full(a.shape if shape is None else shape, fill_value, dtype or a.dtype)
    return Traced.of(found.node(), found.shape, found.kind, a.places if shape is None else None)


@traces(np.zeros_like, np.empty_like)
def _zeros_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return _full_like(a, 0, dtype, shape=shape)


@traces(np.ones_like)
def _ones_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return _full_like(a, 1, dtype, shape=shape)


# ---- Entry by entry

TRACED[np.real], TRACED[np.imag] = lambda val: lift(val).real, lambda val: lift(val).imag


@traces(np.where)
def _where(condition: Any, x: Any, y: Any, /) -> Traced:
    return where(condition, x, y)


@traces(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(condition, choice, default)
    return default


@traces(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    found = lift(a).copy("K")
    for limit in (x for x in (a_min, min) if x is not None):
        found = where(found < limit, limit, where(np.isnan(lift(limit)), limit, found))
    for limit in (x for x in (a_max, max) if x is not None):
        found = where(found > limit, limit, where(np.isnan(lift(limit)), limit, found))
    return found


@traces(np.round, np.around)
def _round(a: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    return np.rint(lift(a) * scale) / scale if decimals >= 0 else np.rint(lift(a) / scale) * scale


@traces(np.angle)
def _angle(z: Any) -> Any:
    return np.arctan2(lift(z).imag, lift(z).real)


@traces(np.sinc)
def _sinc(x: Any) -> Any:
    y = np.pi * where(lift(x) == 0, 1, x)
    return where(lift(x) == 0, 1, np.sin(y) / y)


@traces(np.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: int = -1) -> Any:
    """With indices that are not constant, each entry is chosen from all that it could be."""
    arr, indices = lift(arr), lift(indices)
    if indices.is_constant:
        return arr.moved(np.take_along_axis(arr.places, np.asarray(indices), axis))
    if arr.kind == "b":
        raise refusal("np.take_along_axis with traced indices takes numbers, and not truths")
    length, wanted = arr.shape[axis], axis_moved(indices, axis, -1)[..., None]
    is_chosen = where(wanted < 0, wanted + length, wanted) == np.arange(length)
    found = np.sum(where(is_chosen, axis_moved(arr, axis, -1)[..., None, :], 0), -1)
    return axis_moved(where(np.any(is_chosen, -1), found, np.nan), -1, axis).copy()
