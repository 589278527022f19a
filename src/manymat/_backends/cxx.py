"""The system's C++ compiler."""

from __future__ import annotations

import contextlib
import errno
import functools
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from manymat._backends import cache
from manymat._errors import BackendError

_INSTALL = (
    "Install one (`apt install g++`, `dnf install gcc-c++` or `xcode-select --install`), "
    "or manymat's `compiler` extra, or set CXX to its path."
)
_FLAGS = ("-std=c++17", "-fPIC", "-shared", "-fno-exceptions", "-fno-rtti", "-fno-math-errno")
_NATIVE = "-march=native" if platform.machine() in ("x86_64", "AMD64") else "-mcpu=native"
OPTIMISED = ("-O3", _NATIVE, "-ffp-contract=fast")


def compiler() -> list[str]:
    if chosen := os.environ.get("CXX", "").strip():
        with contextlib.suppress(ValueError):  # an open quote
            program, *arguments = [chosen] if shutil.which(chosen) else shlex.split(chosen)
            if found := shutil.which(program):
                return [found, *arguments]
        raise BackendError(f"CXX is {chosen!r}, but there is no such C++ compiler. {_INSTALL}")
    for name in ("c++", "g++", "clang++"):
        if found := shutil.which(name):
            return [found]
    if (spec := importlib.util.find_spec("ziglang")) and spec.origin:
        # Not `zig c++`, which would first spend minutes on a standard library that is not used.
        return [str(Path(spec.origin).with_name("zig")), "cc", "-x", "c++", "-nostdlib"]
    raise BackendError(f"manymat needs a C++17 compiler to run on the CPU. {_INSTALL}")


def shared_library(stem: str, source: str, flags: Sequence[str]) -> Path:
    command = [*compiler(), *_FLAGS, *flags]
    program = os.stat(command[0])
    inputs = [source, *command, f"{program.st_size} {program.st_mtime_ns}", _processor()]
    return cache.fetch(stem, ".so", inputs, lambda: _compile(stem, source, command))


def _compile(stem: str, source: str, command: list[str]) -> bytes:
    try:
        with tempfile.TemporaryDirectory(prefix="manymat-") as folder:
            unit, library = Path(folder, "kernel.cpp"), Path(folder, "kernel.so")
            unit.write_text(source, encoding="utf-8")
            done = subprocess.run(
                [*command, str(unit), "-o", str(library)],
                capture_output=True,
                text=True,
                errors="replace",
            )
            if done.returncode == 0:
                return library.read_bytes()
            report = done.stderr
    except OSError as error:
        report = str(error)
    advice = "manymat needs GCC 9 or Clang 10 or later; CXX chooses the compiler"
    if any(os.strerror(code) in report for code in (errno.ENOSPC, errno.EDQUOT, errno.EROFS)):
        advice = "It needs room in a temporary folder, which TMPDIR chooses"
    raise BackendError(f"{command[0]} could not compile {stem}. {advice}.\n{report}")


@functools.cache
def _processor() -> str:
    """What a native build depends on, for caches that several machines share."""
    try:
        with open("/proc/cpuinfo", encoding="utf-8") as lines:
            return next(line for line in lines if line.startswith(("flags", "Features")))
    except (OSError, StopIteration):
        return f"{platform.machine()} {platform.node()}"
