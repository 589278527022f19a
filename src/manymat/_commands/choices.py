"""What several subcommands let the user choose: a routine, its sizes and a target."""

from __future__ import annotations

import argparse
import difflib
import importlib
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from manymat import _backends
from manymat._backends import Instance, gpu, rtc
from manymat._errors import BackendError
from manymat._generator.model import DTYPES as DTYPES
from manymat._generator.model import LAYOUTS, kind_of
from manymat._runtime import Routine, Row, tuning
from manymat._runtime.routine import ROUTINES

ROUTINE_HELP = "such as inv or getrf; for one of your own, package.routine"
TARGET_HELP = "cpu, or a GPU such as sm_90 or gfx90a; default: this machine's GPU, or else cpu"
# Functions whose usual routine has another name.
_ALIASES = {"qr": "qr_reduced", "ungqr": "orgqr", "unmqr": "ormqr"}


class UsageError(Exception):
    """A fault in the command line, to be shown without a traceback."""


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < len(text) < 10 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def routine_named(name: str) -> Routine:
    package, _, own = name.rpartition(".")
    if package in ("manymat", "manymat.lapack"):
        package = ""
    if package:
        sys.path.append(os.getcwd())
        try:
            importlib.import_module(package)
        except Exception as error:  # a user's package may fail in any way
            raise UsageError(f"cannot import {package}: {error}") from None
    file = getattr(sys.modules[package or "manymat._generated"], "__file__", None)
    known = {
        routine.name: routine
        for routine in ROUTINES.values()
        if file and Path(routine.binding).parent.parent == Path(file).parent
    }
    if not known:
        raise UsageError(f"{package} is not a package that `manymat generate` made")
    own = own if package else _ALIASES.get(own, own)
    if own not in known:
        close = difflib.get_close_matches(own, known) or sorted(known)
        raise UsageError(f"there is no routine {name!r}; try {', '.join(close)}")
    return known[own]


class Target:
    """Somewhere to compile for. It need not be in this machine."""

    def __init__(self, name: str | None) -> None:
        self.name = name or _default_target()
        self.kind = kind_of(self.name)
        if self.name != "cpu" and not re.fullmatch(
            r"sm_\d+[a-z]?|gfx[0-9a-f]+(:\w+[+-])*", self.name
        ):
            raise UsageError(f"the target {name!r} is not cpu, sm_<number> or gfx<number>")
        self.compiler = None if self.name == "cpu" else rtc.compiler_for(self.name)
        if self.compiler:
            self.compiler.check_target(self.name)

    @property
    def wave_size(self) -> int:
        return 64 if re.match("gfx[89]", self.name) else 32

    def choose(
        self, routine: Routine, dtype: str, sizes: Mapping[str, int], layout: str = "rows"
    ) -> tuple[Row, Instance]:
        if dtype not in routine.dtypes:
            raise UsageError(f"{routine.name} is for {', '.join(routine.dtypes)}, not {dtype}")
        if limit := routine.broken_limit(sizes):
            raise UsageError(f"{routine.name} needs {limit}; set each size, as in --size m=3")
        row = routine.choose(self.kind, dtype, sizes, tuning.rows_for(routine, self.name), layout)
        order = routine.order_with_new_outputs(layout, sizes)
        return row, routine.instance(self.kind, row, dtype, sizes, order)

    def build(self, instance: Instance) -> Path:
        return (
            self.compiler.build(instance, self.name)
            if self.compiler
            else _backends.host.build(instance)
        )

    def resources(self, instance: Instance) -> rtc.Resources:
        """A CPU has none to run short of."""
        code = self.build(instance).read_bytes()
        return self.compiler.resources(code) if self.compiler else rtc.Resources(0, 0, 0)


def _default_target() -> str:
    try:
        return str(gpu.backend_of_device(0).architecture)
    except BackendError:
        return "cpu"


def add_size_option(parser: argparse.ArgumentParser) -> None:
    def size(text: str) -> tuple[str, int]:
        dim, _, value = text.partition("=")
        return dim, positive(value)

    parser.add_argument(
        "--size",
        type=size,
        action="append",
        default=[],
        metavar="DIM=N",
        help="one dim's size; by default nrhs is 1, and the others are as -n says",
    )


def add_layout_option(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--layout", choices=LAYOUTS, help=meaning)


def sizes_for(routine: Routine, n: int, given: Mapping[str, int]) -> dict[str, int]:
    return {dim: given.get(dim, 1 if dim == "nrhs" else n) for dim in routine.dims}


def require_dims(routines: list[Routine], given: Mapping[str, int]) -> None:
    dims = {dim for routine in routines for dim in routine.dims}
    for dim in sorted(given.keys() - dims):
        raise UsageError(f"there is no dim {dim!r}; use one of {', '.join(sorted(dims))}")
