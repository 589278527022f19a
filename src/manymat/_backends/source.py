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

from manymat._backends.base import Instance

_INCLUDE = re.compile(r'\s*#\s*include\s*(?:<(manymat/[^>]+)>|"([^"]+)")')


def include_folder() -> Path:
    from manymat import _templates

    return Path(next(iter(_templates.__path__))) / "include"


def source_of(instance: Instance) -> str:
    entry = f"MANYMAT_ENTRY({instance.symbol}, {instance.cxx_type})"
    return f'{expanded(instance.file)}#line 1 "entry"\nnamespace manymat {{\n{entry}\n}}\n'


@functools.cache
def expanded(file: Path) -> str:
    return "".join(f"{line}\n" for line in _lines(file, file.name, set()))


def _lines(file: Path, name: str, seen: set[Path]) -> Iterator[str]:
    if file in seen:
        return
    seen.add(file)
    yield f"#line 1 {json.dumps(name)}"
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), start=1):
        if match := _INCLUDE.match(line):
            ours, local = match.groups()
            folder = include_folder() if ours else file.parent
            yield from _lines(folder / (ours or local), ours or local, seen)
            yield f"#line {number + 1} {json.dumps(name)}"
        else:
            yield "" if line.strip() == "#pragma once" else line
