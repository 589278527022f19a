"""A program that links the CPU's library, with small stacks, OpenMP's variables and a fork."""

import os
import subprocess

import pytest

from support import c_library
from support.toolchains import ROOT


@pytest.fixture(scope="module")
def program(request, tmp_path_factory):
    if request.config.getoption("library"):
        pytest.skip("only with the sample library")
    built, program = c_library.sample_folder(), tmp_path_factory.mktemp("threads") / "threads"
    command = ["cc", ROOT / "tests/c/threads.c", f"-I{built}/include", "-pthread", "-o", program]
    subprocess.run([*command, f"-L{built}", f"-Wl,-rpath,{built}", "-lmanymat"], check=True)
    return program


# Two threads make calls, and OpenMP gives each its own helpers.
@pytest.mark.parametrize(
    ("variables", "threads"),
    [
        ({"OMP_NUM_THREADS": "1"}, 2),
        ({"OMP_NUM_THREADS": "3,2"}, 6),
        ({"OMP_NUM_THREADS": "1", "MANYMAT_NUM_THREADS": "2"}, 4),
    ],
)
def test_small_stacks_and_thread_counts(program, variables, threads):
    environment = os.environ | {"MANYMAT_NUM_THREADS": "", "OMP_STACKSIZE": "128K"} | variables
    done = subprocess.run([program], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"{threads}\n"), done.stderr
