"""Dask arrays stay lazy: each chunk of the batch is one call, wherever Dask runs it."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array

from manymat._arrays.eager import EAGER, as_array
from manymat._arrays.interpreter import Immutable, outline_of
from manymat._backends import Outline
from manymat._errors import LinAlgError
from manymat._ops.arrays import MARKED, Mode
from manymat._ops.op import Op
from manymat._runtime import Array
from manymat._runtime.routine import Options
from manymat._runtime.shapes import broadcast_batches


class Dask(Immutable):
    library, kind = da, "Dask arrays"
    advice = "; call it on copies of the chunks, in dask.array.map_blocks or apply_gufunc"
    amax = staticmethod(da.max)

    def array(self, value: Any, name: str) -> Array:
        if not isinstance(value, da.Array):
            return da.asarray(as_array(value, name))
        if np.isnan(value.shape).any():
            raise ValueError(f"{name}'s shape is unknown; call its compute_chunk_sizes() first")
        return value

    def is_concrete(self, x: Array) -> bool:
        return False

    def no_failures(self, x: Array, batch_axes: int) -> Array:
        shape, chunks = x.shape[:batch_axes], x.chunks[:batch_axes]
        return da.zeros_like(x, np.int32, shape=shape, chunks=chunks)

    def bind(
        self, op: Op, inputs: Sequence[Array], options: Options, mode: Mode, out: Array = None
    ) -> list[Array]:
        if out is not None:
            self.write(out, None)
        are_arrays = [not isinstance(x, numbers.Complex) for x in inputs]
        outlines = op.outlines(
            [outline_of(x) if isinstance(x, da.Array) else x for x in inputs], options
        )
        has_info = op.has_info and mode == MARKED
        outputs = list(zip(op.outputs, outlines, strict=True))[
            : len(outlines) - op.has_info + has_info
        ]

        own_axes = [len(o.axes) for o, flag in zip(op.inputs, are_arrays, strict=True) if flag]
        arrays = _aligned([x for x in inputs if isinstance(x, da.Array)], own_axes)
        all_of_them: list[Array | Outline] = [*arrays, *(outline for _, outline in outputs)]
        own_axes += [len(operand.axes) for operand, _ in outputs]
        axes = [
            {f"a{n}_{k}": x.shape[k] for k in range(len(x.shape) - own, len(x.shape))}
            for n, (x, own) in enumerate(zip(all_of_them, own_axes, strict=True))
        ]
        listed = [f"({','.join(own)})" for own in axes]
        metas = tuple(meta_from_array(arrays[-1], len(x.shape), x.dtype) for _, x in outputs)
        scalars = [None if flag else x for x, flag in zip(inputs, are_arrays, strict=True)]
        parts = da.apply_gufunc(
            _Task(op, scalars, options, mode, len(outputs)),
            f"{','.join(listed[: len(arrays)])}->{','.join(listed[len(arrays) :])}",
            *arrays,
            output_sizes={axis: n for own in axes[len(arrays) :] for axis, n in own.items()},
            meta=metas if len(metas) > 1 else metas[0],
        )
        return [*(parts if len(metas) > 1 else [parts]), None][: len(outlines)]


class _Task:
    """`scalars` has None in the place of each array."""

    def __init__(
        self, op: Op, scalars: list[Any], options: Options, mode: Mode, count: int
    ) -> None:
        self._call, self.__name__ = (op, scalars, options, mode, count), f"manymat_{op.name}"

    def __call__(self, *chunks: Array) -> Any:
        (op, scalars, options, mode, count), remaining = self._call, iter(chunks)
        inputs = [
            as_array(next(remaining), operand.name) if x is None else x
            for operand, x in zip(op.inputs, scalars, strict=True)
        ]
        try:
            results = EAGER.bind(op, inputs, options, mode)
        except LinAlgError as error:
            message = f"{error} (in one chunk; return_info=True gives every matrix's info)"
            raise LinAlgError(message, error.info) from None
        return tuple(results[:count]) if count > 1 else results[0]


def _aligned(arrays: list[Array], own_axes: list[int]) -> list[Array]:
    """With whole matrices in each chunk, and the same chunks along each batch axis.

    apply_gufunc could see to that, but it would cut the batch finer, and fail on empty matrices.
    """
    batches = [x.shape[: x.ndim - own] for x, own in zip(arrays, own_axes, strict=True)]
    common = broadcast_batches({str(batch): batch for batch in batches})
    labelled: list[Any] = []
    for n, (x, batch, own) in enumerate(zip(arrays, batches, own_axes, strict=True)):
        if 0 in common:  # Dask would not broadcast 1 to 0
            batch = common if batch else ()
            x = da.broadcast_to(x, batch + x.shape[x.ndim - own :])
        whole = x.rechunk(dict.fromkeys(range(len(batch), x.ndim), -1))
        labelled += [whole, (*range(-len(batch), 0), *((n, k) for k in range(own)))]
    return list(da.unify_chunks(*labelled, warn=False)[1])


DASK = Dask()
