"""Cuts a log of GCC, Clang, NVRTC or hiprtc down to its first error, which causes the others."""

from __future__ import annotations

import itertools
import re

_MOST_LINES, _MOST_COLUMNS = 8, 400

_ERROR = re.compile(r"(?:^|: )(?:fatal |catastrophic |internal compiler )?error(?: #[\w-]+)?: ")
_WARNING = re.compile(r": warning(?: #[\w-]+)?: ")
# `file:12:`, or NVRTC's `file(12):` and `at line 12 of file`.
_PLACES = (
    re.compile(r"^(?!In file included)(?P<file>\S.*?)(?::|\()(?P<line>\d+)\)?:"),
    re.compile(r"at line (?P<line>\d+) of (?P<file>.+)$"),
)
_CONTEXT = re.compile(r"detected during|^In file included|: In |: At global scope")
# The names that source.py gives to the device library and to generated code.
_OURS = re.compile(r"manymat/.*|.*\.hip|entry")


def first_error(log: str) -> str:
    """With its file, line and source text. A log that names no error gives its first lines."""
    lines = log.strip().splitlines()
    errors = [n for n, line in enumerate(lines) if _ERROR.search(line)]
    if not errors:
        of_assembler = [line for line in lines if line.startswith("ptxas error")]
        return "\n".join(map(_clipped, (of_assembler or lines)[:_MOST_LINES]))
    first, end = (*errors, len(lines))[:2]
    if not (place := _place(lines[first])):  # such as the linker's, whose cause comes before
        return "\n".join(map(_clipped, lines[: first + 1][-_MOST_LINES:]))

    quoted = itertools.takewhile(_is_quoted_source, lines[first + 1 : end][:2])
    shown = [lines[first], *quoted]
    if _OURS.fullmatch(place[0]):
        # A wrong call of a template fails inside it. GCC lists the callers before, others after.
        start = max((n + 1 for n in range(first) if _WARNING.search(lines[n])), default=0)
        callers = filter(None, map(_place, lines[start:end]))
        if caller := next((each for each in callers if not _OURS.fullmatch(each[0])), None):
            shown.append(f"{caller[0]}:{caller[1]}: called from here")
    return "\n".join(map(_clipped, shown))


def _place(line: str) -> tuple[str, str] | None:
    match = _PLACES[0].search(line) or _PLACES[1].search(line)
    return (match["file"], match["line"]) if match else None


def _is_quoted_source(line: str) -> bool:
    return bool(line.strip()) and not _place(line) and not _CONTEXT.search(line)


def _clipped(line: str) -> str:
    """The names of templates' instances run to thousands of characters."""
    return line if len(line) <= _MOST_COLUMNS else f"{line[:_MOST_COLUMNS]} ..."
