"""The tuning table that a run adds to, and the list of cases that it has finished."""

from __future__ import annotations

import itertools
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from manymat._commands.choices import UsageError
from manymat._generator.dispatch import MAX_ROWS
from manymat._generator.document import MAX_BYTES
from manymat._generator.model import LAYOUTS, Row, Span
from manymat._generator.tuning import FORMAT, Table, as_written
from manymat._runtime import Routine, tuning
from manymat._runtime import Row as RuntimeRow

_HEADING = "# A tuning table, as `manymat tune` writes it. The first row that matches wins.\n"


class Draft:
    """Rows that are already in the file stay, unless new ones hide them."""

    def __init__(self, path: Path, target: str, doc: str, routines: Iterable[Routine]) -> None:
        self.path, self._targets, self._doc = path, [target], doc
        self._routines = {tuning.table_name(routine): routine for routine in routines}
        self._rows: dict[str, list[Row]] = {name: [] for name in self._routines}
        self._others: Mapping[str, list[object]] = {}
        self._progress = hidden_beside(path, "progress")
        self._original: bytes | None = None
        self.finished: set[str] = set()  # the cases that runs which were cut short have done
        self.backup: Path | None = None
        if path.exists():
            self._read(Table(path), target)

    def _read(self, table: Table, target: str) -> None:
        if target not in table.targets:
            listed = ", ".join(table.targets)
            raise UsageError(f"{self.path} is for {listed}, not {target}; choose another with -o")
        if not os.access(self.path, os.W_OK):
            raise UsageError(f"{self.path} is read-only; choose another with -o")
        self._targets, self._original = list(table.targets), self.path.read_bytes()
        doc = table.entry.doc
        self._doc = doc if self._doc in doc else f"{doc} {self._doc}".strip()
        for name, routine in self._routines.items():
            self._rows[name] = list(tuning.rows_in(table, routine))
        self._others = {n: rows for n, rows in table.entry.routines.items() if n not in self._rows}
        if self._progress.exists():
            self.finished = set(self._progress.read_text("utf-8").splitlines())

    def rows(self, routine: Routine) -> tuple[RuntimeRow, ...]:
        return tuple(map(tuning.runtime_row, self._rows[tuning.table_name(routine)]))

    def add(self, case: str, routine: Routine, rows: Iterable[Row]) -> None:
        name = tuning.table_name(routine)
        for row in rows:
            self._rows[name] = merged(self._rows[name], row, routine.dtypes)
        self.finished.add(case)
        self.save()

    def save(self) -> None:
        text = self._text().encode()
        if len(text) > MAX_BYTES or max(map(len, self._rows.values())) > MAX_ROWS:
            raise UsageError(f"{self.path} is as large as a table may be; remove some rows")
        if self._original not in (None, text) and not self.backup:
            backups = (Path(f"{self.path}.{number}~") for number in itertools.count(1))
            self.backup = Path(shutil.copy(self.path, next(b for b in backups if not b.exists())))
        _replace(self.path, text)
        if self.finished:
            _replace(
                self._progress, "".join(f"{line}\n" for line in sorted(self.finished)).encode()
            )
        else:
            self._progress.unlink(missing_ok=True)

    def _text(self) -> str:
        written = {name: list(map(_flow, rows)) for name, rows in self._others.items()}
        for name, rows in self._rows.items():
            written[name] = [as_written(row, self._routines[name].dtypes) for row in rows]
        lines = [
            f"format: {FORMAT}",
            f"targets: [{', '.join(self._targets)}]",
            f"doc: {json.dumps(self._doc, ensure_ascii=False)}",
            "routines:" if any(written.values()) else "routines: {}",
        ]
        for name, texts in sorted(written.items()):
            lines += [f"  {name}:", *(f"    - {text}" for text in texts)] if texts else []
        return _HEADING + "".join(f"{line}\n" for line in lines)


def merged(rows: list[Row], new: Row, dtypes: tuple[str, ...]) -> list[Row]:
    """Rows for one layout come before those for any."""
    groups = {layout: [row for row in rows if row.layout == layout] for layout in (*LAYOUTS, None)}
    groups[new.layout] = _inserted(groups[new.layout], new, dtypes)
    return [row for group in groups.values() for row in group]


def _inserted(rows: list[Row], new: Row, dtypes: tuple[str, ...]) -> list[Row]:
    """With the new row ahead of all that it overlaps, and else in order of dtype and size."""

    def place(row: Row) -> tuple[int, list[int]]:
        return dtypes.index(row.dtypes[0]), [span.first for span in row.sizes.values()]

    kept = [row for row in rows if not _covers(new, row)]
    later = (n for n, row in enumerate(kept) if _overlap(new, row) or place(row) > place(new))
    kept.insert(next(later, len(kept)), new)
    joined = kept[:1]
    for row in kept[1:]:
        joined[-1:] = _joined(joined[-1], row)
    return joined


def _covers(row: Row, other: Row) -> bool:
    return {*other.dtypes} <= {*row.dtypes} and row.takes_all(other.kernel.ties, other.sizes)


def _overlap(row: Row, other: Row) -> bool:
    spans = [(span, other.sizes.get(dim, span)) for dim, span in row.sizes.items()]
    meet = all(a.first <= b.last and b.first <= a.last for a, b in spans)
    return meet and bool({*row.dtypes} & {*other.dtypes})


def _joined(row: Row, other: Row) -> list[Row]:
    """One row for the two, if the second only carries one range on. A bound is part of the code."""
    is_alike = replace(row, sizes={}) == replace(other, sizes={}) and not row.kernel.up_to
    if is_alike and row.sizes.keys() == other.sizes.keys():
        spans = {dim: (span, other.sizes[dim]) for dim, span in row.sizes.items()}
        if [a.last + 1 == b.first for a, b in spans.values() if a != b] == [True]:
            sizes = {dim: Span(a.first, b.last) for dim, (a, b) in spans.items()}
            return [replace(row, sizes=sizes)]
    return [row, other]


def _flow(data: object) -> str:
    """The rows of a routine that is not at hand, as they were read."""
    if isinstance(data, dict):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(v)}" for k, v in data.items()) + "}"
    if isinstance(data, list):
        return f"[{', '.join(map(_flow, data))}]"
    return str(data) if str(data).replace(".", "").replace("_", "").isalnum() else json.dumps(data)


def hidden_beside(path: Path, suffix: str) -> Path:
    real = path.resolve()
    return real.with_name(f".{real.name}.{suffix}")


def _replace(path: Path, content: bytes) -> None:
    draft = hidden_beside(path, "new")
    try:
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)
