"""Dask arrays stay lazy: each chunk of the batch is one call, wherever Dask runs it."""

from __future__ import annotations

from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from manymat._backends import Array, is_cupy
from manymat._errors import LinAlgError
from manymat._foreign.deferred import Deferred, assembled, without_arrays
from manymat._promotion import as_array
from manymat._runtime.description import Description


def call_function(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if kwargs.get("out") is not None:
        raise TypeError("out cannot be used with Dask arrays, which are never written")
    args = tuple(tuple(arg) if _is_pair(arg) else arg for arg in args)
    arguments, given = without_arrays((args, kwargs), _is_array)
    arrays = [
        x if isinstance(x, da.Array) else da.asarray(as_array(x, "an argument")) for x in given
    ]
    call = Deferred(name, arguments)
    own_axes = call.own_axes([array.ndim for array in arrays])
    cores = [array.shape[array.ndim - own :] for array, own in zip(arrays, own_axes, strict=True)]
    if any(np.isnan(array.shape).any() for array in arrays):
        raise ValueError("a Dask array's shape is unknown; call its compute_chunk_sizes() first")
    batched = [array.ndim > own for array, own in zip(arrays, own_axes, strict=True)]
    outline = call.outline(cores, [array.dtype for array in arrays], batched)

    shapes = [*cores, *(part.shape for part in outline)]
    axes = [
        {f"a{n}_{k}": length for k, length in enumerate(shape)} for n, shape in enumerate(shapes)
    ]
    listed = [f"({','.join(own)})" for own in axes]
    metas = tuple(meta_from_array(arrays[0], part.ndim, part.dtype) for part in outline)
    parts = da.apply_gufunc(
        _Task(call),
        f"{','.join(listed[: len(arrays)])}->{','.join(listed[len(arrays) :])}",
        *arrays,
        output_sizes={axis: n for own in axes[len(arrays) :] for axis, n in own.items()},
        meta=metas if len(metas) > 1 else metas[0],
        allow_rechunk=True,  # a matrix that is split among chunks is joined
    )
    return assembled(name, arguments, parts if len(metas) > 1 else [parts])


def call_routine(
    routine: Description, values: list[Array], options: tuple[str, ...]
) -> list[Array]:
    raise TypeError(
        f"{routine.name} may work in place, so it takes no Dask arrays; "
        "call it on copies of the chunks, in dask.array.map_blocks or apply_gufunc"
    )


class _Task:
    def __init__(self, call: Deferred) -> None:
        self._call, self.__name__ = call, f"manymat_{call.name}"

    def __call__(self, *chunks: Array) -> Any:
        try:
            parts = self._call.run(chunks)
        except LinAlgError as error:
            message = f"{error} (in one chunk; return_info=True gives every matrix's info)"
            raise LinAlgError(message, error.info) from None
        return tuple(parts) if len(parts) > 1 else parts[0]


def _is_pair(value: Any) -> bool:
    """Factors, such as [lu, piv], in a list."""
    return isinstance(value, list) and any(isinstance(item, da.Array) for item in value[:1])


def _is_array(value: Any) -> bool:
    is_eager = isinstance(value, list) or is_cupy(value) or getattr(value, "ndim", 0) > 0
    return is_eager or isinstance(value, da.Array)
