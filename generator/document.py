"""Reads YAML as text, lists and dicts, and remembers the line of each part.

Scalars stay text until the schema says what they are, because YAML's own guesses are traps:
`1:32` would be 92, and `N` or `on` a boolean.
"""

from __future__ import annotations

from pathlib import Path
from typing import NoReturn

import yaml

from .errors import GeneratorError, SpecError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 16

Location = tuple[str | int, ...]


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Location, int] = {(): 1}
        raw = _read(path)
        try:
            self._events = yaml.parse(raw, Loader=yaml.BaseLoader)
            self.data = self._document()
        except yaml.MarkedYAMLError as error:
            # An unclosed bracket or quote is wrong where it opens; all else, where it is noticed.
            is_unclosed = any(word in (error.context or "") for word in ("flow", "quoted", "key"))
            mark = error.context_mark if is_unclosed else error.problem_mark
            raise SpecError(
                path,
                mark.line + 1 if mark else 1,
                f"not valid YAML: {error.problem}",
                "check the indentation and brackets; quote text that holds : , [ or {",
            ) from None
        except yaml.reader.ReaderError as error:
            line = raw[: error.position].count(b"\n") + 1
            raise SpecError(path, line, f"not text: {error.reason}", "save it as UTF-8") from None

    def fail(self, location: Location, cause: str, fix: str) -> NoReturn:
        while location not in self._lines:
            location = location[:-1]
        raise SpecError(self.path, self._lines[location], cause, fix)

    def _fail_at(self, event: yaml.Event, cause: str, fix: str) -> NoReturn:
        raise SpecError(self.path, _line(event), cause, fix)

    def _document(self) -> object:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            self.fail((), "the file is empty", "describe a routine in it, or delete it")
        data = self._value(next(self._events), ())
        next(self._events)
        if not isinstance(after := next(self._events), yaml.StreamEndEvent):
            self._fail_at(after, "a second document starts here", "give each spec its own file")
        return data

    def _value(self, event: yaml.Event, location: Location) -> object:
        self._lines.setdefault(location, _line(event))
        if isinstance(event, yaml.AliasEvent):
            self._fail_at(event, "YAML aliases are not supported", "write the value out")
        if len(location) > MAX_DEPTH:
            self._fail_at(event, f"nested over {MAX_DEPTH} deep", "check the brackets")
        if isinstance(event, yaml.ScalarEvent):
            return event.value
        if isinstance(event, yaml.SequenceStartEvent):
            items: list[object] = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                items.append(self._value(item, (*location, len(items))))
            return items
        entries: dict[str, object] = {}
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                self._fail_at(key, "a key must be a plain word", "check the brackets and colons")
            inner = (*location, key.value)
            if key.value in entries:
                fix = f"merge it with the one on line {self._lines[inner]}"
                self._fail_at(key, f"'{key.value}' is repeated", fix)
            self._lines[inner] = _line(key)
            entries[key.value] = self._value(next(self._events), inner)
        return entries


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise GeneratorError(f"{path}: cannot read it: {error.strerror}") from None
    if len(raw) > MAX_BYTES:
        raise SpecError(path, 1, f"the file is over {MAX_BYTES // 1024} KiB", "shorten it")
    return raw
