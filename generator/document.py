"""Reads YAML as text, lists and dicts, and remembers the line of each part.

Scalars stay text until the schema says what they are, because YAML's own guesses are traps:
`1:32` would be 92, and `N` or `on` a boolean.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import yaml

from .errors import GeneratorError, LineError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 16

Location = tuple[str | int, ...]

# Such as no-break spaces, and the separators at which YAML ends a comment but editors do not.
_ODD_SPACE = re.compile(r"[^\S\t\n]")
_PLAIN_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|seq|map)")


def yaml_files(source: Path, may_be_empty: bool = False) -> list[Path]:
    """The file itself, or those in a folder."""
    if not os.path.isdir(source):
        return [source]
    found = sorted(
        path
        for path in source.iterdir()
        # Editors and macOS leave hidden twins beside a file.
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith(".")
    )
    if not (found or may_be_empty):
        raise GeneratorError(f"{source}: there is no .yaml or .yml file in this folder")
    return found


def read_text(path: Path, max_bytes: int, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32. Every kind of line end becomes a newline."""
    try:
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise GeneratorError(f"{path}: cannot read it: {error.strerror}") from None
    if len(raw) > max_bytes:
        raise LineError(path, 1, f"the file is over {max_bytes // 1024} KiB", "shorten it")
    try:
        text = raw.decode(json.detect_encoding(raw), errors)  # YAML 1.2 has JSON's encodings
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        cause = f"this line is not {error.encoding.upper()} text"
        raise LineError(path, line, cause, "save the file as UTF-8") from None
    return re.sub(r"\r\n?", "\n", text)


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Location, int] = {(): 1}
        self._events = _events(path, _ODD_SPACE.sub(" ", read_text(path, MAX_BYTES)))
        self.data = self._document()

    def fail(self, location: Location, cause: str, fix: str) -> NoReturn:
        while location not in self._lines:
            location = location[:-1]
        raise LineError(self.path, self._lines[location], cause, fix)

    def _fail_at(self, event: yaml.Event, cause: str, fix: str) -> NoReturn:
        raise LineError(self.path, _line(event), cause, fix)

    def _document(self) -> object:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            self.fail((), "the file is empty", "fill it in, or delete it")
        data = self._value(next(self._events), ())
        next(self._events)
        if not isinstance(after := next(self._events), yaml.StreamEndEvent):
            self._fail_at(after, "a second document starts here", "give each its own file")
        return data

    def _value(self, event: yaml.Event, location: Location) -> object:
        self._lines.setdefault(location, _line(event))
        if isinstance(event, yaml.AliasEvent):
            self._fail_at(event, "YAML aliases are not supported", "write the value out")
        # Dropping the tag would misread `doc: !a holds`, or a hoped-for `!include`.
        if (tag := getattr(event, "tag", None)) and not _PLAIN_TAG.fullmatch(tag):
            self._fail_at(event, f"the YAML tag {tag} is not supported", "remove it, or quote it")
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
            word = key.value.strip()
            inner = (*location, word)
            if word in entries:
                fix = f"merge it with the one on line {self._lines[inner]}"
                self._fail_at(key, f"'{word}' is repeated", fix)
            self._lines[inner] = _line(key)
            entries[word] = self._value(next(self._events), inner)
        return entries


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _events(path: Path, text: str) -> Iterator[yaml.Event]:
    line = 1
    try:
        for event in yaml.parse(text, Loader=yaml.BaseLoader):
            line = _line(event)
            yield event
    except yaml.MarkedYAMLError as error:
        # An unclosed bracket or quote is wrong where it opens; all else, where it is noticed.
        is_unclosed = any(word in (error.context or "") for word in ("flow", "quoted", "key"))
        mark = error.context_mark if is_unclosed else error.problem_mark
        line = mark.line + 1 if mark else line
        fix = "check the indentation and brackets; quote text that holds : , [ or {"
        raise LineError(path, line, f"not valid YAML: {error.problem}", fix) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        cause = f"this line holds the control character U+{error.character:04X}"
        raise LineError(path, line, cause, "remove it") from None
    except (ValueError, OverflowError):  # PyYAML converts these numbers unchecked
        cause = "not valid YAML: the number in a \\U escape or a directive is too large"
        raise LineError(path, line, cause, "correct it, or use single quotes") from None
