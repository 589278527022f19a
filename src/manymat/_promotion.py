"""Turns what callers pass to the NumPy-like functions into arrays of one dtype, and options."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._backends import Array, is_cupy
from manymat._dense import require_dense
from manymat._errors import ForeignArrayError

_SUPPORTED = frozenset(map(np.dtype, "fdFD"))
_UNCHANGED: set[type] = set()  # the types that as_array has let through
_FOREIGN_PROTOCOLS = ("__dlpack__", "__dask_graph__", "__cuda_array_interface__")


def as_array(value: Any, name: str) -> Array:
    if type(value) is np.ndarray or is_cupy(value):
        _UNCHANGED.add(type(value))
        return value
    # Converting these would move data, or hand back another kind of array, in silence.
    if not isinstance(value, np.ndarray) and any(hasattr(value, p) for p in _FOREIGN_PROTOCOLS):
        kind = f"{type(value).__module__}.{type(value).__qualname__}"
        raise ForeignArrayError(
            f"{name} is a {kind}; convert it with numpy.asarray or cupy.asarray"
        )
    try:
        array = np.asanyarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    require_dense(value, name)
    if array is not value and type(array) is not np.ndarray:  # a netCDF variable gives a masked one
        require_dense(array, name)
    return np.asarray(array)


def promote(value: Any, name: str) -> Array:
    array = value if type(value) in _UNCHANGED else as_array(value, name)
    return array if array.dtype in _SUPPORTED else _converted(array, _working_dtype(array, name))


def to_common_dtype(a: Array, b: Array) -> tuple[Array, Array]:
    if a.dtype == b.dtype:
        return a, b
    common = np.promote_types(a.dtype, b.dtype)
    return _converted(a, common), _converted(b, common)


def as_pivots(value: Any) -> Array:
    piv = as_array(value, "piv")
    if piv.dtype == np.int32:
        return piv
    if piv.dtype.kind not in "iu" and piv.size:
        raise TypeError(f"piv must hold integers, not {piv.dtype}")
    # A pivot that is out of range must stay so.
    return piv.astype(np.int64).clip(-1, 2**31 - 1).astype(np.int32)


def as_flag(value: Any, name: str) -> bool:
    """Stricter than `bool`, to which "U" and "False" are true."""
    if value is True or value is False:
        return value
    if value is None or (np.ndim(value) == 0 and value in (0, 1)):
        return bool(value)
    raise TypeError(f"{name} must be True or False, not {value!r}")


def same_for_all(flags: Array, name: str) -> bool:
    """SciPy's cho_factor repeats its flag for each matrix."""
    if flags.any() and not flags.all():
        raise ValueError(f"{name} must be the same for every matrix")
    return bool(flags.all())


def as_pair(value: Any, name: str) -> tuple[Any, Any]:
    """A batch of two matrices would unpack as well, and mean something else."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise TypeError(f"{name} must be a pair, ({name.replace('_and_', ', ')})")
    return value[0], value[1]


def wrap_like(original: Any, result: Array) -> Array:
    """The result as the same NumPy subclass as an argument, as numpy.linalg returns it."""
    if type(original) is not np.ndarray and isinstance(original, np.ndarray):
        return original.__array_wrap__(result)
    return result


def distinct(array: Array, own_axes: int = 0) -> Array:
    """The array with one entry along each broadcast axis, other than the last `own_axes`."""
    strides = array.strides[: array.ndim - own_axes]
    return array[tuple(slice(None if stride else 1) for stride in strides)]


def _converted(array: Array, dtype: np.dtype[Any]) -> Array:
    """Broadcast axes stay so, and cost no memory."""
    if array.dtype == dtype or 0 not in array.strides:
        return array.astype(dtype, copy=False)
    return np.broadcast_to(distinct(array).astype(dtype), array.shape)  # CuPy takes this call over


def _working_dtype(array: Array, name: str) -> np.dtype[Any]:
    if array.dtype.kind in "biu":
        return np.dtype(np.float64)
    if array.dtype.char in "fdFD":
        return np.dtype(str(array.dtype.char))  # the other byte order
    raise TypeError(
        f"{name} has dtype {array.dtype}, which is unsupported in linalg; "
        "use float32, float64, complex64, complex128 or integers"
    )
