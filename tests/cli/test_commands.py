import os
import re
import signal
import subprocess
import sys

import numpy as np
import pytest

import manymat
from manymat._backends import cache, cxx
from manymat._cli import main
from support import toolchains


def test_doctor(capsys):
    assert main(["doctor"]) == 0
    report = capsys.readouterr().out
    assert f"numpy {np.__version__}" in report
    assert re.search(r"\nCPU: .*\n(  .*: ok\n){7}GPU", report)


def test_doctor_finds_faults(monkeypatch, capsys):
    monkeypatch.setattr(manymat, "det", lambda a: abs(a[:, 0, 0]) ** 3)
    assert main(["doctor"]) == 1
    assert "det of order 3 in float64: FAILED: off by" in capsys.readouterr().out


def test_show_on_the_cpu(capsys):
    assert main(["show", "solve", "-n", "3", "--size", "nrhs=2", "--target", "cpu"]) == 0
    shown = capsys.readouterr().out
    assert "{n: 1..64, kernel: small, simd: true}" in shown
    assert "SolveSmall<double, 3, DYNAMIC, " in shown
    assert "manymat/gesv.hpp" in shown
    assert main(["show", "qr", "-n", "3", "--target", "cpu", "--source"]) == 0
    assert "MANYMAT_ENTRY(manymat_dqr_reduced_" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("compiler", "target"),
    [pytest.param("nvrtc", "sm_90", marks=pytest.mark.slow), ("hiprtc5", "gfx90a")],
)
def test_show_for_an_absent_gpu(compiler, target):
    toolchains.runtime_compiler(compiler)
    command = [sys.executable, "-m", "manymat", "show", "inv", "-n", "4", "--target", target]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    facts = {name: int(n) for name, n in re.findall(r"\n([a-z ]+): +(\d+)", shown)}
    # 128 threads each hold a matrix of 128 bytes, in registers and in shared memory.
    assert 32 < facts["registers"] < 256
    assert facts["spills"] == 0
    assert 128 * 128 <= facts["shared memory"] < 2 * 128 * 128

    other = subprocess.run([*command, "--layout", "batch_last"], capture_output=True, text=True)
    assert "Layout::batch_last" in other.stdout

    unknown = subprocess.run([*command[:-1], f"{target}9"], capture_output=True, text=True)
    assert unknown.returncode == 2
    assert f"{target}9" in unknown.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show invv -n 3", "no routine 'invv'; try inv"),
        ("show nowhere.inv -n 3", "cannot import nowhere"),
        ("show sys.inv -n 3", "sys is not a package that"),
        ("show manymat.lapack.getr -n 3", "try getrs"),
        ("generate nowhere -o nothing", "no file or folder nowhere"),
        ("show inv -n 3 --size m=2", "no dim 'm'"),
        ("show inv -n 3 --target h100", "is not cpu, sm_"),
        ("cache fill eigh -n 2000", "eigh needs n <= 1024"),
    ],
)
def test_wrong_argument(capsys, arguments, message):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_package_that_fails_to_import(tmp_path, monkeypatch, capsys):
    (tmp_path / "half_written.py").write_text("x = (")
    monkeypatch.syspath_prepend(tmp_path)
    assert main(["show", "half_written.x", "-n", "3"]) == 2
    assert "cannot import half_written" in capsys.readouterr().err


def test_wrong_setting(monkeypatch, capsys):
    monkeypatch.setenv("MANYMAT_NUM_THREADS", "many")
    assert main(["cache", "fill", "inv", "-n", "2", "--target", "cpu"]) == 2
    assert "MANYMAT_NUM_THREADS must be" in capsys.readouterr().err
    monkeypatch.setenv("CXX", '"c++')
    main(["doctor"])
    assert "CPU: not available" in capsys.readouterr().out


def test_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        command = [sys.executable, "-m", "manymat", "cache"]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, "")


def test_fill_fails_if_nothing_is_kept(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MANYMAT_CACHE_DIR", str(tmp_path / "file"))
    with pytest.warns(RuntimeWarning):
        assert main(["cache", "fill", "iamax", "-n", "2", "--target", "cpu"]) == 2
    assert "could not be kept" in capsys.readouterr().err


@pytest.mark.devices("cpu", "gpu")
def test_fill_and_clear(device, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MANYMAT_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cxx, "OPTIMISED", ("-O3", *cxx.OPTIMISED[1:]))  # as another process has
    (tmp_path / "mine.so").touch()
    target = device.backend.architecture
    assert main(["cache", "fill", "inv", "solve", "-n", "2", "--target", target]) == 0
    assert capsys.readouterr().out.startswith(f"{tmp_path}: 4 kernels, ")
    filled = sorted(cache.kernels())
    code = f"import manymat, {device.xp.__name__} as xp; manymat.solve(xp.eye(2), xp.ones(2))"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert sorted(cache.kernels()) == filled

    assert main(["cache", "clear"]) == 0
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["mine.so"]
