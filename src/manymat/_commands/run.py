"""Run a Python script as it stands, with manymat behind numpy.linalg and cupy.linalg."""

from __future__ import annotations

import argparse
import runpy
import sys
import traceback
from pathlib import Path

from manymat._accelerate.takeover import accelerate
from manymat._commands.choices import UsageError


def describe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", action="store_true", help="say what manymat took over")
    parser.add_argument("--always", action="store_true", help="take every call, however small")
    parser.add_argument("script", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the script's own")


def run(options: argparse.Namespace) -> int:
    if not options.script.is_file():
        raise UsageError(f"there is no file {options.script}")
    sys.argv = [str(options.script), *options.arguments]
    sys.path.insert(0, str(options.script.resolve().parent))
    with accelerate(options.always) as report:
        try:
            runpy.run_path(sys.argv[0], run_name="__main__")
        except Exception as error:  # the script's, which is not for the command to shorten
            frames = error.__traceback__
            while frames and frames.tb_frame.f_code.co_filename != sys.argv[0]:
                frames = frames.tb_next
            traceback.print_exception(type(error), error, frames)
            return 1
        finally:
            if options.report:
                print(report, file=sys.stderr)
    return 0
