"""What needs the optional packages, other than their arrays."""

import os
import subprocess
import sys

import pytest

from manymat._cli import main
from support.pages import run_examples
from support.toolchains import ROOT


def python(*arguments, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "CXX"} | variables
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_page_runs():
    run_examples("docs/arrays.md")


def test_tutorial_agrees_with_pytorch(tmp_path):
    assert (
        main(["generate", str(ROOT / "examples/kalman/specs"), "-o", str(tmp_path / "filters")])
        == 0
    )
    paths = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    output = python(ROOT / "examples/kalman/compare.py", "--filters", "100", PYTHONPATH=paths)
    assert "The results agree." in output


def test_compiler_extra_serves_where_there_is_none():
    assert "zig cc" in python("-m", "manymat", "doctor", PATH="")


def test_compiler_extra_serves_jax():
    code = "import jax, manymat; print(jax.jit(manymat.det)(2 * jax.numpy.eye(2)))"
    assert python("-c", code, PATH="", JAX_PLATFORMS="cpu") == "4.0\n"


@pytest.mark.parametrize("name", ["rotations.py", "robertson.py"])
def test_example(name):
    assert "The results agree." in python(ROOT / "examples" / name, "--count", "200")
