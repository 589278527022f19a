"""Dask arrays stay lazy: each chunk of the batch is one call, wherever Dask runs it."""

from __future__ import annotations

from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from manymat._backends import Array, is_cupy
from manymat._dense import require_dense
from manymat._errors import LinAlgError
from manymat._foreign import POSITIONAL
from manymat._foreign.arguments import regular, without_arrays
from manymat._foreign.deferred import Deferred, assembled
from manymat._promotion import as_array
from manymat._runtime.description import Description
from manymat._runtime.layout import broadcast_batches


def call_function(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if kwargs.get("out") is not None:
        raise TypeError("out cannot be used with Dask arrays, which are never written")
    arguments, given = without_arrays(regular(name, args, kwargs), _is_array)
    for parameter, value in (*zip(POSITIONAL[name], args, strict=False), *kwargs.items()):
        require_dense(value, parameter)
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

    arrays = _aligned(arrays, own_axes)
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


def _aligned(arrays: list[Array], own_axes: list[int]) -> list[Array]:
    """With whole matrices in each chunk, and the same chunks along each batch axis.

    apply_gufunc could see to that, but it would cut the batch finer, and fail on empty matrices.
    """
    batches = [x.shape[: x.ndim - own] for x, own in zip(arrays, own_axes, strict=True)]
    try:
        common = broadcast_batches({str(batch): batch for batch in batches})
    except ValueError:
        raise ValueError(f"the batch shapes {batches} do not broadcast") from None
    labelled: list[Any] = []
    for n, (x, batch, own) in enumerate(zip(arrays, batches, own_axes, strict=True)):
        if 0 in common:  # Dask would not broadcast 1 to 0
            batch = common if batch else ()
            x = da.broadcast_to(x, batch + x.shape[x.ndim - own :])
        whole = x.rechunk(dict.fromkeys(range(len(batch), x.ndim), -1))
        labelled += [whole, (*range(-len(batch), 0), *((n, k) for k in range(own)))]
    return list(da.unify_chunks(*labelled, warn=False)[1])


def _is_array(value: Any) -> bool:
    return isinstance(value, da.Array) or is_cupy(value) or getattr(value, "ndim", 0) > 0
