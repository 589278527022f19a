"""A call of a NumPy-like function whose arrays come later, as in a graph of Dask's or PyTorch's."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import manymat
from manymat._backends import Array
from manymat._foreign import FUNCTIONS, leaves, mapped
from manymat._foreign.arguments import ARRAY

_RESULT_TYPES = {
    "eigh": manymat.EighResult,
    "qr": manymat.QRResult,
    "slogdet": manymat.SlogdetResult,
    "svd": manymat.SVDResult,
}
# How many axes of each argument belong to one problem, where it is not a matrix. An array with
# fewer axes than that has no batch axes.
_OWN_AXES: dict[str, Any] = {"lu_and_piv": (2, 1), "c_and_lower": (2, 0), "rcond": 0, "rtol": 0}


def assembled(name: str, arguments: Any, parts: Sequence[Any]) -> Any:
    """The function's result, from its arrays in order."""
    args, kwargs = arguments
    has_info = kwargs.get("return_info", False)
    own = parts[:-1] if has_info else parts
    is_raw = name == "qr" and (args[1] if len(args) > 1 else kwargs.get("mode")) == "raw"
    if len(own) == 1:
        result = own[0]
    else:
        result = _RESULT_TYPES[name](*own) if name in _RESULT_TYPES and not is_raw else tuple(own)
    return (result, parts[-1]) if has_info else result


class Deferred(NamedTuple):
    name: str
    arguments: Any  # (args, kwargs), from `without_arrays`

    def bound(self, arrays: Sequence[Any]) -> inspect.BoundArguments:
        remaining = iter(arrays)
        args, kwargs = mapped(lambda v: next(remaining) if _is_mark(v) else v, self.arguments)
        return inspect.signature(FUNCTIONS[self.name]).bind(*args, **kwargs)

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        """The result's arrays, whose shapes never depend on values."""
        bound = self.bound(arrays)
        # Alone, a problem's residuals may be empty.
        is_lone_fit = self.name == "lstsq" and max(map(np.ndim, bound.args[:2])) <= 2
        if is_lone_fit:
            bound.arguments["a"] = np.expand_dims(bound.arguments["a"], 0)
        parts = leaves(FUNCTIONS[self.name](*bound.args, **bound.kwargs))
        arrays = [np.asarray(part) if isinstance(part, np.generic) else part for part in parts]
        return [array[0, ...] for array in arrays] if is_lone_fit else arrays

    def own_axes(self, ndims: Sequence[int]) -> list[int]:
        """For arrays with so many axes: how many of each one's are not batch axes."""
        places = [np.empty(0) for _ in ndims]
        found: dict[int, int] = {}
        for name, value in self.bound(places).arguments.items():
            counts = _OWN_AXES.get(name, 2)
            pairs = (
                zip(value, counts, strict=True) if isinstance(counts, tuple) else [(value, counts)]
            )
            found |= {id(item): count for item, count in pairs}
        return [min(found[id(place)], ndim) for place, ndim in zip(places, ndims, strict=True)]

    def outline(
        self, cores: Sequence[tuple[int, ...]], dtypes: Sequence[Any], batched: Sequence[bool]
    ) -> list[Array]:
        """Arrays with the dtype of each part of the result, and its shape for one problem.

        It runs the function on an empty batch, which checks the arguments and compiles nothing.
        """
        # Without batch axes, only the first matrix can be given one with no change of meaning.
        if not any(batched):
            first = next((n for n, core in enumerate(cores) if len(core) == 2), None)
            batched = [n == first for n in range(len(cores))]
        stand_ins = [
            np.broadcast_to(np.zeros((), dtype), (0,) * has_batch + core)
            for core, dtype, has_batch in zip(cores, dtypes, batched, strict=True)
        ]
        try:
            parts = self.run(stand_ins)
        except ValueError as error:
            error.args = (str(error).replace("(0, ", "(..., "),)  # not the caller's batch
            raise
        return [np.broadcast_to(np.zeros((), p.dtype), p.shape[any(batched) :]) for p in parts]


def _is_mark(value: Any) -> bool:
    return isinstance(value, str) and value == ARRAY
