"""`python -m generator`, which works while the rest of manymat cannot be imported."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .command import describe, generate


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m generator", description="Generate kernels, launchers and bindings from specs."
    )
    describe(parser)
    return generate(parser.parse_args(arguments), "run `make generate`")


if __name__ == "__main__":
    sys.exit(main())
