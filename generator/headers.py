"""Finds a spec's header, and copies a user's own into the generated package."""

from __future__ import annotations

import json
import os
import posixpath
import re
from pathlib import Path

from .document import Document
from .errors import SpecError, suggest

_LOCAL_INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')


def local_headers(document: Document, header: str, include: Path) -> dict[str, str]:
    """The text of a header beside the spec, and of those that it includes in quotes, by their paths
    from the spec's folder. Empty for a header of the device library."""
    folder = document.path.parent
    if not (folder / header).is_file():
        if not (include / header).is_file():
            known = sorted(p.relative_to(include).as_posix() for p in include.glob("*/*.hpp"))
            cause = f"there is no {header} beside the spec or in the device library"
            document.fail(("header",), cause, suggest(header, known))
        return {}
    found: dict[str, str] = {}
    waiting = [header]
    while waiting:
        if (name := waiting.pop()) in found:
            continue
        found[name] = (folder / name).read_text(encoding="utf-8-sig", errors="replace")
        for number, line in enumerate(found[name].split("\n"), start=1):
            if match := _LOCAL_INCLUDE.match(line):
                other = posixpath.normpath(posixpath.join(posixpath.dirname(name), match[1]))
                if other.startswith(("../", "/")) or not (folder / other).is_file():
                    cause = f"there is no {match[1]} in the spec's folder or below it"
                    fix = "put it there; include manymat's own headers with <>"
                    raise SpecError(folder / name, number, cause, fix)
                waiting.append(other)
    return found


def origin(header: Path, output: Path) -> str:
    """A line that makes compilers report errors in the original, and not in its copy."""
    path = Path(os.path.relpath(header, os.path.dirname(os.path.abspath(output)))).as_posix()
    printable = "".join(c if c.isprintable() else "?" for c in path)
    return f"#line 1 {json.dumps(printable, ensure_ascii=False)}\n"
