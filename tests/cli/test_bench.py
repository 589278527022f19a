import csv
import functools
import sys
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest

from benchmarks import targets
from manymat._bench import latency
from manymat._bench.case import Case
from manymat._bench.devices import Cpu
from manymat._bench.shapes import Shape
from manymat._cli import main
from manymat._ops import residuals
from support.calls import CALLS

QUICK = ["bench", "--device", "cpu", "--mib", "1", "-n", "2", "--dtypes", "float64"]


def test_table_csv_and_plot(tmp_path, capsys):
    operations = ["--operations", "inv", "lu_factor", "--layouts"]
    assert main([*QUICK, *operations, "-o", str(tmp_path / "run")]) == 0
    inv, lu = csv.DictReader((tmp_path / "run.csv").read_text().splitlines())
    assert (inv["operation"], inv["n"], lu["numpy_ns"]) == ("inv", "2", "")
    names = ("floor", "manymat", "column_major", "batch_last", "numpy")
    assert min(float(inv[f"{name}_ns"]) for name in names) > 0
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    shown = capsys.readouterr()
    assert "first float64 inv, n = 2, cold" in shown.out
    assert "2/2 lu_factor" in shown.err


def test_wrong_result_gets_no_time(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(CALLS, "inv", functools.partial(lambda a, check: a))
    assert main([*QUICK, "--operations", "inv", "-o", str(tmp_path / "run")]) == 1
    assert "WRONG" in capsys.readouterr().out


@pytest.mark.slow
def test_shapes_suit_each_operation(tmp_path):
    sizes = ["-n", "3", "5x2", "--nrhs", "1", "n", "--operations", "det", "solve", "gelsy"]
    with patch.object(latency, "first_calls", lambda *_: []):
        assert main([*QUICK, *sizes, "-o", str(tmp_path / "run")]) == 0
    rows = csv.DictReader((tmp_path / "run.csv").read_text().splitlines())
    assert [" ".join(row[key] for key in ("operation", "m", "n", "nrhs")) for row in rows] == [
        "det 3 3 1",
        "solve 3 3 1",
        "solve 3 3 3",
        "gelsy 3 3 1",
        "gelsy 3 3 3",
        "gelsy 5 2 1",
    ]


def test_each_target_gets_its_verdict(tmp_path, capsys):
    (tmp_path / "run.csv").write_text(
        "device,operation,dtype,m,n,nrhs,floor_ns,manymat_ns,batch_last_ns,torch_ns\n"
        "GPU,inv,float32,15,15,1,1,1.4,,\n"
        "GPU,inv,float32,16,16,1,1,1.2,,\n"
        "GPU,inv,complex64,16,16,1,1,1.8,2.7,1.7\n"
        "GPU,solve,float64,8,8,8,1,1.6,,\n"
        "GPU,gelsy,float32,64,7,1,1,2.9,,\n"
    )
    assert targets.main([str(tmp_path / "run.csv")]) == 1
    assert capsys.readouterr().out.splitlines() == [
        "MISSED inv float32 15: 1.17 x the grid's next",
        "met    inv float32 16: 1.20 floors; at most 1.7, and the aim is 1.2",
        "MISSED inv complex64 16: 1 x torch",
        "met    inv complex64 16: 1.80 floors; at most 2.55, and the aim is 1.2",
        "MISSED inv complex64 16: batch_last 1.50",
        "MISSED solve float64 8, 8 columns: 1.60 floors; at most 1.5, and the aim is 1.1",
        "met    gelsy float32 64x7: 2.90 floors; at most 3, and the aim is 1.5",
    ]


def cupy_without_devices():
    return SimpleNamespace(cuda=SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=lambda: 0)))


@pytest.mark.parametrize(
    ("cupy", "advice"),
    [(None, "cuda12, cuda13, rocm7, or rocm5"), (cupy_without_devices(), "NVIDIA or AMD driver")],
)
def test_missing_cupy_or_device(monkeypatch, capsys, cupy, advice):
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    assert main(["bench", "--device", "gpu"]) == 2
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "entries", "integers"),
    [("lu_factor", 32, 4), ("solve_triangular", 18, 0), ("cholesky", 32, 0), ("svd", 52, 0)],
)
def test_least_traffic(name, entries, integers):
    assert Case(Cpu(), name, "float64", Shape(4, 4), 0).least_bytes == 8 * entries + 4 * integers


def test_residuals_notice_a_small_error():
    a, lu, piv = np.array([[1.0, 1], [2, 1]]), np.array([[2, 1], [0.5, 0.5]]), np.array([1, 1])
    inverse = np.array([[-1.0, 1], [2, -1]])
    for error, is_stable in ((1, True), (1 + 500 * np.finfo(float).eps, False)):
        found = [
            residuals.lu_residual(a, lu * error, piv),
            residuals.inverse_residual(a, inverse * error),
            residuals.solve_residual(a, np.eye(2), inverse * error),
        ]
        assert [bool(residual < residuals.THRESHOLD) for residual in found] == [is_stable] * 3
