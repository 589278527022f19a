"""NumPy's products and norms, and numpy.linalg's names for manymat's functions."""

from __future__ import annotations

import functools
import math
import operator
import string
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from manymat._fuse.tracing.array import TRACED, Traced, lift, traced_in, untraced
from manymat._fuse.tracing.functions import axis_moved, traces
from manymat._fuse.tracing.reductions import squares
from manymat._fuse.tracing.scope import refusal
from manymat._linalg.calls import PUBLIC_FUNCTIONS
from manymat._linalg.measures import matrix_norm

Labelled = tuple[Any, str]  # an array, and a letter for each axis


def _ours_unless_constant(function: Any, *args: Any, **named: Any) -> Any:
    ours = PUBLIC_FUNCTIONS.get(function.__name__)
    if not ours or all(x.is_constant for x in traced_in((args, named))):
        return untraced(function, args, named)
    return ours(*(lift(x) if isinstance(x, list | tuple) else x for x in args), **named)


for _function in (getattr(np.linalg, name) for name in np.linalg.__all__):
    TRACED[_function] = TRACED.get(_function) or functools.partial(_ours_unless_constant, _function)


# ---- Products


@traces(np.tensordot)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = lift(a), lift(b)
    pair = (range(-axes, 0), range(axes)) if isinstance(axes, int | np.integer) else axes
    ours, theirs = (normalize_axis_tuple(own, x.ndim) for own, x in zip(pair, (a, b), strict=True))
    if (lengths := [a.shape[k] for k in ours]) != [b.shape[k] for k in theirs]:
        raise ValueError(f"arrays of shapes {a.shape} and {b.shape} do not match on those axes")
    left = np.moveaxis(a, ours, range(-len(ours), 0))
    right = np.moveaxis(b, theirs, range(len(theirs)))
    rows, columns = left.shape[: a.ndim - len(ours)], right.shape[len(theirs) :]
    m, k, n = map(math.prod, (rows, lengths, columns))
    return (left.reshape(m, k) @ right.reshape(k, n)).reshape(rows + columns)


@traces(np.dot)
def _dot(a: Any, b: Any) -> Any:
    a, b = lift(a), lift(b)
    return _tensordot(a, b, (-1, -min(2, b.ndim))) if a.ndim and b.ndim else a * b


@traces(np.inner)
def _inner(a: Any, b: Any, /) -> Any:
    a, b = lift(a), lift(b)
    return _tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@traces(np.vdot)
def _vdot(a: Any, b: Any, /) -> Any:
    return lift(a).ravel().conj() @ lift(b).ravel()


@traces(np.outer, np.linalg.outer)
def _outer(a: Any, b: Any) -> Any:
    return lift(a).ravel()[:, None] * lift(b).ravel()


@traces(np.kron)
def _kron(a: Any, b: Any) -> Any:
    rank = max(lift(a).ndim, lift(b).ndim)
    a, b = (lift(x)[(None,) * (rank - lift(x).ndim)] for x in (a, b))
    found = a[(slice(None), None) * rank] * b[(None, slice(None)) * rank]
    return found.reshape([m * n for m, n in zip(a.shape, b.shape, strict=True)])


@traces(np.cross, np.linalg.cross)
def _cross(a: Any, b: Any, *, axis: int = -1) -> Any:
    a, b = (axis_moved(x, axis, -1) for x in (a, b))
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(
            f"np.cross takes vectors of 3 entries, not {a.shape[-1]} and {b.shape[-1]}"
        )
    after, before = [1, 2, 0], [2, 0, 1]
    return np.moveaxis(a[..., after] * b[..., before] - a[..., before] * b[..., after], -1, axis)


@traces(np.trace)
def _trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return np.diagonal(lift(a), offset, axis1, axis2).sum(-1)


@traces(np.linalg.multi_dot)
def _multi_dot(arrays: Any) -> Any:
    return functools.reduce(operator.matmul, map(lift, arrays))


TRACED[np.linalg.trace] = lambda x, *, offset=0: _trace(x, offset, -2, -1)
TRACED[np.linalg.tensordot], TRACED[np.linalg.vecdot] = TRACED[np.tensordot], TRACED[np.vecdot]


# ---- einsum


