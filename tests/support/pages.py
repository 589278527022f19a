"""Runs the code in the docs."""

import os
import re
import shutil
import subprocess
import sys

import numpy

import manymat

from .toolchains import ROOT


def blocks_of(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    return blocks


def run_examples(page, **names):
    """As a reader would, in one session."""
    names |= {"manymat": manymat, "numpy": numpy}
    for block in blocks_of(page, "python"):
        exec(block, names)


def follow_the_guide(folder, *tests):
    """Adds `trace` to a copy of the project, and returns what pytest says of it in these tests."""
    for name in ("generator", "specs", "templates", "src", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    guide, package = (ROOT / "docs/adding-a-routine.md").read_text(), folder / "src/manymat"
    files = re.findall(r"`([\w/]+/(?:test_)?trace\.\w+)`.*?```\w+\n(.*?)```", guide, re.DOTALL)
    assert len(files) == 5
    for name, text in files:
        (folder / name).write_text(text)
    with (package / "__init__.py").open("a") as file:
        file.write("from manymat._linalg.trace import trace\n")

    generate = [sys.executable, "-m", "generator", "specs", "-o", package / "_generated"]
    subprocess.run(generate, cwd=folder, check=True)
    (folder / "templates").rename(package / "_templates")
    shutil.copytree(folder / "generator", package / "_generator")
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-k", "trace and not traced and not tracers", *tests],
        cwd=folder / "tests",
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(package.parent), *sys.path])},
        capture_output=True,
        text=True,
    ).stdout
