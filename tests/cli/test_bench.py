import csv
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from manymat._bench import report
from manymat._bench.case import Case
from manymat._bench.devices import Cpu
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
    monkeypatch.setitem(CALLS, "inv", lambda a, check: a)
    assert main([*QUICK, "--operations", "inv", "-o", str(tmp_path / "run")]) == 1
    assert "WRONG" in capsys.readouterr().out


def test_each_target_gets_its_verdict():
    def verdicts(dtype, n, ours, of_next=None, **others):
        result = report.Result("inv", dtype, n, 100, 1.0, {"manymat": ours, **others})
        return [text.split("]")[1] for text in report._verdicts("gpu", result, ours, of_next)]

    assert verdicts("float32", 16, 1.2) == ["aim of 1.2 x floor: met"]
    assert verdicts("float32", 16, 1.8) == ["1.7 x floor: MISSED"]
    assert verdicts("complex64", 16, 1.8, torch=1.7, batch_last=2.7) == [
        "1 x torch: MISSED",
        "2.55 x floor: met",
        "batch_last 1.50: MISSED",
    ]
    assert verdicts("float32", 17, 1.2, of_next=1.0) == ["1.1 x the grid's next: MISSED"]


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
    assert Case(Cpu(), name, "float64", 4, 0).least_bytes == 8 * entries + 4 * integers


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
