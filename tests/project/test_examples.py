import subprocess
import sys

import pytest

from support.toolchains import ROOT


@pytest.mark.parametrize(
    "command", ["hires.py --cells 500", "mimo.py", "jacobians.py", "pixel_fit.py"]
)
def test_example(tmp_path, command):
    name, *arguments = command.split()
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "The results agree." in done.stdout
    assert (tmp_path / "pixel-fit.png").exists() == (name == "pixel_fit.py")
