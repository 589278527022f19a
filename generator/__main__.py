"""`python -m generator`, which works while the rest of manymat cannot be imported."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .command import describe, generate


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m generator", description="Generate kernels, launchers and bindings from specs."
    )
    describe(parser)
    parser.add_argument("--tuning", type=Path, help="for `make lib`: write only what this changes")
    parser.add_argument("--targets", nargs="+", default=["cpu"], help="that the table must be for")
    options = parser.parse_args(arguments)
    return generate(options, "run `make generate`", options.tuning, options.targets)


if __name__ == "__main__":
    sys.exit(main())
