"""Show the row, the source and the resources of the kernel that a call would get."""

from __future__ import annotations

import argparse
import re

from manymat._backends.source import headers_of, source_of
from manymat._commands import choices
from manymat._runtime import Row

_KNOBS = {"gpu": ("lanes", "groups", "block", "registers"), "cpu": ("simd",)}


def describe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("routine", help=choices.ROUTINE_HELP)
    parser.add_argument("--dtype", choices=choices.DTYPES, default="float64")
    parser.add_argument("-n", type=choices.positive, required=True, help="the order")
    choices.add_size_option(parser)
    parser.add_argument("--target", help=choices.TARGET_HELP)
    parser.add_argument("--source", action="store_true", help="print only the whole source")


def run(options: argparse.Namespace) -> int:
    routine, target = choices.routine_named(options.routine), choices.Target(options.target)
    choices.require_dims([routine], dict(options.size))
    sizes = choices.sizes_for(routine, options.n, dict(options.size))
    row, instance = target.choose(routine, options.dtype, sizes)
    if options.source:
        print(source_of(instance))
        return 0
    facts: dict[str, object] = {
        "call": f"{routine.name} {options.dtype} " + " ".join(f"{d}={n}" for d, n in sizes.items()),
        "target": target.name,
        "row": _as_written(row, target.kind),
        "instance": instance.cxx_type,
        "entry": instance.file,
        "algorithm": headers_of(instance.file)[-1],
        "compiled": target.build(instance),
    }
    if target.compiler:
        facts |= target.compiler.resources(instance, target.name)
    print(*(f"{name + ':':<15}{fact}" for name, fact in facts.items()), sep="\n")
    return 0


def _as_written(row: Row, kind: str) -> str:
    parts = [f"dtype: [{', '.join(row.dtypes)}]"] if row.dtypes else []
    parts += [re.sub(f"{2**31 - 1}$", "", f"{d}: {a}..{b}") for d, (a, b) in row.sizes.items()]
    parts += [f"kernel: {row.kernel}"]
    parts += [f"{knob}: {n}" for knob, n in zip(_KNOBS[kind], row.knobs, strict=True) if n]
    return "{" + ", ".join(parts) + "}"
