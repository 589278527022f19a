"""Report the back ends, compilers and devices, and test each against NumPy."""

from __future__ import annotations

import argparse
import importlib.metadata
import os
import platform
import shlex
import subprocess
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import manymat
from manymat._backends import cxx, gpu
from manymat._backends.threads import thread_count
from manymat._commands import platform_faults
from manymat._commands.cache import summary
from manymat._errors import BackendError

_PACKAGES = ("manymat", "numpy", "cupy", "torch", "jax", "dask", "ziglang")
_VARIABLES = (
    "CXX",
    "CUDA_PATH",
    "CUDA_VISIBLE_DEVICES",
    "ROCM_PATH",
    "ROCM_HOME",
    "HIP_VISIBLE_DEVICES",
)
# One for each family of kernels, with an order and a dtype.
_TESTS = [
    ("inv", 4, "float32"),
    ("inv", 20, "complex128"),
    ("det", 3, "float64"),
    ("cholesky", 6, "complex64"),
    ("eigvalsh", 5, "float64"),
    ("svdvals", 4, "float32"),
    ("inv", 140, "float64"),
]
_LAPACKS_THRESHOLD = 30


def describe(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if a test fails, or if no back end works."


def run(options: argparse.Namespace) -> int:
    print(f"Python {platform.python_version()} on {platform.platform()}")
    for package in importlib.metadata.distributions():
        name = (package.name or "").lower().replace("_", "-").removeprefix("amd-")
        if name.split("-")[0] in _PACKAGES:
            print(f"{package.name} {package.version}")
    for name, value in sorted(os.environ.items()):
        if name in _VARIABLES or name.startswith("MANYMAT_"):
            print(f"{name}={value}")
    print(f"Cache: {summary()}")
    _advise(platform_faults.of_torch())
    outcomes = [*_examine("CPU", _cpu), *_examine("GPU", _gpus)]
    return 0 if outcomes and all(outcomes) else 1


def _examine(kind: str, examine: Callable[[], list[bool]]) -> list[bool]:
    try:
        return examine()
    except (BackendError, OSError, ValueError) as error:  # such as a CXX that cannot be run
        print(f"{kind}: not available. {error}")
        return []


def _cpu() -> list[bool]:
    command = cxx.compiler()
    version = subprocess.run([*command, "--version"], capture_output=True, text=True).stdout
    print(f"CPU: {platform.machine()}; {shlex.join(command)}: {version.partition(chr(10))[0]}")
    return [_passes(np, thread_count)]


def _gpus() -> list[bool]:
    try:
        cupy = gpu.require_cupy()
    except BackendError as error:
        print(f"GPU: not available. {error}")
        _advise(platform_faults.without_cupy())
        return []
    outcomes = []
    for number in range(cupy.cuda.runtime.getDeviceCount()):
        backend = gpu.backend_of_device(number)
        name = cupy.cuda.runtime.getDeviceProperties(number)["name"].decode()
        print(f"GPU {number}: {name}, {backend.architecture}; {backend.compiler.identity}")
        try:
            backend.compiler.check_target(backend.architecture)
        except BackendError as error:
            print(f"  FAILED: {error}")
            outcomes.append(False)
            continue
        with backend.current():
            outcomes.append(_passes(cupy))
    _advise(platform_faults.with_cupy(cupy))
    return outcomes


def _advise(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}")


def _passes(xp: Any, check_settings: Callable[[], object] = lambda: None) -> bool:
    passed = True
    for name, n, dtype in _TESTS:
        try:
            check_settings()
            error = _scaled_error(xp, name, n, dtype)
            verdict = "ok" if error < _LAPACKS_THRESHOLD else f"FAILED: off by {error:.3g} n eps"
        except Exception as fault:  # the report is for whatever goes wrong
            verdict = f"FAILED: {type(fault).__name__}: {fault}"
        print(f"  {name} of order {n} in {dtype}: {verdict}", flush=True)
        passed &= verdict == "ok"
    return passed


def _scaled_error(xp: Any, name: str, n: int, dtype: str) -> float:
    """On Hermitian matrices whose condition is about 2."""
    parts = np.random.default_rng(n).uniform(-1, 1, (2, 37, n, n)) / n
    a = parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]
    a = (a + a.conj().swapaxes(1, 2) + 8 * np.eye(n)).astype(dtype)
    found, expected = getattr(manymat, name)(xp.asarray(a)), getattr(np.linalg, name)(a)
    difference = abs((found if xp is np else found.get()) - expected).max()
    return float(difference / abs(expected).max() / (n * np.finfo(dtype).eps))
