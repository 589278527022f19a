"""Writes a fused kernel's spec and header, and has the generator make a routine of them."""

from __future__ import annotations

import linecache
import runpy
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manymat._backends.source import expanded
from manymat._fuse.graph.evaluate import dtype_name
from manymat._fuse.graph.nodes import Line, users_line
from manymat._fuse.lowering.placement import Placement
from manymat._runtime import Operand, Routine

PACKAGE = "fused"  # as tuning tables know it


class Interface(NamedTuple):
    """What callers see of a kernel."""

    name: str
    dtype: str
    operands: Sequence[Operand]
    doc: str = "A fused function."
    quotes_source: bool = False


def sources(interface: Interface, placement: Placement) -> dict[str, str]:
    """The spec and its header, by their names."""
    from manymat._generator.command import TEMPLATES
    from manymat._generator.render import environment

    def rounded(x: float) -> float:
        with np.errstate(over="ignore"):
            return float(np.dtype(dtype_name("real", placement.is_single)).type(x))

    def quoted(line: Line) -> str:
        """A node that a pass has made has the caller's line, which says nothing of it."""
        is_quoted = interface.quotes_source and line != users_line()
        return linecache.getline(*line).strip()[:400] if is_quoted else ""

    facts: dict[str, Any] = {**interface._asdict(), "plan": placement}
    return {
        f"{interface.name}.{kind}": environment(TEMPLATES)
        .get_template(f"fused.{kind}.j2")
        .render(facts, rounded=rounded, quoted=quoted)
        for kind in ("yaml", "hpp")
    }


def generated(interface: Interface, placement: Placement) -> Routine:
    from manymat._generator.command import TEMPLATES
    from manymat._generator.load import load_routines
    from manymat._generator.output import update
    from manymat._generator.render import render_for_python

    with tempfile.TemporaryDirectory(prefix="manymat-") as temporary:
        specs, package = Path(temporary), Path(temporary, PACKAGE)
        for name, text in sources(interface, placement).items():
            (specs / name).write_text(text, encoding="utf-8")
        routines = load_routines(specs, TEMPLATES / "include")
        update(render_for_python(routines, TEMPLATES, package), package)
        expanded(package / "kernels" / f"{interface.name}.hip")  # which remembers it
        routine: Routine = runpy.run_path(str(package / "bindings" / f"{interface.name}.py"))[
            "ROUTINE"
        ]
    return routine
