"""Show the row, the source and the resources of the kernel that a call would get."""

from __future__ import annotations

import argparse

from manymat._backends.source import headers_of, source_of
from manymat._commands import choices
from manymat._runtime import tuning


def describe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("routine", help=choices.ROUTINE_HELP)
    parser.add_argument("--dtype", choices=choices.DTYPES, default="float64")
    parser.add_argument("-n", type=choices.positive, required=True, help="the order")
    choices.add_size_option(parser)
    choices.add_layout_option(parser, "of the input; default: rows")
    parser.add_argument("--target", help=choices.TARGET_HELP)
    parser.add_argument("--source", action="store_true", help="print only the whole source")


def run(options: argparse.Namespace) -> int:
    from manymat._generator.tuning import as_written

    routine, target = choices.routine_named(options.routine), choices.Target(options.target)
    choices.require_dims([routine], dict(options.size))
    sizes = choices.sizes_for(routine, options.n, dict(options.size))
    row, instance = target.choose(routine, options.dtype, sizes, options.layout or "rows")
    if options.source:
        print(source_of(instance))
        return 0
    facts: dict[str, object] = {
        "call": f"{routine.name} {options.dtype} " + " ".join(f"{d}={n}" for d, n in sizes.items()),
        "target": target.name,
        "row": as_written(
            tuning.model_row(row, target.kind, tuning.choices_of(routine)), routine.dtypes
        ),
        "instance": instance.cxx_type,
        "entry": instance.file,
        "algorithm": headers_of(instance.file)[-1],
        "compiled": target.build(instance),
    }
    if target.compiler:
        registers, spills, shared = target.resources(instance)
        facts |= {"registers": registers, "spills": f"{spills} bytes"}
        facts["shared memory"] = f"{shared} bytes"
    print(*(f"{name + ':':<15}{fact}" for name, fact in facts.items()), sep="\n")
    return 0
