"""The generator's command line."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import GeneratorError
from .load import load_routines
from .output import differences, update
from .render import render

# Installed, both folders' names start with an underscore.
_HERE = Path(__file__).parent
TEMPLATES = _HERE.with_name(_HERE.name.replace("generator", "templates"))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m generator", description="Generate kernels, launchers and bindings from specs."
    )
    parser.add_argument("specs", type=Path, help="a spec file, or a folder of them")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the folder to fill")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if it is stale")
    options = parser.parse_args(arguments)
    try:
        files = render(load_routines(options.specs, TEMPLATES / "include"), TEMPLATES)
        found = (differences if options.check else update)(files, options.output)
    except GeneratorError as error:
        print(error, file=sys.stderr)
        return 1
    if options.check and found:
        for name, state in found.items():
            print(f"{options.output / name}: {state}", file=sys.stderr)
        print("  fix: run `make generate`", file=sys.stderr)
        return 1
    print(f"{options.output}: {len(files)} files, {len(found)} changed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
