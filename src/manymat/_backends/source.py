"""The complete source of an instance, as one text.

With its headers written into it, the text is a cache key that notices an edited header, and no
compiler needs an include path.
"""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from pathlib import Path

from manymat._backends.job import Instance

_INCLUDE = re.compile(r'\s*#\s*include\s*(?:<(manymat/[^>]+)>|"([^"]+)")')
_ORIGIN = re.compile(r'#line ([0-9]+) (".*")')


def include_folder() -> Path:
    from manymat import _templates

    return Path(next(iter(_templates.__path__))) / "include"


def get_include() -> str:
    """The folder to put on the include path, for `#include <manymat/getrf.hpp>` and the rest."""
    return str(include_folder())


def source_of(instance: Instance) -> str:
    entry = f"MANYMAT_ENTRY({instance.symbol}, {instance.cxx_type})"
    return f'{expanded(instance.file)}#line 1 "entry"\nnamespace manymat {{\n{entry}\n}}\n'


def headers_of(file: Path) -> list[Path]:
    """Those that the file itself includes."""
    matches = filter(None, map(_INCLUDE.match, file.read_text(encoding="utf-8").split("\n")))
    return [_included(file, match) for match in matches]


def _included(file: Path, match: re.Match[str]) -> Path:
    ours, local = match.groups()
    return (include_folder() / ours if ours else file.parent / local).resolve()


@functools.cache
def expanded(file: Path) -> str:
    return "".join(f"{line}\n" for line in _lines(file, file.name, set()))


def _lines(file: Path, name: str, seen: set[Path]) -> Iterator[str]:
    if file in seen:
        return
    seen.add(file)
    quoted = json.dumps(name)
    yield f"#line 1 {quoted}"
    number = 0
    for line in file.read_text(encoding="utf-8").split("\n"):
        number += 1
        if match := _ORIGIN.fullmatch(line):  # a copy of a user's header names the original
            number, quoted = int(match[1]) - 1, match[2]
        if match := _INCLUDE.match(line):
            yield from _lines(_included(file, match), match[1] or match[2], seen)
            yield f"#line {number + 1} {quoted}"
        else:
            yield "" if line.strip() == "#pragma once" else line
