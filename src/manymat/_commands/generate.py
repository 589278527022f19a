"""Turn specs and their headers into an importable package."""

from __future__ import annotations

import argparse

from manymat._generator.command import describe as describe
from manymat._generator.command import generate


def run(options: argparse.Namespace) -> int:
    return generate(options, "run the same command without --check")
