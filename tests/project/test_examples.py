import subprocess
import sys

import pytest

from support.toolchains import ROOT

FUSED = ["tracking.py --targets 50", "levenberg.py", "elasticity.py"]


@pytest.mark.parametrize(
    "command",
    ["hires.py --cells 500", "mimo.py", "jacobians.py", "pixel_fit.py"]
    + [pytest.param(x, marks=pytest.mark.slow) for x in (*FUSED, "block_jacobi.py")],
)
def test_example(tmp_path, command):
    name, *arguments = command.split()
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "The results agree." in done.stdout
    assert (tmp_path / "pixel-fit.png").exists() == (name == "pixel_fit.py")
