"""Parts of matrices, for derivatives. What is linear takes an array or a Tangent."""

from __future__ import annotations

import math
from typing import Any

from manymat._ops.arrays import Arrays
from manymat._ops.tangent import Tangent, linear
from manymat._runtime import Array

ROWS, COLUMNS = -2, -1


def transpose(x: Any) -> Any:
    try:
        return x.mT  # PyTorch's `is_grads_batched` can't take swapaxes
    except AttributeError:  # Dask, and CuPy 13
        return x.swapaxes(-1, -2)


def adjoint(x: Any) -> Any:
    return x.mH if hasattr(type(x), "mH") else transpose(x).conj()  # PyTorch's is one call


def hermitian_part(x: Any) -> Any:
    return (x + adjoint(x)) * 0.5


def skew_part(x: Any) -> Any:
    return (x - adjoint(x)) * 0.5


def on_diagonal(xp: Arrays, like: Array, m: int | None = None, n: int | None = None) -> Array:
    """A mask of m x n, by default in the shape of the matrices."""
    m, n = like.shape[-2:] if m is None else (m, m if n is None else n)
    return xp.arange(m, like)[:, None] == xp.arange(n, like)


def identity(xp: Arrays, like: Array, m: int | None = None, n: int | None = None) -> Array:
    return xp.astype(on_diagonal(xp, like, m, n), like.dtype)


def only(xp: Arrays, mask: Array, x: Any) -> Any:
    """Zero elsewhere, even in place of NaN."""
    return linear(x, lambda y: xp.where(mask, y, 0))


def lower(xp: Arrays, x: Any, offset: int = 0) -> Any:
    return linear(x, lambda y: xp.tril(y, offset))


def upper(xp: Arrays, x: Any, offset: int = 0) -> Any:
    return linear(x, lambda y: xp.triu(y, offset))


def triangle(xp: Arrays, x: Any, uplo: str, is_strict: bool = False) -> Any:
    return lower(xp, x, -int(is_strict)) if uplo == "L" else upper(xp, x, int(is_strict))


def mirrored(xp: Arrays, x: Any, uplo: str) -> Any:
    """The Hermitian matrix that has this triangle."""
    strict = triangle(xp, x, uplo, is_strict=True)
    return strict + adjoint(strict) + upper(xp, lower(xp, x.real))


def diagonal(xp: Arrays, x: Any) -> Any:
    """Of a square matrix."""

    def as_matrix(g: Array) -> Array:
        return only(xp, on_diagonal(xp, g, g.shape[-1]), g[..., None])

    return linear(x, lambda y: y.diagonal(0, -2, -1), as_matrix)


def inner(x: Tangent, weights: Array, axes: tuple[int, ...] = (-2, -1)) -> Tangent:
    """The sum of x times the weights, with no conjugate."""
    index = (..., *(None if axis in axes else slice(None) for axis in (-2, -1)))
    return x.through(lambda y: (y * weights).sum(axes), lambda g: g[index] * weights.conj())


def part(xp: Arrays, x: Any, axis: int, start: int, stop: int, length: int) -> Any:
    """Some ROWS or COLUMNS of the `length` that there are."""
    index = (..., slice(start, stop), *[slice(None)] * (axis == ROWS))
    if stop - start == length:
        return x
    return linear(x, lambda y: y[index], lambda g: padded(xp, g, axis, start, stop, length))


def padded(xp: Arrays, x: Any, axis: int, start: int, stop: int, length: int) -> Any:
    """The matrix that has x as that part, and zeros elsewhere."""
    if stop - start == length:
        return x
    return linear(
        x,
        lambda y: xp.pad(y, axis, start, length - stop),
        lambda g: part(xp, g, axis, start, stop, length),
    )


def largest(xp: Arrays, x: Array, axis: int = -1) -> Array:
    """Along an axis, which is kept. If that is empty, 0."""
    if x.shape[axis]:
        return xp.amax(x, axis=axis, keepdims=True)
    return x.sum(axis, keepdims=True)


def over(xp: Arrays, mask: Array, x: Array) -> Array:
    """1 / x under the mask, and 0 elsewhere, where x has no effect on any derivative."""
    return xp.where(mask, 1 / xp.where(mask, x, 1), 0)


def with_nan(xp: Arrays, mask: Array, x: Array) -> Array:
    """Unlike a constant NaN, this has a derivative, so the next order is not 0."""
    return xp.where(mask, x + math.nan, x)
