"""NumPy's and CuPy's arrays. CuPy takes over NumPy's functions for its own."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manymat._arrays.concrete import Concrete
from manymat._backends import SIGNATURES, backend_of, is_cupy
from manymat._dense import require_dense
from manymat._runtime import Array, Routine
from manymat._runtime.routine import Options

PLAIN_TYPES: set[type] = {np.ndarray}  # and CuPy's, once one has been seen
_FOREIGN_PROTOCOLS = ("__dlpack__", "__dask_graph__", "__cuda_array_interface__")


def as_array(value: Any, name: str) -> Array:
    if type(value) in PLAIN_TYPES:
        return value
    if is_cupy(value):
        PLAIN_TYPES.add(type(value))
        return value
    # Converting these would move data, or hand back another kind of array, in silence.
    if _is_foreign(value):
        kind = f"{type(value).__module__}.{type(value).__qualname__}"
        raise TypeError(f"{name} is a {kind}; convert it with numpy.asarray or cupy.asarray")
    if isinstance(value, (tuple, list)) and value and _is_foreign(value[0]):
        raise TypeError(f"{name} is a {type(value).__name__} of arrays; stack them first")
    try:
        array = np.asanyarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    require_dense(value, name)
    if array is not value and type(array) is not np.ndarray:  # a netCDF variable gives a masked one
        require_dense(array, name)
    return np.asarray(array)


def _is_foreign(value: Any) -> bool:
    return not isinstance(value, np.ndarray) and any(hasattr(value, p) for p in _FOREIGN_PROTOCOLS)


class Eager(Concrete):
    library, signatures = np, SIGNATURES
    array = staticmethod(as_array)

    def call_routine(self, routine: Routine, values: list[Array], options: Options) -> list[Array]:
        return routine.call(values, options)

    def converted(self, x: Array, dtype_name: str) -> Array:
        """Broadcast axes stay so, and cost no memory."""
        if x.dtype == dtype_name:
            return x
        with self.quietly(x):
            compact = self.distinct(x).astype(dtype_name)
        return compact if compact.shape == x.shape else np.broadcast_to(compact, x.shape)

    def distinct(self, x: Array, own_axes: int = 0) -> Array:
        strides = x.strides[: x.ndim - own_axes]
        return x[(*(slice(None if stride else 1) for stride in strides), ...)]

    def arange(self, length: int, like: Array) -> Array:
        return self.constant(np.arange(length), like)

    def constant(self, array: NDArray[Any], like: Array) -> Array:
        return backend_of(like, "").upload(array)

    def no_failures(self, x: Array, batch_axes: int) -> Array:
        return backend_of(x, "").zeros(x.shape[:batch_axes], np.dtype(np.int32))

    def may_overlap(self, x: Array, y: Array) -> bool:
        return bool(np.may_share_memory(x, y))

    def silently(self) -> contextlib.AbstractContextManager[Any]:
        return np.errstate(all="ignore")

    @contextlib.contextmanager
    def quietly(self, like: Array) -> Iterator[None]:
        with np.errstate(all="ignore"), backend_of(like, "").current():
            yield


EAGER = Eager()
