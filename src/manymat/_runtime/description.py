"""A routine as its generated binding describes it, and the choice of a kernel from its tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manymat._backends import Instance

Sizes = Mapping[str, int]
Spans = Mapping[str, tuple[int, int]]  # first and last, by dim
Axis = tuple[Any, ...]  # a dim or a number; or min or max, followed by several of those

_LARGEST_SMALL_ORDER = 64
_LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
_CXX_TYPES = {"s": "float", "d": "double", "c": "Complex<float>", "z": "Complex<double>"}


def length_of(axis: Axis, sizes: Sizes) -> int:
    function, terms = (axis[0], axis[1:]) if len(axis) > 1 else (min, axis)
    lengths: list[int] = [sizes[term] if isinstance(term, str) else term for term in terms]
    return int(function(lengths))


class Operand(NamedTuple):
    name: str
    intent: str
    element: str
    axes: tuple[Axis, ...]
    may_be_vector: bool = False
    may_be: str | None = None
    may_be_number: bool = False
    transposed_if: tuple[str, tuple[str, ...]] | None = None  # an option, and some of its letters
    triangle: tuple[str, ...] = ()  # the options that say which part is used: uplo, perhaps diag
    ignored_if_zero: str | None = None  # a scalar; where it is 0, this input does not matter
    shape_if: tuple[str, tuple[tuple[str, tuple[Axis, ...]], ...]] | None = None  # by its letter
    is_transposed: bool = False  # in one call: `axes` are the caller's, and the kernel's reversed

    def as_passed(self, options: Mapping[str, str]) -> Operand:
        if self.transposed_if and options[self.transposed_if[0]] in self.transposed_if[1]:
            return self._replace(axes=self.axes[::-1], is_transposed=True)
        if self.shape_if:
            option, shapes = self.shape_if
            return self._replace(axes=dict(shapes).get(options[option], self.axes))
        return self

    @property
    def is_written(self) -> bool:
        return self.intent != "in"

    def shape(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple(length_of(axis, sizes) for axis in self.axes)

    def dtype(self, routine_dtype: np.dtype[Any]) -> np.dtype[Any]:
        if self.element == "int32":
            return np.dtype(np.int32)
        if self.element == "complex":
            return np.dtype(routine_dtype.char.upper())
        return np.dtype(routine_dtype.char.lower()) if self.element == "real" else routine_dtype


class Kernel(NamedTuple):
    template: str
    dims: Spans
    ties: Mapping[str, str]
    special: Mapping[str, int]
    workspace: tuple[str, ...]
    crew: bool
    up_to: tuple[str, ...] = ()
    # Only tuning tables and the tuner need these.
    launch_bounds: int = 1024
    thread_each: str | None = None
    knobs: Mapping[str, tuple[int, ...]] = {}
    # Only `fuse` needs this: its C++ function, and then the dims that are its template arguments.
    function: tuple[str, ...] = ()


class Row(NamedTuple):
    kernel: str
    knobs: tuple[int, ...]
    sizes: Spans
    dtypes: tuple[str, ...] | None = None
    layout: str | None = None


@dataclass(frozen=True, eq=False)
class Description:
    name: str
    binding: str  # the binding's file; the kernels lie beside its folder
    dtypes: tuple[str, ...]
    dims: tuple[str, ...]
    options: Mapping[str, tuple[str, ...]]
    operands: tuple[Operand, ...]
    workspace: tuple[Operand, ...]
    kernels: Mapping[str, Kernel]
    dispatch: Mapping[str, tuple[Row, ...]]
    limits: Mapping[str, tuple[Axis, Axis]] = field(default_factory=dict)  # by their text
    tuned: Mapping[tuple[str, ...], tuple[Row, ...]] = field(default_factory=dict)  # by targets
    header: str | None = None  # that of its kernels' functions, if it is in the device library
    refuses: tuple[Mapping[str, str], ...] = ()  # letters that do not go together

    def letters(self, options: Sequence[object]) -> dict[str, str]:
        """The options by name, checked and in capitals."""
        found = {}
        for (name, letters), value in zip(self.options.items(), options, strict=True):
            if not isinstance(value, str) or value.upper() not in letters:
                listed = ", ".join(map(repr, letters))
                raise ValueError(f"{name} must be one of {listed}, not {value!r}")
            found[name] = value.upper()
        for refused in self.refuses:
            if refused.items() <= found.items():
                listed = " together with ".join(f"{name}={x!r}" for name, x in refused.items())
                raise ValueError(f"{self.name} refuses {listed}")
        return found

    def as_passed(self, options: Mapping[str, str]) -> Description:
        """With the operands' shapes as callers pass them under these options."""
        same = {each.name: getattr(self, each.name) for each in fields(Description)}
        same["operands"] = tuple(operand.as_passed(options) for operand in self.operands)
        return Description(**same)

    def broken_limit(self, sizes: Sizes) -> str | None:
        for limit, (lesser, greater) in self.limits.items():
            if length_of(lesser, sizes) > length_of(greater, sizes):
                return limit
        return None

    def tuned_rows(self, target: str) -> tuple[Row, ...]:
        return next((rows for targets, rows in self.tuned.items() if target in targets), ())

    def choose(
        self, target: str, dtype: str, sizes: Sizes, tuned: Sequence[Row] = (), layout: str = "rows"
    ) -> Row:
        return next(self.matching(target, dtype, sizes, tuned, layout))

    def matching(
        self, target: str, dtype: str, sizes: Sizes, tuned: Sequence[Row], layout: str
    ) -> Iterator[Row]:
        """The rows that could serve a call, in the order in which they are tried."""
        return (
            row
            for row in (*tuned, *self.dispatch[target])
            if (row.dtypes is None or dtype in row.dtypes)
            and row.layout in (None, layout)
            and all(first <= sizes[dim] <= last for dim, (first, last) in row.sizes.items())
            and all(sizes[a] == sizes[b] for a, b in self.kernels[row.kernel].ties.items())
        )

    def order_with_new_outputs(self, layout: str, sizes: Sizes) -> str:
        """The layout to compile for, given the inputs'. New outputs are row-major."""
        shapes = (operand.shape(sizes) for operand in self.operands if operand.intent == "out")
        has_matrix = any(len(shape) == 2 and min(shape) > 1 for shape in shapes)
        return "rows" if layout == "columns" and has_matrix else layout

    def instance(
        self,
        target: str,
        row: Row,
        dtype: str,
        sizes: Sizes,
        layout: str = "rows",
        padding: str = "{}",
    ) -> Instance:
        """The one that is fastest for this layout in memory: rows, columns or batch_last.

        `padding` is a type from entry/padding.hpp, with {} for the schedule that it wraps.
        """
        kernel, letter = self.kernels[row.kernel], _LETTERS[dtype]
        fixed = {dim: sizes[dim] for dim in kernel.dims}
        fixed |= {dim: value for dim, value in kernel.special.items() if sizes[dim] == value}
        bounds = {dim: row.sizes[dim][1] for dim in kernel.up_to}
        knobs = list(map(str, row.knobs))
        layouts = [layout] if layout != "rows" and target == "gpu" and kernel.dims else []
        schedule = [_CXX_TYPES[letter], *knobs, *(f"Layout::{each}" for each in layouts)]
        arguments = [
            _CXX_TYPES[letter],
            *(str(fixed.get(dim, "DYNAMIC")) for dim in (*kernel.dims, *kernel.special)),
            *map(str, bounds.values()),
            padding.format(f"{target.capitalize()}Schedule<{', '.join(schedule)}>"),
        ]
        words = [letter + self.name, row.kernel]
        words += [f"{dim}{size}" for dim, size in (fixed | bounds).items()]
        extents = [*(sizes[dim] for dim in kernel.dims), *bounds.values()]
        return Instance(
            symbol="_".join(["manymat", *words, "x".join(knobs), *layouts]),
            file=Path(self.binding).parent.parent / "kernels" / f"{self.name}.hip",
            cxx_type=f"{kernel.template}<{', '.join(arguments)}>",
            knobs=row.knobs,
            is_small=any(extent <= _LARGEST_SMALL_ORDER for extent in extents),
        )
