"""Matrices of mixed sizes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from manymat._arrays import failures, interpreter_for
from manymat._arrays.interpreter import Interpreter
from manymat._arrays.promotion import promoted
from manymat._backends import BACKENDS
from manymat._linalg.ragged_kernels import padded_on_chip
from manymat._linalg.ragged_layout import Integers, Layout, Shapes, layout_of
from manymat._ops.arrays import CHECKED, MARKED, RETRIED, Mode
from manymat._ops.op import Op
from manymat._runtime import Array, Operand
from manymat._runtime.routine import Options


class Ragged:
    """Matrices of different sizes, row-major and end to end in one flat array.

    `inv`, `solve`, `det`, `slogdet`, `lu_factor`, `lu_solve`, `cholesky`, `cho_solve` and `matmul`
    take it and return it.

    Parameters
    ----------
    data : (entries,) array
    shapes : (count, 2) integers, on the host
        Or (count, 1), for vectors.
    """

    __module__ = "manymat"

    def __init__(self, data: Any, shapes: Any) -> None:
        self.data = interpreter_for((data,)).array(data, "data")
        if hasattr(self.data, "__dask_graph__"):
            raise TypeError("a Ragged cannot hold a Dask array; make one in each task")
        given = np.asarray(shapes)
        given = np.zeros((0, 2), int) if given.shape == (0,) else given
        if given.dtype.kind not in "iu":
            raise TypeError(f"shapes must hold integers, not {given.dtype}")
        if given.shape[1:] not in ((1,), (2,)):
            raise ValueError(f"shapes must have shape (count, 2) or (count, 1), not {given.shape}")
        if self.data.ndim != 1:
            raise ValueError(f"data must be flat, but has shape {tuple(self.data.shape)}")
        self._shapes = Shapes(given)
        ends, length = np.cumsum(self.shapes.prod(1, dtype=float)), self.data.shape[0]
        for k in np.flatnonzero((self.shapes < 0).any(1) | (ends > length))[:1]:
            cause = (
                "is negative" if given[k].min() < 0 else f"ends past the {length} entries of data"
            )
            raise ValueError(f"shapes[{k}] = {tuple(given[k].tolist())} {cause}")
        if (total := int(ends[-1:].sum())) != length:
            raise ValueError(f"the shapes end after {total} entries, but data has {length}")

    @property
    def shapes(self) -> Integers:
        return self._shapes.rows

    @classmethod
    def _of_result(cls, data: Array, shapes: Shapes) -> Ragged:
        """Checking the shapes again would take longer than the kernels."""
        made = cls.__new__(cls)
        made.data, made._shapes = data, shapes
        return made

    @classmethod
    def from_list(cls, arrays: Iterable[Any]) -> Ragged:
        """All are matrices, or all vectors."""
        given = list(arrays)
        xp = interpreter_for(given[:1])
        parts = [xp.array(x, f"arrays[{k}]") for k, x in enumerate(given)]
        for k, x in enumerate(parts):
            if x.ndim not in (1, 2) or x.ndim != parts[0].ndim:
                cause = "all must be matrices, or all vectors"
                raise ValueError(f"arrays[{k}] has shape {tuple(x.shape)}; {cause}")
        data = xp.concatenate([x.reshape(-1) for x in parts]) if parts else np.zeros(0)
        return cls(data, [tuple(x.shape) for x in parts])

    def to_list(self) -> list[Array]:
        """Views of `data`, where its library has views."""
        sizes = self.shapes.prod(1)
        pairs = zip((np.cumsum(sizes) - sizes).tolist(), self.shapes.tolist(), strict=True)
        return [self.data[at : at + math.prod(shape)].reshape(shape) for at, shape in pairs]

    def __len__(self) -> int:
        return len(self.shapes)

    def __repr__(self) -> str:
        kind = "matrices" if self.shapes.shape[1] == 2 else "vectors"
        return f"<Ragged: {len(self)} {kind} of {self.data.dtype}>"

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("this function does not take a Ragged; use its to_list() or its data")


def apply_ragged(op: Op, values: Sequence[Any], options: Options, mode: Mode) -> list[Any]:
    """The op's results, and `info` if it has one. A number for each problem is a plain array."""
    for operand, x in zip(op.inputs, values, strict=True):
        if not (op.takes_ragged and isinstance(x, Ragged)):
            cause = f"{operand.name} must be one too" if op.takes_ragged else "it takes none"
            raise TypeError(f"{op.name} was given a Ragged, but {cause}")
    xp = interpreter_for([x.data for x in values])
    flat, rounded = promoted(xp, op, [x.data for x in values])
    layout = layout_of(op, tuple(x._shapes for x in values))
    inner = max(MARKED, min(xp.needed(max(mode, MARKED), op, flat[0]), RETRIED))
    found = padded_on_chip(xp, layout, flat, options, inner)
    results: list[Any] = []
    for data, shapes in zip(
        found or _padded_in_memory(xp, layout, flat, options, inner),
        layout.result_shapes,
        strict=True,
    ):
        if rounded and xp.dtype_name(data) != "int32":
            data = xp.converted(data, rounded)
        results.append(Ragged._of_result(data, shapes) if shapes.rows.shape[1] else data)
    if mode == CHECKED and op.fault and xp.is_concrete(info := results[-1]) and info.any():
        failures.report(op, info if type(info) in BACKENDS else np.asarray(info))
    return results


def _padded_in_memory(
    xp: Interpreter, layout: Layout, flat: list[Array], options: Options, mode: Mode
) -> list[Array]:
    op, tables = layout.op, layout.tables(xp, flat[0])
    flat = [_with_padding(xp, x, o, layout) for o, x in zip(op.inputs, flat, strict=True)]
    by_class = [
        xp.bind(op, [x[own] for x, own in zip(flat, gathers, strict=True)], options, mode)
        for gathers in tables.gathers
    ]
    return [
        xp.concatenate([x.reshape(-1) for x in parts])[places]
        for places, *parts in zip(tables.scatters, *by_class, strict=True)
    ]


def _with_padding(xp: Interpreter, x: Array, operand: Operand, layout: Layout) -> Array:
    if operand.element == "int32":  # a pivot that is out of range must not find a row there
        x = xp.where(x < xp.constant(np.repeat(layout.orders, layout.orders), x), x, -1)
    numbers = xp.constant(np.arange(layout.largest_class), x)
    return xp.concatenate([x, xp.astype(numbers, x.dtype)])
