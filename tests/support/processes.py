"""Runs Python in a process of its own."""

import os
import signal
import subprocess
import sys

INVERT = "import manymat; print(manymat.inv([[2., 1], [1, 1]]).tolist())"
INVERSE = "[[1.0, -1.0], [-1.0, 2.0]]\n"


def start(code, *before, **variables):
    """`before` is a command that runs the rest."""
    environment = {key: value for key, value in os.environ.items() if key != "CXX"} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*before, sys.executable, "-c", code]
    return subprocess.Popen(command, env=environment, start_new_session=True, **pipes)


def finish(process):
    try:
        return subprocess.CompletedProcess([], None, *process.communicate(timeout=120))
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise


def python(code, *before, **variables):
    return finish(start(code, *before, **variables))
