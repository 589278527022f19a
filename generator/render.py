"""Renders routines through the templates, into memory."""

from __future__ import annotations

import cmath
import functools
import json
import re
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path

import jinja2

from . import c_interface, instances
from .headers import in_any_locale, origin
from .json_schema import json_schema
from .model import Extent, Routine
from .names import camel
from .output import BANNER
from .tuning import tuned_for

LINE_WIDTH = 100
# Invisible, but part of the spelling in some scripts.
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"

# The path of each file and its template, with {} for a routine's name.
FOR_PYTHON = {"bindings/{}.py": "binding.py.j2", "kernels/{}.hip": "kernel.hip.j2"}
FOR_ALL = {
    "__init__.py": "package.py.j2",
    "bindings/__init__.py": "bindings.py.j2",
    "reference.md": "reference.md.j2",
}
FOR_LAUNCHERS = {
    "launchers/{}.hpp": "launcher.hpp.j2",
    "launchers/{}.cpp": "launcher.cpp.j2",
    "instances/{}.cpp": "instances.cpp.j2",
    "instances/dims.hpp": "dims.hpp.j2",
}
FOR_C = {
    "c/{}.cpp": "c_entries.cpp.j2",
    "c/include/manymat.h": "manymat.h.j2",
    "c/include/manymat/rocsolver_compat.h": "rocsolver_compat.h.j2",
    "c/units.mk": "units.mk.j2",
}
# A routine with tuned rows gets these again, in a folder for the table.
FOR_TUNED = {
    "launchers/{}.cpp": "launcher.cpp.j2",
    "instances/{}.cpp": "instances.cpp.j2",
    "instances/dims.hpp": "dims.hpp.j2",
    "units.mk": "tuned_units.mk.j2",
}


def render(routines: list[Routine], templates: Path, output: Path) -> dict[str, str]:
    """The text of every generated file, by its path inside the output folder."""
    files = {"spec.schema.json": json_schema()} | render_for_python(routines, templates, output)
    for paths, chosen in (
        (FOR_ALL, routines),
        (FOR_LAUNCHERS, [routine for routine in routines if routine.has_launcher]),
        (FOR_C, [routine for routine in routines if routine.c]),
    ):
        files |= _rendered(paths, chosen, templates) if chosen else {}
    for target in {own.targets[0] for routine in routines if routine.c for own in routine.tuned}:
        tuned = render_tuned(tuned_for(routines, target), templates)
        files |= {f"tuned/{target}/{path}": text for path, text in tuned.items()}
    return files


def render_for_python(routines: list[Routine], templates: Path, output: Path) -> dict[str, str]:
    """Those that a call from Python needs."""
    files = _rendered(FOR_PYTHON, routines, templates)
    for routine in routines:
        for name, text in routine.local_headers.items():
            start = f"// {BANNER}. Edit the original.\n{origin(routine.spec.parent / name, output)}"
            files[f"kernels/{name}"] = start + text
    return files


def render_tuned(routines: list[Routine], templates: Path) -> dict[str, str]:
    """What a build of the C library takes in place of these routines' usual files."""
    return _rendered(FOR_TUNED, routines, templates)


def _rendered(paths: Mapping[str, str], routines: list[Routine], templates: Path) -> dict[str, str]:
    files = {}
    for path, name in paths.items():
        template = environment(templates).get_template(name)
        if "{}" not in path:
            files[path] = template.render(routines=routines, source="the specs")
            continue
        for routine in routines:
            source = _source(routine.spec)
            files[path.format(routine.name)] = template.render(routine=routine, source=source)
    return files


@functools.cache
def environment(templates: Path) -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.globals.update(banner=BANNER, instances=instances, c_interface=c_interface)
    made.filters.update(camel=camel, comment=_comment, docstring=_docstring, py=_python)
    made.filters.update(listed=_listed, markdown=_markdown)
    return made


def _source(spec: Path) -> str:
    """A file's name for a first line, where Python would obey `coding=utf-7` even in a comment."""
    return re.sub(r"(?<=coding)[:=]", "?", ascii(in_any_locale(spec.name))[1:-1])


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c in _JOINERS else "?" for c in text)


def _wrap(text: str, first: str, rest: str) -> list[str]:
    return textwrap.wrap(_printable(text), LINE_WIDTH, initial_indent=first, subsequent_indent=rest)


def _comment(text: str, indent: int = 0, hanging: int = 0) -> str:
    """C++ comment lines. A backslash at the end of one would swallow the next line."""
    prefix = " " * indent + "// "
    lines = _wrap(text, prefix, prefix + " " * hanging)
    return "\n".join(line + " ." if line.endswith(("\\", "??/")) else line for line in lines)


def _listed(items: Iterable[str], before: str, after: str) -> str:
    """Parameters or arguments, on as many lines as they need. None of them is split."""
    *most, last = items
    indent = " " * (len(before) - len(before.lstrip()) + 4)
    lines = [before]
    for item in [*(f"{item}," for item in most), last + after]:
        gap = "" if lines[-1].endswith("(") else " "
        if len(lines[-1] + gap + item) > LINE_WIDTH:
            lines.append(indent + item)
        else:
            lines[-1] += gap + item
    return "\n".join(lines)


def _markdown(text: str) -> str:
    """Text for a line or a table's cell, in which only code spans keep a meaning."""
    code_span, markup = r"(?<!`)`[^`|]+`(?!`)", r"[\\`~*<&|#]|(?<=\])[(\[:]"
    return re.sub(
        f"{code_span}|({markup})", lambda m: "\\" + m[1] if m[1] else m[0], _printable(text)
    )


def _docstring(text: str, indent: int) -> str:
    """Lines for the inside of a triple-quoted string."""
    wrapped = "\n".join(_wrap(text, " " * indent, " " * indent))
    return wrapped.replace("\\", "\\\\").replace('"', '\\"')


def _python(value: object) -> str:
    """A literal; any sequence becomes a tuple."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_python(k)}: {_python(v)}" for k, v in value.items()) + "}"
    if isinstance(value, str):
        return json.dumps(value)
    if isinstance(value, Extent):
        terms = _python(value.terms)
        return f"({value.function}, {terms[1:]}" if len(value.terms) > 1 else terms
    if isinstance(value, Iterable):
        items = [_python(item) for item in value]
        return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"
    if isinstance(value, (float, complex)) and not cmath.isfinite(value):
        return f'{type(value).__name__}("{value}")'
    return repr(value)
