"""Where NVRTC and hiprtc may be, the likeliest place first."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import shutil
from pathlib import Path
from typing import Any


def nvrtc_files(major: int) -> list[Path]:
    wheels = [folder for root in _package("nvidia") for folder in sorted(root.glob("cu*/lib"))]
    toolkit = Path(os.environ.get("CUDA_PATH") or "/usr/local/cuda", "lib64")
    folders = [*wheels, toolkit, *(root / "lib" for root in _named_by("CONDA_PREFIX"))]
    return [file for folder in folders if (file := folder / f"libnvrtc.so.{major}").exists()]


def hiprtc_candidates(major: int) -> list[str]:
    """Files, and then names for the loader to search for.

    A release that is already loaded comes first: it is the one that will run the code, and two
    releases in one process may crash it.
    """
    # Early ROCm 5 keeps hiprtc inside the HIP runtime's library.
    compiler, runtime = names = f"libhiprtc.so.{major}", f"libamdhip64.so.{major}"
    files = _loaded(compiler, "hiprtcVersion")
    for file in _loaded(runtime, "hipRuntimeGetVersion"):
        # PyTorch bundles its copies without a number.
        files += [file.with_name(compiler), file.with_name("libhiprtc.so"), file]
    roots = _named_by("ROCM_PATH", "ROCM_HOME")
    if hipcc := shutil.which("hipcc"):
        roots.append(Path(hipcc).resolve().parent.parent)
    roots += [*_package("_rocm_sdk_core"), Path("/opt/rocm"), *_named_by("CONDA_PREFIX")]
    files += [root / "lib" / name for root in roots for name in names]
    return [*(str(file) for file in files if file.exists()), *names]


def file_of(function: Any) -> Path:
    """The library that a function was loaded from."""
    facts = (ctypes.c_char_p * 4)()  # a Dl_info, which starts with the file's name
    ctypes.CDLL(None).dladdr(ctypes.cast(function, ctypes.c_void_p), facts)
    return Path(os.fsdecode(facts[0] or b"")).resolve()


def _loaded(soname: str, function: str) -> list[Path]:
    try:
        return [file_of(getattr(ctypes.CDLL(soname, mode=os.RTLD_NOLOAD), function))]
    except OSError:
        return []


def _package(name: str) -> list[Path]:
    spec = importlib.util.find_spec(name)
    return list(map(Path, (spec and spec.submodule_search_locations) or ()))


def _named_by(*variables: str) -> list[Path]:
    return [Path(value) for name in variables if (value := os.environ.get(name))]
