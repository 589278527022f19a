"""Finds the GPU toolchains, which need no GPU. .ci/toolchains installs them all."""

import ctypes.util
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TEST_CACHE = ROOT / "build" / "test-cache"
FOLDER = Path(os.environ.get("MANYMAT_TOOLCHAINS") or ROOT / ".toolchains")


def require(found, name):
    if not found:
        give_up = pytest.fail if os.environ.get("MANYMAT_REQUIRE_TOOLCHAINS") else pytest.skip
        give_up(f"{name} is missing; .ci/toolchains installs it")
    return found


def hipcc():
    return require(shutil.which("hipcc"), "hipcc")


def cupy_rocm_wheel():
    return require(next(FOLDER.glob("cupy_rocm_5_0-*.whl"), None), "the cupy-rocm-5-0 wheel")


def runtime_compiler(name):
    """The version that CuPy would report with this compiler, and the variables that find it."""
    if name == "nvrtc":
        spec = importlib.util.find_spec("nvidia")
        roots = spec.submodule_search_locations if spec else []
        require(any(Path(root, "cu13/lib/libnvrtc.so.13").exists() for root in roots), "NVRTC 13")
        return 13000, {}
    if name == "hiprtc5":
        require(ctypes.util.find_library("amdhip64") == "libamdhip64.so.5", "hiprtc 5.2")
        return 50221153, {}
    require((FOLDER / "rocm6/lib/libhiprtc.so.6").exists(), "hiprtc 6.3")
    return 60342134, {"ROCM_PATH": str(FOLDER / "rocm6")}


def without_card(job, compiler, architecture, *arguments, **settings):
    """The lines that a job of without_card.py prints. `settings` are environment variables."""
    version, variables = runtime_compiler(compiler)
    done = subprocess.run(
        [sys.executable, "-m", "support.without_card", job, architecture, str(version), *arguments],
        cwd=ROOT / "tests",
        env=os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path)} | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()
