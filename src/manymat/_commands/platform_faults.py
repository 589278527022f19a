"""What `doctor` can tell is wrong with an installation, each with what to do about it."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import shutil
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from manymat._backends import gpu
from manymat._commands.install_route import route
from manymat._errors import BackendError

_OLDEST_TORCH = "2.11"


def of_torch() -> Iterator[str]:
    package = next(iter(importlib.metadata.distributions(name="torch")), None)
    if package and _release(package.version) < _release(_OLDEST_TORCH):
        yield f"PyTorch {package.version} may fail on tensors. Install {_OLDEST_TORCH} or later."


def without_cupy() -> Iterator[str]:
    """For a CuPy that is missing, does not load, or finds no device."""
    if found := route():
        yield f"{found.advice} Uninstall any other build of CuPy first."


def with_cupy(cupy: Any) -> Iterator[str]:
    if not cupy.cuda.runtime.is_hip:
        return
    # CuPy runs it by its bare name, whatever ROCM_HOME says.
    if not shutil.which("hipcc") and _release(cupy.__version__) >= (14, 1):
        yield (
            f"hipcc is not on PATH, and CuPy {cupy.__version__} runs it to build its own kernels. "
            "manymat's kernels and checks need none of those. Arithmetic on CuPy arrays does, "
            "and so does a call that converts its input's dtype, whose `out` overlaps an input, or "
            "that solves with one large matrix for a whole batch. "
            "Install hipcc, and add its folder, such as /opt/rocm/bin, to PATH."
        )
    if torch_hip := _hip_of_torch():
        try:
            gpu.require_one_runtime(cupy, torch_hip)
        except BackendError as error:
            yield str(error)
        else:
            yield (
                "PyTorch may bundle a HIP runtime, which finds no GPU once CuPy has started "
                "another. In a program that uses both, import torch first."
            )


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")[:2]))


def _hip_of_torch() -> str:
    """Asked of another process, as a second HIP runtime could crash this one."""
    if not importlib.util.find_spec("torch"):
        return ""
    command = [sys.executable, "-c", "import torch; print(torch.version.hip or '')"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()
