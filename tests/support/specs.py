"""A small spec in a user's folder, for the generator's tests to spoil."""

import contextlib
import io

from generator.__main__ import main

SPEC = """\
format: 1
name: scale
doc: Scales a matrix.
dtypes: [float32]
header: scale.hpp
options:
  side: {letters: [L, R], doc: Where from.}
operands:
  a: {type: "inout T[m, n]", doc: The matrix.}
  x: {type: "in T[min(m, n)]", doc: The factors.}
limits: ["n <= 99"]
kernels:
  small: {dim: {n: 1..4}, pad: bound, launch_bounds: 64}
  general: {launch_bounds: 64}
dispatch:
  gpu:
    - {n: 1..4, kernel: small, block: 64}
    - {kernel: general, block: 32}
  cpu:
    - {kernel: general}
"""
HEADER = "#pragma once\n// Déjà vu.\n"


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


class Folder:
    def __init__(self, root):
        self.specs, self.output = root / "specs", root / "package"
        self.spec, self.header = self.specs / "scale.yaml", self.specs / "scale.hpp"
        self.specs.mkdir(parents=True)
        self.header.write_text(HEADER, encoding="utf-8")
        self.write({})

    def write(self, edits):
        text = SPEC
        for old, new in edits.items():
            assert old in text
            text = text.replace(old, new)
        self.spec.write_text(text, encoding="utf-8")

    def complaint(self):
        """What generating says is wrong; empty if it succeeds."""
        with contextlib.redirect_stderr(io.StringIO()) as errors:
            status = main([str(self.specs), "-o", str(self.output)])
        assert status == bool(errors.getvalue())
        return errors.getvalue()

    def generated(self):
        assert self.complaint() == ""
        return contents(self.output)
