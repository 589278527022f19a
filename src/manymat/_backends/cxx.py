"""The system's C++ compiler."""

from __future__ import annotations

import contextlib
import errno
import functools
import importlib.util
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from manymat._backends import cache
from manymat._backends.compiler_log import first_error
from manymat._errors import BackendError

_INSTALL = (
    "Install one (`apt install g++`, `dnf install gcc-c++` or `xcode-select --install`), "
    "or manymat's `compiler` extra, or set CXX to its path."
)
_FLAGS: tuple[str, ...]
_FLAGS = ("-std=c++17", "-fPIC", "-shared", "-fno-exceptions", "-fno-rtti", "-fno-math-errno")
# A kernel has 7 MiB of stack (see cpu_stack.hpp), and a user's routine could ask for more.
_MOST_FRAME_MIB = 6
_FLAGS += ("-DMANYMAT_DLOPENED", f"-Wframe-larger-than={_MOST_FRAME_MIB * 2**20}")
_OLDEST = {"__clang_major__": 10, "__GNUC__": 9}  # in this order, for Clang defines both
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
        if (found := shutil.which(name)) and not _is_apples_stub(found):
            return [found]
    if (spec := importlib.util.find_spec("ziglang")) and spec.origin:
        # Not `zig c++`, which would first spend minutes on a standard library that is not used.
        return [str(Path(spec.origin).with_name("zig")), "cc", "-x", "c++", "-nostdlib"]
    raise BackendError(f"manymat needs a C++17 compiler to run on the CPU. {_INSTALL}")


@functools.cache
def _is_apples_stub(program: str) -> bool:
    """Without Xcode's tools, macOS has compilers that only open a dialog to install them."""
    select = Path(program).resolve().with_name("xcode-select")
    if sys.platform == "darwin" and select.exists():
        done = _run([str(select), "--print-path"])
        # An upgrade of the system may leave the folder without its tools.
        return done.returncode != 0 or not Path(done.stdout.strip(), "usr/bin").is_dir()
    return False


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
            done = _run([*command, str(unit), "-o", str(library)])
            if done.returncode == 0 and "[-Wframe-larger-than" in done.stderr:
                raise BackendError(
                    f"the local variables of {stem} take over {_MOST_FRAME_MIB} MiB of stack; "
                    "declare its large arrays as workspace in the spec"
                )
            if done.returncode == 0:
                return library.read_bytes()
            report = done.stderr.strip() or f"it ended with status {done.returncode}"
    except OSError as error:
        report = str(error)
    failure, cause = f"{command[0]} could not compile {stem}.", first_error(report)
    if any(os.strerror(code) in report for code in (errno.ENOSPC, errno.EDQUOT, errno.EROFS)):
        advice = "It needs room in a temporary folder, which TMPDIR chooses."
    elif _is_too_old():
        advice = "It is too old: manymat needs GCC 9 or Clang 10 or later. CXX chooses another."
    else:
        raise BackendError(f"{cause}\n{failure}")
    raise BackendError(f"{failure} {advice}\n{cause}")


def _is_too_old() -> bool:
    with contextlib.suppress(OSError):
        macros = _run([*compiler(), "-dM", "-E", "-x", "c++", os.devnull]).stdout
        for macro, oldest in _OLDEST.items():
            if match := re.search(rf"#define {macro} (\d+)", macros):
                return int(match[1]) < oldest
    return False


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    in_english = os.environ | {"LC_ALL": "C"}  # its messages are searched
    return subprocess.run(command, capture_output=True, text=True, errors="replace", env=in_english)


@functools.cache
def _processor() -> str:
    """What a native build depends on, for caches that several machines share."""
    try:
        with open("/proc/cpuinfo", encoding="utf-8") as lines:
            return next(line for line in lines if line.startswith(("flags", "Features")))
    except (OSError, StopIteration):
        return f"{platform.machine()} {platform.node()}"
