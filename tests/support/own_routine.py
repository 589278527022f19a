"""Routines that exist only to call a device function from a test."""

import importlib
import sys
from unittest.mock import patch

from generator.__main__ import main as generate


def own_routine(folder, name, spec, header):
    """The binding's module. The spec names `<name>.hpp` as its header."""
    (folder / f"{name}.hpp").write_text(header)
    (folder / f"{name}.yaml").write_text(spec)
    assert generate([str(folder / f"{name}.yaml"), "-o", str(folder / f"own_{name}")]) == 0
    with patch.object(sys, "path", [str(folder), *sys.path]):
        return importlib.import_module(f"own_{name}.bindings.{name}")
