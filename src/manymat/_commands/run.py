"""Run a Python script as it stands, with manymat behind numpy.linalg and cupy.linalg."""

from __future__ import annotations

import argparse
import sys
import traceback
import types
from pathlib import Path

from manymat._accelerate.takeover import accelerate
from manymat._commands.choices import UsageError


def describe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", action="store_true", help="say what manymat took over")
    parser.add_argument("--always", action="store_true", help="take every call, however small")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="and then its own arguments")


def run(options: argparse.Namespace) -> int:
    if not options.script:
        raise UsageError("name the script to run")
    if not (path := Path(options.script[0]).absolute()).is_file():
        raise UsageError(f"there is no file {options.script[0]}")
    sys.argv, sys.path[0] = options.script, str(path.resolve().parent)
    # Not runpy, which takes __main__ away from the script's threads and exit handlers.
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = str(path)
    with accelerate(options.always) as report:
        try:
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(main))
        except Exception as error:  # the script's, which is not for the command to shorten
            frames = error.__traceback__ and error.__traceback__.tb_next
            traceback.print_exception(type(error), error, frames)
            return 1
        finally:
            if options.report:
                print(report, file=sys.stderr)
    return 0
