"""The generator's command line, which `manymat generate` shares."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import GeneratorError
from .output import differences, update

# Installed, both folders' names start with an underscore.
_HERE = Path(__file__).parent
TEMPLATES = _HERE.with_name(_HERE.name.replace("generator", "templates"))


def describe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("specs", type=Path, help="a spec file, or a folder of them")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder to fill")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if it is stale")


def generate(
    options: argparse.Namespace,
    fix_if_stale: str,
    tuning: Path | None = None,
    targets: Sequence[str] = (),
) -> int:
    """With a `tuning` table, only the files that it changes in a C library for these targets."""
    from .load import load_routines
    from .render import render, render_tuned
    from .tuning import table_for, tuned_for

    try:
        routines = load_routines(options.specs, TEMPLATES / "include")
        if tuning:
            table = table_for(tuning, targets, routines)
            files = render_tuned(tuned_for(routines, targets[0], table), TEMPLATES)
        else:
            files = render(routines, TEMPLATES, options.output)
        found = (differences if options.check else update)(files, options.output)
    except GeneratorError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        print(f"{error.filename or options.output}: {error.strerror}", file=sys.stderr)
        return 1
    if options.check and found:
        for name, state in found.items():
            print(f"{options.output / name}: {state}", file=sys.stderr)
        print(f"  fix: {fix_if_stale}", file=sys.stderr)
        return 1
    # Unlike stderr, stdout raises for a name that its encoding lacks.
    encoding = sys.stdout.encoding or "utf-8"
    shown = str(options.output).encode(encoding, "backslashreplace").decode(encoding)
    print(f"{shown}: {len(files)} files, {len(found)} changed")
    return 0
