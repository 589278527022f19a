"""manymat works as people get it: from a wheel or a git URL, away from this checkout."""

import os
import shutil
import site
import subprocess
import sys

import pytest

from support.toolchains import ROOT

CHECK = """import manymat, sys
assert manymat.__file__.startswith(sys.argv[1]), manymat.__file__
assert manymat._generated.__file__.startswith(sys.argv[1])
print(manymat.solve([[2, 1], [1, 1]], [3, 2]).tolist())"""
OWN_ROUTINE = """import filters, numpy
x, (p, h, r) = numpy.zeros(1), numpy.ones((3, 1, 1))
filters.kalman(x, p, x + 2, h, r)
print(x.tolist())"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(verb, *arguments):
    run(
        sys.executable,
        "-m",
        "pip",
        verb,
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        *arguments,
    )


@pytest.fixture
def checkout(tmp_path):
    """A copy, because setuptools builds inside the tree that it is given."""
    ignored = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    return shutil.copytree(ROOT, tmp_path / "checkout", ignore=ignored)


def from_wheel(checkout):
    pip("wheel", "-w", checkout.parent, checkout)
    return next(checkout.parent.glob("manymat-*.whl"))


def from_git(checkout):
    if not shutil.which("git"):
        pytest.skip("git is missing")
    shutil.copy(ROOT / ".gitignore", checkout)
    git = ("git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
        run(*git, *command)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, pytest.param(from_git, marks=pytest.mark.slow)])
def test_installed_copy_runs(checkout, tmp_path, source):
    target = tmp_path / "site packages"
    pip("install", "--target", target, source(checkout))
    shutil.rmtree(checkout)
    # -S leaves out the hook that points an editable install at this checkout.
    paths = os.pathsep.join(
        [str(target), *site.getsitepackages(), os.environ.get("PYTHONPATH", "")]
    )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": paths}}
    assert run(sys.executable, "-S", "-c", CHECK, target, **options) == "[1.0, 1.0]\n"
    generate = ("-m", "manymat._generator", target / "manymat/_specs", "-o")
    run(sys.executable, "-S", *generate, target / "manymat/_generated", "--check", **options)
    assert "bench" in run(sys.executable, "-S", target / "bin/manymat", "--help", **options)

    specs = ROOT / "examples/kalman/specs"
    run(sys.executable, "-S", target / "bin/manymat", "generate", specs, "-o", "filters", **options)
    assert run(sys.executable, "-S", "-c", OWN_ROUTINE, **options) == "[1.0]\n"