@traces(np.einsum)
def _einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    if not isinstance(subscripts, str):
        raise refusal("manymat.fuse traces np.einsum with its subscripts in a string")
    arrays = list(map(lift, operands))
    # NumPy finds any mistake, on arrays that have no more than their shapes.
    np.einsum_path(subscripts, *(x.places for x in arrays), optimize=False)
    terms, wanted = _without_ellipses(subscripts.replace(" ", ""), arrays)
    if len(arrays) == 1 and set(terms[0]) == set(wanted):
        return arrays[0].moved(np.einsum(subscripts, arrays[0].places))
    factors = [
        (x.moved(np.einsum(f"{term}->{(own := ''.join(dict.fromkeys(term)))}", x.places)), own)
        for x, term in zip(arrays, terms, strict=True)
    ]
    while len(factors) > 1:
        first, second, *others = factors
        later = wanted + "".join(term for _, term in others)
        factors = [_contracted(first, second, later), *others]
    x, letters = _summed(factors[0], wanted)
    return x.transpose([letters.index(letter) for letter in wanted])


def _without_ellipses(subscripts: str, arrays: list[Traced]) -> tuple[list[str], str]:
    given, arrow, wanted = subscripts.partition("->")
    terms, spare = given.split(","), [c for c in string.ascii_letters if c not in subscripts]
    counts = [x.ndim - len(term.replace("...", "")) for term, x in zip(terms, arrays, strict=True)]
    batch = "".join(spare[: max(counts)])
    if not arrow:
        wanted = "..." + "".join(sorted(c for c in given if c.isalpha() and given.count(c) == 1))
    pairs = zip(terms, counts, strict=True)
    return [t.replace("...", batch[len(batch) - n :]) for t, n in pairs], wanted.replace(
        "...", batch
    )


def _summed(factor: Labelled, kept: str) -> Labelled:
    x, letters = factor
    axes = tuple(k for k, letter in enumerate(letters) if letter not in kept)
    return x.sum(axes) if axes else x, "".join(letter for letter in letters if letter in kept)


def _contracted(first: Labelled, second: Labelled, later: str) -> Labelled:
    (a, ours), (b, theirs) = _summed(first, later + second[1]), _summed(second, later + first[1])
    shared = [letter for letter in ours if letter in theirs]
    axes = [ours.index(c) for c in shared], [theirs.index(c) for c in shared]
    if set(shared).isdisjoint(later) and [*np.take(a.shape, axes[0])] == [
        *np.take(b.shape, axes[1])
    ]:
        return _tensordot(a, b, axes), "".join(c for c in ours + theirs if c not in shared)
    every = "".join(dict.fromkeys(ours + theirs))

    def aligned(x: Any, letters: str) -> Any:
        x = x.transpose([letters.index(c) for c in every if c in letters])
        return x[tuple(slice(None) if c in letters else None for c in every)]

    return _summed((aligned(a, ours) * aligned(b, theirs), every), later)


# ---- Norms


@traces(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = lift(x) * 1.0
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    if (axis is not None or ord is not None) and len(axes) not in (1, 2):
        raise ValueError("a norm is of one axis or of two")
    if ord is None or (len(axes), ord) in ((1, 2), (2, "fro")):
        found = np.sqrt(squares(x).sum(axes, keepdims=True))
    else:
        found = _of_vectors(x, ord, axes) if len(axes) == 1 else _of_matrices(x, ord, axes)
    return found if keepdims else np.squeeze(found, axes).copy()


def _of_vectors(x: Any, order: Any, axes: tuple[int, ...]) -> Any:
    if isinstance(order, str):
        raise ValueError(f"a vector has no norm {order!r}")
    if abs(order) == math.inf:
        return (np.max if order > 0 else np.min)(abs(x), axes, keepdims=True)
    total = (abs(x) ** order if order else x != 0).sum(axes, keepdims=True)
    return total ** (1 / order) if order else total


def _of_matrices(x: Any, order: Any, axes: tuple[int, ...]) -> Any:
    return np.expand_dims(matrix_norm(np.moveaxis(x, axes, (-2, -1)), ord=order), axes)


@traces(np.linalg.vector_norm)
def _vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    x = lift(x) * 1.0
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    found = np.sqrt(squares(x).sum(axes, keepdims=True)) if ord == 2 else _of_vectors(x, ord, axes)
    return found if keepdims else np.squeeze(found, axes).copy()
