"""Finds a spec's header, and copies a user's own into the generated package."""

from __future__ import annotations

import functools
import json
import os
import posixpath
import re
import sys
from collections.abc import Collection
from pathlib import Path

from .document import Document, read_text
from .errors import LineError, suggest
from .model import Routine

MAX_BYTES = 4 * 1024 * 1024

_LOCAL_INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')
_LIBRARY_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]*<(manymat/[\w/]+\.hpp)>", re.M | re.A)
_INNER_NAMESPACE = re.compile(r"^namespace (?!manymat\b).*?^}  // namespace", re.M | re.S)
_TYPE = re.compile(r"^(?:struct|class|enum class|using) (\w+)", re.M)
_RUNTIME = ("manymat/runtime/v1/schedule.hpp", "manymat/runtime/v1/launch.hpp")


def local_headers(
    document: Document, header: str, include: Path, routines: Collection[str]
) -> dict[str, str]:
    """The text of a header beside the spec, and of those that it includes in quotes, by their paths
    from the spec's folder. Empty for a header of the device library."""
    folder = document.path.parent
    # Unlike Path's, this isfile is false for a name that is too long.
    if not os.path.isfile(folder / header):
        if not os.path.isfile(include / header):
            known = sorted(p.name for p in folder.glob("*.h*") if p.suffix in (".h", ".hpp"))
            known += sorted(p.relative_to(include).as_posix() for p in include.glob("*/*.hpp"))
            cause = f"there is no {header} beside the spec or in the device library"
            document.fail(("header",), cause, _locale_fix(header) or suggest(header, known))
        return {}
    found: dict[str, str] = {}
    waiting = [header]
    while waiting:
        if (name := waiting.pop()) in found:
            continue
        # Compilers take any bytes in a comment.
        found[name] = read_text(folder / name, MAX_BYTES, errors="replace")
        for number, line in enumerate(found[name].split("\n"), start=1):
            if match := _LOCAL_INCLUDE.match(line):
                other = posixpath.normpath(posixpath.join(posixpath.dirname(name), match[1]))
                if other.startswith(("../", "/")) or not os.path.isfile(folder / other):
                    cause = f"there is no {match[1]} in the spec's folder or below it"
                    fix = "put it there; include manymat's own headers with <>"
                    raise LineError(folder / name, number, cause, _locale_fix(other) or fix)
                if other.lower() in (f"{routine}.hip" for routine in routines):
                    cause = f"a copy of {match[1]} would replace a generated kernel"
                    raise LineError(folder / name, number, cause, "rename it to end in .hpp")
                waiting.append(other)
    return found


def library_types(routine: Routine, include: Path) -> set[str]:
    """Those in `namespace manymat` that the device library shows to a routine's kernels."""
    waiting = [*_RUNTIME, *_LIBRARY_INCLUDE.findall("\n".join(routine.local_headers.values()))]
    waiting += [] if routine.local_headers else [routine.header]
    types: dict[str, list[str]] = {}
    while waiting:
        if (name := waiting.pop()) not in types:
            types[name], included = _types_and_includes(include / name)
            waiting += included
    return {name for listed in types.values() for name in listed}


@functools.cache
def _types_and_includes(header: Path) -> tuple[list[str], list[str]]:
    """Cached, because most routines include most of the library."""
    text = read_text(header, MAX_BYTES, errors="replace") if os.path.isfile(header) else ""
    return _TYPE.findall(_INNER_NAMESPACE.sub("", text)), _LIBRARY_INCLUDE.findall(text)


def origin(header: Path, output: Path) -> str:
    """A line that makes compilers report errors in the original, and not in its copy."""
    path = Path(os.path.relpath(header, os.path.dirname(os.path.abspath(output)))).as_posix()
    printable = "".join(c if c.isprintable() else "?" for c in in_any_locale(path))
    without_trigraphs = re.sub(r"(?<=\?)\?", r"\\?", json.dumps(printable, ensure_ascii=False))
    return f"#line 1 {without_trigraphs}\n"


def in_any_locale(path: str) -> str:
    """A path as a UTF-8 locale reads it, so that the output does not depend on the locale."""
    return os.fsencode(path).decode(errors="replace")


def _locale_fix(name: str) -> str | None:
    if name.isascii() or sys.getfilesystemencoding() == "utf-8":
        return None
    return "its name is not ASCII, so use a UTF-8 locale or set PYTHONUTF8=1"
