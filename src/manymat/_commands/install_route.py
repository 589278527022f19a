"""Which CuPy suits this machine's GPU.

The Makefile runs this file before anything is installed, so it imports only the standard library.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

_OLDEST_CARD_OF_CUDA_13 = 7.5  # its compute capability


class Route(NamedTuple):
    extra: str  # empty if none serves
    advice: str


def route() -> Route | None:
    """None if there is no NVIDIA driver and no ROCm."""
    return _cuda_route() or _rocm_route()


def _cuda_route() -> Route | None:
    # From driver 610 on, the banner has "UMD".
    if not (banner := re.search(r"CUDA (?:UMD )?Version: *(\d+)", _nvidia_smi())):
        return None
    found, major = f"The NVIDIA driver is for CUDA {banner[1]}", int(banner[1])
    if major < 12:
        return Route("", f"{found}: update it to one for CUDA 12 or later.")
    cards = re.findall(r"\d+\.\d", _nvidia_smi("--query-gpu=compute_cap", "--format=csv,noheader"))
    if any(float(card) < _OLDEST_CARD_OF_CUDA_13 for card in cards):
        return _with_extra("A card here is too old for CUDA 13", "cuda12")
    return _with_extra(found, f"cuda{min(major, 13)}")


def _rocm_route() -> Route | None:
    root = os.environ.get("ROCM_PATH") or os.environ.get("ROCM_HOME") or "/opt/rocm"
    file = Path(root, ".info", "version")
    if not file.is_file():
        return None
    release = ".".join(file.read_text().split(".")[:2])
    found, major = f"{root} has ROCm {release}", release.partition(".")[0]
    if release == "5.0" or major == "7":
        return _with_extra(found, f"rocm{major}")
    if major == "6":
        build = f"CUPY_INSTALL_USE_HIP=1 ROCM_HOME={root} pip install 'cupy==13.6.*'"
        return Route("", f"{found}, which no extra serves. Build CuPy for it: `{build}`.")
    return Route(
        "", f"{found}, which no extra serves (`rocm5` is for 5.0 only). Install ROCm 6 or 7."
    )


def _with_extra(found: str, extra: str) -> Route:
    return Route(extra, f"{found}. Its CuPy comes with `pip install '.[{extra}]'`.")


def _nvidia_smi(*options: str) -> str:
    if not (program := shutil.which("nvidia-smi")):
        return ""
    return subprocess.run([program, *options], capture_output=True, text=True).stdout


if __name__ == "__main__" and (chosen := route()):
    if chosen.extra:
        print(chosen.extra)
    else:
        print(f"CuPy is left out of .venv. {chosen.advice}", file=sys.stderr)
