"""Routines that exist only to call a device function from a test."""

import importlib
import sys
from pathlib import Path
from unittest.mock import patch

from generator.__main__ import main as generate

from .toolchains import without_card


def own_routine(folder, name, spec, header):
    """The binding's module. The spec names `<name>.hpp` as its header."""
    (folder / f"{name}.hpp").write_text(header)
    (folder / f"{name}.yaml").write_text(spec)
    assert generate([str(folder / f"{name}.yaml"), "-o", str(folder / f"own_{name}")]) == 0
    with patch.object(sys, "path", [str(folder), *sys.path]):
        return importlib.import_module(f"own_{name}.bindings.{name}")


def resources_on(compiler, target, binding, *options):
    """What `manymat show` says of it for a card, for which that compiles it."""
    package, _, name = binding.__name__.split(".")
    folder = str(Path(binding.__file__).parents[2])
    arguments = [f"{package}.{name}", "--target", target, *options]
    return "\n".join(without_card("show", compiler, target, folder, *arguments))
