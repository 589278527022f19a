"""Loads a folder of specs as routines, checking that each one's parts agree."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from . import c_interface, grammar
from .dispatch import MAX_ROWS, WrittenRow, load_table
from .document import Document, Location, yaml_files
from .errors import suggest
from .headers import local_headers
from .library import check_interface, load_buckets, load_interface
from .model import TARGETS, ArrayType, Choices, Extent, Kernel, Operand, Option, Routine, Span
from .names import check_identifiers
from .schema import (
    ROW_ENTRIES,
    BucketsEntry,
    KernelEntry,
    SpecEntry,
    parse,
    parse_spec,
    parse_value,
)
from .tuning import with_tuning

MAX_DIM = 256
_ROW_KEYS = {key for entry in ROW_ENTRIES.values() for key in entry.model_fields}


def load_routines(specs: Path, include: Path) -> list[Routine]:
    """The routines of a spec file or a folder of them. `include` holds the device library."""
    loaded: dict[str, _Spec] = {}
    for path in yaml_files(specs):
        spec = _Spec(Document(path))
        if (twin := loaded.setdefault(spec.entry.name, spec)) is not spec:
            cause = f"{twin.document.path.name} defines '{spec.entry.name}' too"
            spec.document.fail(("name",), cause, "rename one of them")
    taken = set(loaded)
    for spec in loaded.values():
        if alias := spec.entry.complex_name:
            spec.require_new(alias, taken, ("complex_name",))
            taken.add(alias)
    routines = [loaded[name].routine(loaded, include) for name in sorted(loaded)]
    check_identifiers(((loaded[r.name].document, r) for r in routines), include)
    symbols: set[str] = set()
    for routine in routines:
        for dtype in routine.dtypes if routine.c else ():
            for name in c_interface.symbols(routine, dtype):
                loaded[routine.name].require_new(name, symbols, ("c",))
                symbols.add(name)
    return with_tuning(routines, specs)


class _Spec:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.entry: SpecEntry = parse_spec(document)
        self.dims = self._dims()
        self._kernels: dict[str, KernelEntry] = {}
        self._workspace: dict[str, ArrayType] = {}

    def routine(self, specs: Mapping[str, _Spec], include: Path) -> Routine:
        entry = self.entry
        for name in entry.options:
            self.require_new(name, [*self.dims, *entry.operands], ("options", name))
        for number, limit in enumerate(entry.limits):
            for dim in (*limit.lesser.dims, *limit.greater.dims):
                self._require_dim(dim, ("limits", number))
        for number, letters in enumerate(entry.refuses):
            for option, letter in letters.items():
                self._require_letters(option, [letter], ("refuses", number))
        operands = tuple(map(self._operand, entry.operands))
        knobs = self._knobs(specs)
        self._kernels = {
            name: kernel.model_copy(update={"workspace": self._workspace_of(name, specs)})
            for name, kernel in entry.kernels.items()
        }
        kernels = {
            name: replace(self._kernel(name, kernel), knobs=knobs.get(name, {}))
            for name, kernel in self._kernels.items()
        }
        choices = Choices(entry.name, entry.dtypes, self.dims, kernels)
        dispatch = {
            target: load_table(
                self._rows(target, specs), self.document, target, choices, entry.limits
            )
            for target in TARGETS
        }
        used = {row.kernel.name for rows in dispatch.values() for row in rows}
        for name in sorted(kernels.keys() - used):
            cause = f"no dispatch row chooses kernel '{name}'"
            self.document.fail(("kernels", name), cause, "add a row for it, or remove it")
        routine = Routine(
            name=entry.name,
            complex_name=entry.complex_name,
            spec=self.document.path,
            doc=entry.doc,
            public=entry.public,
            header=entry.header,
            local_headers=local_headers(self.document, entry.header, include, specs),
            dtypes=entry.dtypes,
            dims=self.dims,
            limits=tuple(entry.limits),
            options=tuple(Option(n, tuple(o.letters), o.doc) for n, o in entry.options.items()),
            refuses=tuple(entry.refuses),
            operands=operands,
            kernels=tuple(kernels.values()),
            dispatch=dispatch,
            buckets=self._buckets(specs, kernels),
            c=load_interface(entry.c, self.dims) if entry.c else None,
        )
        if routine.c:
            check_interface(self.document, routine, routine.c)
        return routine

    def _knobs(self, specs: Mapping[str, _Spec]) -> dict[str, dict[str, tuple[int, ...]]]:
        """By kernel. One that declares none has those of its namesake whose GPU rows it borrows."""
        writers = {row.document for row in itertools.islice(self._rows("gpu", specs), MAX_ROWS)}
        return {
            name: {
                knob: tuple(sorted({*map(int, values)})) for knob, values in kernel.knobs if values
            }
            for spec in (*(spec for spec in specs.values() if spec.document in writers), self)
            for name, kernel in spec.entry.kernels.items()
            if kernel.knobs
        }

    def _buckets(
        self, specs: Mapping[str, _Spec], kernels: Mapping[str, Kernel]
    ) -> dict[str, dict[str, tuple[int, ...]]]:
        owner, written = self, self.entry.buckets
        if isinstance(written, str):
            owners = {n: s for n, s in specs.items() if isinstance(s.entry.buckets, dict)}
            owners = {name: spec for name, spec in owners.items() if spec.entry.buckets}
            if written not in owners:
                cause = f"no spec {written!r} has buckets of its own"
                self.document.fail(("buckets",), cause, suggest(written, owners))
            owner = owners[written]
        entry = parse(BucketsEntry, owner.document, owner.entry.buckets, ("buckets",))
        return load_buckets(self.document, entry, kernels, is_borrowed=owner is not self)

    def _dims(self) -> tuple[str, ...]:
        """The sizes that a call reads from its inputs' shapes."""
        inputs = {n: o.type for n, o in self.entry.operands.items() if o.type.intent != "out"}
        if not self._teller():
            cause = "no input has elements of type T, so a call could not tell its dtype"
            self.document.fail(("operands",), cause, 'add one, such as "in T[n, n]"')
        dims: dict[str, None] = {}
        for name, array in inputs.items():
            for dim in (dim for axis in array.shape if len(axis.terms) == 1 for dim in axis.dims):
                self.require_new(dim, [*self.entry.operands, *_ROW_KEYS], ("operands", name))
                dims[dim] = None
        return tuple(dims)

    def _teller(self) -> str | None:
        """The input that must be an array, to tell the dtype. A scalar is the last resort."""
        types = {
            name: entry.type
            for name, entry in self.entry.operands.items()
            if entry.type.intent != "out" and entry.type.element == "T" and entry.default is None
        }
        return min(
            types, key=lambda n: types[n].intent == "in" and not types[n].shape, default=None
        )

    def require_new(self, name: str, taken: Iterable[str], location: Location) -> None:
        if name in taken:
            self.document.fail(location, f"'{name}' already means something else", "rename it")

    def _require_dim(self, dim: str, location: Location) -> None:
        if dim not in self.dims:
            self.document.fail(location, f"no input has an axis '{dim}'", suggest(dim, self.dims))

    def _check_shape(self, array: ArrayType, location: Location) -> None:
        for dim in (dim for axis in array.shape for dim in axis.dims):
            self._require_dim(dim, location)

    def _operand(self, name: str) -> Operand:
        entries = self.entry.operands
        entry, location = entries[name], ("operands", name)
        self._check_shape(entry.type, location)
        if entry.may_be:
            taken = {other.may_be for other in entries.values() if other is not entry}
            alike = [
                other_name
                for other_name, other in entries.items()
                if (other.type.intent, entry.type.intent) == ("in", "out")
                and (other.type.element, other.type.shape) == (entry.type.element, entry.type.shape)
                and other_name not in taken
            ]
            if entry.may_be not in alike:
                cause = f"'{entry.may_be}' is not a free input of the same type as output '{name}'"
                self.document.fail((*location, "may_be"), cause, suggest(entry.may_be, alike))
        is_scalar_input = entry.type.intent == "in" and not entry.type.shape
        if entry.default is not None:
            if not is_scalar_input:
                cause = "only a scalar input can have a default"
                self.document.fail((*location, "default"), cause, 'make its type "in T"')
            self._check_default(entry.default, entry.type.element, (*location, "default"))
        scalars = [other for other in entries if entries[other].default is not None]
        if (scalar := entry.ignored_if_zero) and scalar not in scalars:
            cause = f"'{scalar}' is not an operand with a default"
            self.document.fail((*location, "ignored_if_zero"), cause, suggest(scalar, scalars))
        for option, letters in zip(entry.triangle, ("LU", "NU"), strict=False):
            fitting = [n for n, o in self.entry.options.items() if {*o.letters} <= {*letters}]
            if option not in fitting or len(entry.type.shape) != 2:
                cause = f"a triangle needs a matrix, and '{option}' to have the letters {letters}"
                self.document.fail((*location, "triangle"), cause, suggest(option, fitting))
        return Operand(
            name,
            entry.type,
            entry.doc,
            entry.may_be,
            entry.default,
            self._transposed_if(name),
            tuple(entry.triangle),
            entry.ignored_if_zero,
            is_scalar_input and name != self._teller(),
            self._shape_if(name),
        )

    def _check_default(self, default: complex, element: str, location: Location) -> None:
        if element == "int32" and not (isinstance(default, int) and -(2**31) <= default < 2**31):
            self.document.fail(location, f"{default} is not an int32", "change it, or the type")
        is_complex = element == "T" and all("complex" in dtype for dtype in self.entry.dtypes)
        if isinstance(default, complex) and not is_complex and element != "complex":
            cause = "this default is complex, but the operand may be real"
            self.document.fail(location, cause, "make it real, or list only complex dtypes")

    def _require_letters(self, option: str, letters: Iterable[str], location: Location) -> None:
        options = self.entry.options
        if option not in options:
            self.document.fail(location, f"there is no option '{option}'", suggest(option, options))
        for letter in sorted({*letters} - {*options[option].letters}):
            cause = f"'{letter}' is not a letter of '{option}'"
            self.document.fail(location, cause, suggest(letter, options[option].letters))

    def _transposed_if(self, name: str) -> tuple[str, tuple[str, ...]] | None:
        entry, location = self.entry.operands[name], ("operands", name, "transposed_if")
        for option, letters in entry.transposed_if.items():
            if len(entry.type.shape) != 2 or entry.type.may_be_vector:
                self.document.fail(location, f"'{name}' is not always a matrix", "remove this key")
            self._require_letters(option, letters, location)
            return option, tuple(letters)
        return None

    def _shape_if(self, name: str) -> tuple[str, tuple[tuple[str, tuple[Extent, ...]], ...]] | None:
        entry, location = self.entry.operands[name], ("operands", name, "shape_if")
        for option, shapes in entry.shape_if.items():
            if entry.type.intent != "out" or entry.may_be or entry.transposed_if:
                cause = "only an output without may_be or transposed_if can change its shape"
                self.document.fail(location, cause, "remove this key")
            self._require_letters(option, shapes, location)
            for shape in shapes.values():
                if len(shape) != len(entry.type.shape):
                    cause = f"each shape of '{name}' must have as many axes as its type"
                    self.document.fail(location, cause, "an axis of length 0 makes it empty")
                self._check_shape(replace(entry.type, shape=shape), location)
            return option, tuple(shapes.items())
        return None

    def _workspace_of(
        self, kernel: str, specs: Mapping[str, _Spec], borrowers: tuple[str, ...] = ()
    ) -> dict[str, ArrayType]:
        """What it borrows, and then its own."""
        entry, borrowers = self.entry.kernels[kernel], (*borrowers, self.entry.name)
        if (lender := entry.workspace_of) is None:
            return entry.workspace
        lenders = [n for n, s in specs.items() if kernel in s.entry.kernels and n not in borrowers]
        if lender not in lenders:
            cause = f"no other spec '{lender}' has a kernel '{kernel}' that could lend workspace"
            self.document.fail(("kernels", kernel, "workspace_of"), cause, suggest(lender, lenders))
        return specs[lender]._workspace_of(kernel, specs, borrowers) | entry.workspace

    def _kernel(self, name: str, entry: KernelEntry) -> Kernel:
        location = ("kernels", name)
        dims = {dim: value for dim, value in entry.dim.items() if isinstance(value, Span)}
        ties = {dim: value for dim, value in entry.dim.items() if isinstance(value, str)}
        for dim in entry.dim:
            self._require_dim(dim, (*location, "dim", dim))
        for dim in entry.special:
            self._require_dim(dim, (*location, "special", dim))
            self.require_new(dim, entry.dim, (*location, "special", dim))
        if entry.thread_each:
            self._require_dim(entry.thread_each, (*location, "thread_each"))
        for number, dim in enumerate(entry.up_to):
            self._require_dim(dim, (*location, "up_to"))
            others = [*entry.dim, *entry.special, *entry.up_to[:number]]
            self.require_new(dim, others, (*location, "up_to"))
        for dim, span in dims.items():
            if span.first < 1 or span.last > MAX_DIM:
                cause = f"{dim}: {span} cannot be compiled in"
                self.document.fail((*location, "dim", dim), cause, f"stay within 1..{MAX_DIM}")
        for dim, other in ties.items():
            if other not in dims:
                cause = f"'{dim}' is tied to '{other}', which has no range here"
                self.document.fail((*location, "dim", dim), cause, suggest(other, dims))
        for work, array in entry.workspace.items():
            inner = (*location, "workspace", work)
            self.require_new(work, [*self.dims, *self.entry.operands, *self.entry.options], inner)
            self._check_shape(array, inner)
            if self._workspace.setdefault(work, array) != array:
                self.document.fail(inner, f"another kernel's '{work}' differs", "rename one")
        if entry.pad and (not dims or entry.crew or entry.workspace or entry.up_to):
            cause = "only a kernel with DIMs, and no crew, workspace or up_to, can be padded"
            self.document.fail((*location, "pad"), cause, "remove this key")
        if entry.pad == "identity" and (
            len(dims) > 1 or entry.thread_each or {*entry.special.values()} - {1}
        ):
            cause = (
                "an identity pads a kernel with one DIM, no thread_each, and no special size but 1"
            )
            self.document.fail((*location, "pad"), cause, "tie the others to it, or use 'bound'")
        workspace = tuple(Operand(work, array) for work, array in entry.workspace.items())
        return Kernel(
            name=name,
            launch_bounds=entry.launch_bounds,
            dims=dims,
            ties=ties,
            special=entry.special,
            workspace=workspace,
            crew=entry.crew,
            thread_each=entry.thread_each,
            up_to=tuple(entry.up_to),
            knobs={},
            calls=self._called(entry, (*location, "calls")),
            pad=entry.pad,
            staged=entry.staged,
        )

    def _called(self, entry: KernelEntry, location: Location) -> Kernel | None:
        if entry.calls is None:
            return None
        fitting = {
            name: other
            for name, other in self._kernels.items()
            if other.up_to and not other.calls and {*other.up_to} <= {*entry.dim}
        }
        if entry.calls not in fitting:
            cause = f"'{entry.calls}' is not a kernel whose up_to lists only DIMs of this one"
            self.document.fail(location, cause, suggest(entry.calls, fitting))
        called = fitting[entry.calls]
        if (called.workspace, called.crew) != (entry.workspace, entry.crew):
            cause = f"kernel '{entry.calls}' has another workspace or crew"
            self.document.fail(location, cause, "give both the same, or give this one a function")
        return self._kernel(entry.calls, called)

    def _rows(self, target: str, specs: Mapping[str, _Spec]) -> Iterator[WrittenRow]:
        """The table, with borrowed rows in their places."""
        table, location = getattr(self.entry.dispatch, target), ("dispatch", target)
        if isinstance(table, str):
            yield from self._lender(table, target, specs, location)._rows(target, specs)
            return
        for number, data in enumerate(table):
            place = (*location, number)
            if not isinstance(data, str):
                yield WrittenRow(self.document, place, data)
                continue
            name, kernel = parse_value(grammar.borrowed_rows, self.document, data, place)
            lender = self._lender(name, target, specs, place)
            rows = [
                WrittenRow(lender.document, (*location, n), row)
                for n, row in enumerate(getattr(lender.entry.dispatch, target))
                if isinstance(row, dict) and row.get("kernel") == kernel
            ]
            if not rows:
                cause = f"{name} has no {target} rows of its own for a kernel '{kernel}'"
                self.document.fail(place, cause, suggest(kernel, lender.entry.kernels))
            yield from rows

    def _lender(
        self, name: str, target: str, specs: Mapping[str, _Spec], location: Location
    ) -> _Spec:
        tables = {name: getattr(spec.entry.dispatch, target) for name, spec in specs.items()}
        owners = [name for name, table in tables.items() if isinstance(table, list)]
        if name not in owners:
            cause = f"no spec '{name}' has {target} rows of its own"
            fix = suggest(name, owners) if len(specs) > 1 else "generate from its whole folder"
            self.document.fail(location, cause, fix)
        return specs[name]
