"""The `manymat` command."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from manymat._commands import bench, cache, doctor, generate, run, show, tune
from manymat._commands.choices import UsageError
from manymat._errors import BackendError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "manymat", description="Linear algebra on many small matrices."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for module in (run, generate, show, doctor, cache, bench, tune):
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=module.run)
        module.describe(command)
    options = parser.parse_args(arguments)
    try:
        status: int = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `| head`; Python would meet it again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    # The library raises ValueError for sizes and settings that it refuses.
    except (BackendError, MemoryError, OSError, UsageError, ValueError) as error:
        print(f"manymat: {error}", file=sys.stderr)
        return 2
    return status
