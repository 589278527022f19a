"""What `explain` and `export` write."""

from __future__ import annotations

import collections
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from manymat._backends import BACKENDS, rtc
from manymat._fuse.graph.nodes import Call, Graph, Loop, Map, Product
from manymat._fuse.lowering.routine import Interface, sources
from manymat._fuse.program import Program
from manymat._runtime import tuning

_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
_OWN_NAMES = re.compile(r"info|far_cells|no_dims|(arg|out)[0-9]+")


def target_of(values: Sequence[Any]) -> str:
    """That of the first array that a back end owns."""
    backends = (BACKENDS[type(x)](x) for x in values if type(x) in BACKENDS)
    return next((str(backend.architecture) for backend in backends), "cpu")


def explanation(program: Program, target: str) -> str:
    facts: dict[str, object] = {"target": target, "dtype": program.interface.dtype}
    if placement := program.placement:
        routine, kind = program.routine, "cpu" if target == "cpu" else "gpu"
        row = routine.choose(kind, program.interface.dtype, {}, tuning.rows_for(routine, target))
        facts["runs as"] = f"one kernel, {program.name}"
        if kind == "cpu":
            facts["each problem"] = "a SIMD lane" if row.knobs[0] else "a thread"
        else:
            (lanes, groups, block, _), compiler = row.knobs, rtc.compiler_for(target)
            compiler.check_target(target)
            instance = routine.instance(kind, row, program.interface.dtype, {})
            found = compiler.resources(compiler.build(instance, target).read_bytes())
            facts["each problem"] = f"{lanes * groups} of a block's {block} threads"
            facts |= {"registers": found[0], "spills": f"{found[1]} bytes"}
            facts["shared memory"] = f"{found[2]} bytes"
            facts["workspace"] = f"{placement.sizes['far'] * (4 if program.is_single else 8)} bytes"
    else:
        facts["runs as"] = f"several calls, because {program.why_several}"
    lines = [f"{name + ':':<15}{fact}" for name, fact in facts.items()]
    return "\n".join([*lines, "work:", *_work(program.simplified, "  ")])


def _work(graph: Graph, indent: str) -> list[str]:
    counts, loops = collections.Counter[str](), []
    for node in graph.nodes:
        shapes = ", ".join(f"{x.shape[0]} x {x.shape[1]}" for x in node.args)
        if isinstance(node, Call | Product):
            counts[f"{node.op.name if isinstance(node, Call) else 'product'} of {shapes}"] += 1
        elif isinstance(node, Map):
            counts["entrywise"] += 1
        elif isinstance(node, Loop):
            loops.append(f"{indent}a loop of {'up to ' * node.stops}{node.steps} steps:")
            loops += _work(node.body, indent + "  ")
    return [f"{indent}{count} {what}" for what, count in counts.items()] + loops


def exported(
    program: Program, folder: Path, function: Callable[..., Any], names: Sequence[str]
) -> Path:
    """A name that a spec can't have gives way to a neutral one."""
    from manymat._generator.errors import GeneratorError
    from manymat._generator.names import RESERVED, is_taken_in_cxx
    from manymat._generator.output import update

    def is_allowed(name: str) -> bool:
        is_taken = name in RESERVED or is_taken_in_cxx(name) or _OWN_NAMES.fullmatch(name)
        return bool(_NAME.fullmatch(name)) and not is_taken

    if not program.placement:
        raise ValueError(f"only one kernel can be exported, and here {program.why_several}")
    name = getattr(function, "__name__", "")
    operands = list(program.interface.operands)
    for n, own in enumerate(names):
        operands[n] = operands[n]._replace(name=own) if is_allowed(own) else operands[n]
    doc = (
        ((inspect.isfunction(function) and inspect.getdoc(function)) or "")
        .partition("\n\n")[0]
        .strip()[:1000]
    )
    doc = "".join(c if c.isprintable() else " " for c in doc) or program.interface.doc
    interface = Interface(
        name if is_allowed(name) else "fused", program.interface.dtype, operands, doc, True
    )
    try:
        update(sources(interface, program.placement), folder, keeps_others=True)
    except GeneratorError as error:
        raise FileExistsError(str(error)) from None
    return folder / f"{interface.name}.yaml"
