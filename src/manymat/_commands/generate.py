"""Turn specs and their headers into an importable package."""

from __future__ import annotations

import argparse

from manymat._commands.choices import UsageError
from manymat._generator.command import describe as describe
from manymat._generator.command import generate


def run(options: argparse.Namespace) -> int:
    if not options.specs.exists():
        raise UsageError(f"there is no file or folder {options.specs}")
    return generate(options, "run the same command without --check")
