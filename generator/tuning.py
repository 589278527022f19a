"""Reads tuning tables: dispatch rows for some devices, which are tried before a spec's own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field, PlainValidator

from . import grammar
from .dispatch import MAX_ROWS, WrittenRow, check_instances, load_row
from .document import Document, yaml_files
from .errors import GeneratorError, suggest
from .model import Choices, Routine, Row, Tuning, kind_of
from .schema import MAX_PARTS, Entry, Text, parse, require_format

FORMAT = 1
FOLDER = "tuning"  # beside the specs
MAX_ROUTINES = 1024

_Target = Annotated[str, PlainValidator(grammar.target)]
_Name = Annotated[str, PlainValidator(grammar.qualified_name)]
_Rows = Annotated[list[object], Field(max_length=MAX_ROWS)]


class TableEntry(Entry):
    format: int
    targets: Annotated[list[_Target], Field(min_length=1, max_length=MAX_PARTS)]
    doc: Text = ""
    routines: Annotated[dict[_Name, _Rows], Field(max_length=MAX_ROUTINES)]


class Table:
    """A routine goes by its name; a user's own, by `package.name`."""

    def __init__(self, path: Path) -> None:
        self.document = document = Document(path)
        require_format(document, FORMAT)
        self.entry = parse(TableEntry, document, document.data, ())
        self.targets = tuple(dict.fromkeys(self.entry.targets))
        self.kind = kind_of(self.targets[0])
        if any(kind_of(target) != self.kind for target in self.targets):
            document.fail(("targets",), "a table is for the CPU or for GPUs", "give each its own")

    def require_names(self, known: Iterable[str], package: str = "") -> None:
        """Of one package's routines. manymat's own go by no package."""
        known = list(known)
        for name in self.entry.routines:
            prefix, _, own = name.rpartition(".")
            if prefix == "manymat" or (prefix == package and own not in known):
                cause = f"there is no routine '{name}'"
                self.document.fail(("routines", name), cause, suggest(own, known))

    def rows(self, name: str, choices: Choices) -> tuple[Row, ...]:
        location = ("routines", name)
        rows = [
            load_row(WrittenRow(self.document, (*location, number), data), self.kind, choices)
            for number, data in enumerate(self.entry.routines.get(name, ()))
        ]
        check_instances(self.document, location, rows)
        return tuple(rows)


def tables_in(source: Path) -> list[Table]:
    """The table in a file, or those in a folder, which may be empty. No two share a target."""
    tables = list(map(Table, yaml_files(source, may_be_empty=True)))
    owners: dict[str, Table] = {}
    for table in tables:
        for target in table.targets:
            if (twin := owners.setdefault(target, table)) is not table:
                cause = f"{twin.document.path.name} is for {target} too"
                table.document.fail(("targets",), cause, "merge them")
    return tables


def with_tuning(routines: Sequence[Routine], specs: Path) -> list[Routine]:
    """With the rows of the tables that lie beside their specs."""
    folder = specs / FOLDER
    tables = tables_in(folder) if folder.is_dir() else []
    for table in tables:
        table.require_names(routine.name for routine in routines)
    return [replace(routine, tuned=tuple(_tuned(routine, tables))) for routine in routines]


def _tuned(routine: Routine, tables: Iterable[Table]) -> Iterator[Tuning]:
    for table in tables:
        names = [name for name in table.entry.routines if name.split(".")[-1] == routine.name]
        if rows := tuple(row for name in names for row in table.rows(name, routine.choices)):
            yield Tuning(table.targets, rows)


def tuned_for(
    routines: Iterable[Routine], target: str, table: Table | None = None
) -> list[Routine]:
    """Those of the C library that have rows for the target, with them in their dispatch tables."""
    found = []
    for routine in routines:
        rows = list(table.rows(routine.name, routine.choices)) if table else []
        rows += [row for own in routine.tuned if target in own.targets for row in own.rows]
        if rows and routine.c:
            kind = kind_of(target)
            dispatch = {**routine.dispatch, kind: (*rows, *routine.dispatch[kind])}
            found.append(replace(routine, dispatch=dispatch))
    return found


def table_for(path: Path, targets: Sequence[str], routines: Sequence[Routine]) -> Table:
    """A user's table, for a build of the C library."""
    table = Table(path)
    table.require_names(routine.name for routine in routines)
    for target in targets:
        if target not in table.targets:
            cause = f"this table is for {', '.join(table.targets)}, and the build for {target}"
            raise GeneratorError(f"{path}: {cause}\n  fix: set TARGET and ARCH to match")
    if not any(table.entry.routines.get(routine.name) for routine in routines if routine.c):
        fix = "tune the routines by their names in C, such as getrf; or leave TUNING out"
        raise GeneratorError(f"{path}: it has no rows for the C library\n  fix: {fix}")
    return table


def as_written(row: Row, dtypes: Sequence[str]) -> str:
    """A row in YAML. What is at its default is left out."""
    listed = ", ".join(row.dtypes)
    parts: dict[str, object] = {}
    if row.dtypes != tuple(dtypes):
        parts["dtype"] = listed if len(row.dtypes) == 1 else f"[{listed}]"
    if row.layout:
        parts["layout"] = row.layout
    for dim, span in row.sizes.items():
        last = "" if span.last == grammar.MAX_SIZE else span.last
        parts[dim] = span.first if span.first == span.last else f"{span.first}..{last}"
    parts["kernel"] = row.kernel.name
    parts |= {knob: "true" if knob == "simd" else n for knob, n in _changed(row.knobs).items()}
    return "{" + ", ".join(f"{key}: {value}" for key, value in parts.items()) + "}"


def _changed(knobs: Mapping[str, int]) -> dict[str, int]:
    return {knob: n for knob, n in knobs.items() if n != (knob in ("lanes", "groups"))}
