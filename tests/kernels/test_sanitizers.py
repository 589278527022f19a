"""A clean run under the sanitizers counts only if they would have stopped a faulty kernel."""

import os
import subprocess
import sys

import pytest

SHORT_ARRAY = """
import numpy, manymat
manymat.det(numpy.lib.stride_tricks.as_strided(numpy.ones(300), (76, 2, 2), (32, 16, 8)))"""
EDITED = """
import numpy, manymat, support.devices
with support.devices.edited_emulator(32, {"const Team team;": "const Team team; %s"}):
    manymat.det(numpy.eye(2))"""


@pytest.mark.parametrize(
    ("program", "report"),
    [
        (SHORT_ARRAY, "heap-buffer-overflow"),
        (EDITED % "(&platform::block_shared<int>())[5] = 0;", "heap-buffer-overflow"),
        (EDITED % "int few[2], *past = few + 2; *past = 0;", "insufficient space"),
        (EDITED % "int most = 2147483647; most += 1;", "signed integer overflow"),
    ],
    ids=["global memory", "shared memory", "registers", "arithmetic"],
)
def test_fault_is_caught(request, program, report):
    if not request.config.getoption("sanitize"):
        pytest.skip("only with --sanitize")
    program = f"from manymat._backends import cxx; cxx.OPTIMISED = ['-O0']{program}"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert done.returncode != 0
    assert report in done.stderr
