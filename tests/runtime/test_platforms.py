"""Cards, drivers and installations other than this machine's, by stand-ins for them."""

import os
import shutil
import subprocess
import sys

import pytest

import manymat
from manymat._backends import gpu
from manymat._cli import main
from manymat._commands import platform_faults
from support import toolchains
from support.fake_cupy import fake_cupy
from support.toolchains import ROOT, without_card

ROCM6 = (toolchains.FOLDER / "rocm6").resolve()


def write_program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.parametrize("place", ["ROCM_HOME", "hipcc", "wheel", "loaded"])
@pytest.mark.slow
def test_hiprtc_is_found(tmp_path, place):
    toolchains.runtime_compiler("hiprtc6")
    settings, loaded = {"ROCM_PATH": "", "ROCM_HOME": ""}, []
    root = tmp_path / "_rocm_sdk_core"
    root.mkdir()
    if place == "loaded":  # it comes before the release that the settings name
        (root / "lib").mkdir()
        shutil.copy(ROCM6 / "lib/libhiprtc.so.6", root / "lib")
        settings |= {"ROCM_PATH": str(root), "LD_LIBRARY_PATH": str(ROCM6 / "lib")}
        loaded = [ROCM6 / "lib/libamdhip64.so.6"]
    else:
        (root / "lib").symlink_to(ROCM6 / "lib")
    if place == "ROCM_HOME":
        settings["ROCM_HOME"] = str(root)
    elif place == "hipcc":
        write_program(root / "bin/hipcc", "")
        (tmp_path / "hipcc").symlink_to(root / "bin/hipcc")
        settings["PATH"] = str(tmp_path)
    elif place == "wheel":
        settings["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
    found = without_card("hiprtc_file", "hiprtc6", "gfx942", *loaded, **settings)
    assert found == [str((ROCM6 / "lib/libhiprtc.so.6").resolve())]


@pytest.mark.parametrize(
    ("compiler", "target", "extra"),
    [
        ("hiprtc6", "gfx950:sramecc+:xnack-", "rocm7"),
        ("hiprtc5", "gfx942", "rocm7"),
        ("nvrtc", "sm_70", "cuda12"),
        ("nvrtc", "sm_990", "cuda13"),
    ],
)
@pytest.mark.slow
def test_unknown_card_is_refused(compiler, target, extra):
    (error,) = without_card("refusal", compiler, target)
    assert f"does not know the target {target}. " in error
    assert f"`{extra}` extra" in error


@pytest.mark.slow
def test_doctor_fails_on_an_unknown_card():
    *report, status = without_card("doctor", "nvrtc", "sm_70")
    assert "`cuda12` extra" in report[-1]
    assert status == "1"


@pytest.mark.parametrize(
    ("compiler", "target", "routine", "blocks"),
    [
        ("nvrtc", "sm_90", "potrf", 4),
        ("nvrtc", "sm_75", "potrf", 2),
        ("hiprtc6", "gfx942:sramecc+:xnack-", "potrf", 2),
        ("hiprtc6", "gfx942:sramecc+:xnack-", "getf2", 4),
    ],
)
@pytest.mark.slow
def test_crew_has_the_blocks_that_fit(compiler, target, routine, blocks):
    assert without_card("crew_size", compiler, target, routine) == [str(blocks)]


def test_stream_stays_in_its_runtime():
    rocm, cuda = fake_cupy("gfx942", 70051831, None), fake_cupy("sm_90", 13000, None)
    gpu.require_one_runtime(rocm, "7.2.26015-fc0010cf6a")
    gpu.require_one_runtime(cuda, None)
    for cupy, torch_hip, message in (
        (rocm, "6.3.42131-fa1d09cbd", "PyTorch is built for ROCm 6 and CuPy for ROCm 7"),
        (rocm, None, "for CUDA and CuPy for ROCm 7"),
        (cuda, "7.2.0", "for ROCm 7 and CuPy for CUDA"),
    ):
        with pytest.raises(manymat.BackendError, match=message):
            gpu.require_one_runtime(cupy, torch_hip)


def test_doctor_looks_for_hipcc_and_at_pytorch(tmp_path, monkeypatch):
    def notes(torch_hip):
        code = f"import types; version = types.SimpleNamespace(hip={torch_hip!r})"
        (tmp_path / "torch.py").write_text(code)
        return "\n".join(platform_faults.with_cupy(fake_cupy("gfx942", 70051831, None)))

    monkeypatch.syspath_prepend(tmp_path)
    for name in ("PATH", "PYTHONPATH"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    assert "hipcc is not on PATH" in notes(None)
    write_program(tmp_path / "hipcc", "")
    assert notes(None) == ""
    assert "Install a PyTorch for ROCm 7" in notes("6.4.1")
    assert "import torch first" in notes("7.1.0")


@pytest.mark.parametrize(("version", "notes"), [("2.8.0+cu128", 1), ("2.11.0", 0)])
def test_doctor_finds_an_old_pytorch(tmp_path, monkeypatch, version, notes):
    (folder := tmp_path / f"torch-{version}.dist-info").mkdir()
    (folder / "METADATA").write_text(f"Name: torch\nVersion: {version}\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert len(list(platform_faults.of_torch())) == notes


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Call it with nvidia-smi's banner and compute capability, and ROCm's version."""

    def set_up(banner, card, rocm):
        write_program(tmp_path / "nvidia-smi", f'[ $# = 0 ] && echo "{banner}" || echo "{card}"')
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        monkeypatch.setenv("ROCM_PATH", str(tmp_path))
        if rocm:
            (tmp_path / ".info").mkdir()
            (tmp_path / ".info/version").write_text(f"{rocm}\n")

    return set_up


@pytest.mark.parametrize(
    ("banner", "card", "rocm", "extras", "advice"),
    [
        ("", "", "", "test", ""),
        ("Driver Version: 570.86.15   CUDA Version: 12.8", "9.0", "", "test,cuda12", ""),
        ("KMD Version: 610.43.02   CUDA UMD Version: 13.3", "12.0", "", "test,cuda13", ""),
        ("Driver Version: 580.65.06   CUDA Version: 13.0", "7.0", "", "test,cuda12", ""),
        ("Driver Version: 470.82.01   CUDA Version: 11.4", "", "", "test", "update it"),
        ("", "", "5.0.2-72", "test,rocm5", ""),
        ("", "", "5.7.1-98", "test", "`rocm5` is for 5.0 only"),
        ("", "", "6.4.1-83", "test", "CUPY_INSTALL_USE_HIP=1"),
        ("", "", "7.2.0", "test,rocm7", ""),
    ],
)
def test_make_chooses_cupy_or_says_why_not(machine, banner, card, rocm, extras, advice):
    machine(banner, card, rocm)
    command = ["make", "-nB", ".venv/has-test", f"PYTHON={sys.executable}"]
    settings = {k: v for k, v in os.environ.items() if k not in ("GPU", "MAKEFLAGS")}
    done = subprocess.run(command, cwd=ROOT, env=settings, capture_output=True, text=True)
    assert f"-e '.[{extras}]'" in done.stdout
    assert advice in done.stderr if advice else "CuPy" not in done.stderr


@pytest.mark.slow
def test_doctor_names_the_route_to_cupy(machine, monkeypatch, capsys):
    machine("CUDA UMD Version: 13.3", "9.0", "")
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert main(["doctor"]) == 0
    assert "Note: The NVIDIA driver is for CUDA 13. Its CuPy" in capsys.readouterr().out
