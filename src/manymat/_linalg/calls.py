"""What the functions share: checking shapes, filling `out`, and reporting failures."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from manymat._backends import backend_of
from manymat._errors import LinAlgError, OverlapError
from manymat._linalg.second_try import again_in_double, is_single
from manymat._promotion import promote, wrap_like
from manymat._runtime import UNWANTED, Array


def square(value: Any, name: str) -> Array:
    array = promote(value, name)
    shape = array.shape
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise LinAlgError(f"{name} must have shape (..., n, n), not {shape}")
    return array


def matrices_of(value: Any, name: str) -> Array:
    array = promote(value, name)
    if array.ndim < 2:
        raise LinAlgError(f"{name} must have shape (..., m, n), not {array.shape}")
    return array


def wanted_info(check: bool, return_info: bool) -> Any:
    """A binding's `info` argument."""
    return None if check or return_info else UNWANTED


def into(out: Array, binding: Callable[..., Any], *inputs: Array, **keywords: Any) -> Array:
    """Fills `out`, by way of a copy if its kernel can't cope with an overlap. Returns `info`."""
    try:
        _, info = binding(*inputs, out=out, **keywords)
    except OverlapError:
        out[...], info = binding(*inputs, **keywords)
    return info


def one_result(
    binding: Callable[..., Any], a: Array, out: Array | None, like: Any = None, **keywords: Any
) -> tuple[Array, Array]:
    """The result and `info`: in `out`, or else in a new array of the subclass of `like`."""
    if out is not None:
        return out, into(out, binding, a, **keywords)
    result, info = binding(a, **keywords)
    return wrap_like(like, result), info


def result_or_raise(
    binding: Callable[..., Any],
    inputs: tuple[Array, ...],
    out: Array | None,
    fault: str | None,
    **options: str,
) -> Array:
    """A checked call that gets a second try. Without a `fault`, a failure is a result too."""
    # That needs the inputs, so it cannot overwrite them at once.
    is_later = out is not None and is_single(inputs[0]) and _overlaps(out, inputs)
    if out is None or is_later:
        result, info = binding(*inputs, **options)
    else:
        result, info = out, into(out, binding, *inputs, **options)
    has_failed = again_in_double(binding, inputs, (result, info), **options)
    if out is not None and is_later:
        if (out.shape, out.dtype) != (result.shape, result.dtype):
            binding(*inputs, out=out, **options)  # which says what is wrong
        backend_of(out, "out").copy(result, out)
    if has_failed and fault:
        raise LinAlgError(failures(info, fault), info)
    return result


def _overlaps(out: Array, inputs: tuple[Array, ...]) -> bool:
    backend = backend_of(out, "out")
    return any(backend_of(x, "a") is backend and np.may_share_memory(out, x) for x in inputs)


def as_columns(out: Any, b: Array) -> Any:
    """A vector b has vector solutions, which the kernels write as matrices of one column."""
    if b.ndim != 1 or not hasattr(out, "strides"):
        return out
    if out.shape[-1:] != b.shape:
        raise ValueError(f"out has shape {out.shape}, but must have (..., {len(b)})")
    return out[..., None]


def solution_from(
    binding: Callable[..., Any],
    inputs: tuple[Array, ...],
    out: Array | None,
    check: bool,
    return_info: bool,
    **options: str,
) -> Any:
    """What SciPy's solvers return. The last input is the right-hand side."""
    sides, info = inputs[-1], wanted_info(check, return_info)
    if out is None:
        x, info = binding(*inputs, info=info, **options)
        out = x[..., 0] if sides.ndim == 1 else x
    else:
        info = into(as_columns(out, sides), binding, *inputs, info=info, **options)
    return checked(out, info, return_info)


def scalar_if_single(result: Array) -> Array:
    return result[()] if isinstance(result, np.ndarray) and result.ndim == 0 else result


def checked(result: Any, info: Array, return_info: bool, fault: str = "Singular matrix") -> Any:
    if info is UNWANTED:
        return result
    if return_info:
        return result, info
    backend = backend_of(info, "info")
    if backend.any(info):
        if (strays := backend.download(info) < 0).any():
            raise ValueError(failures(strays, "piv is out of range"))
        raise LinAlgError(failures(info, fault), info)
    return result


def failures(info: Array, fault: str) -> str:
    if info.ndim == 0:
        return fault
    failed = np.argwhere(backend_of(info, "info").download(info))
    first = tuple(map(int, failed[0]))
    where = f"the first at batch index {first[0] if len(first) == 1 else first}"
    return f"{fault} in {len(failed)} of {info.size} problems, {where}"
