"""MANYMAT_LAYER and MANYMAT_CHECK_NUMERICS in Python."""

import numpy as np
import pytest

import manymat
from manymat import lapack

pytestmark = pytest.mark.devices("cpu", "gpu")


def test_trace(device, monkeypatch, capsys):
    monkeypatch.setenv("MANYMAT_LAYER", "1")
    a, x = device.put([np.eye(2)] * 3), device.put(np.ones((3, 2)))
    for _ in range(2):
        lapack.trsv(manymat.PointerBatch(a), x, trans="t", alpha=2)
    first, second = capsys.readouterr().err.splitlines()
    assert first == second
    assert first.startswith(
        "manymat: trsv uplo=L trans=T diag=N n=2 alpha=2 a=float64[3, 2, 2][pointers] "
        "x=float64[3, 2][strides (16, 8)] batch_count=3 kernel=TrsvSmall<double, 2, "
    )
    assert device.get(x).tolist() == [[4, 4]] * 3


def test_every_scan_is_reported(device, monkeypatch, capsys):
    monkeypatch.setenv("MANYMAT_CHECK_NUMERICS", "1")
    manymat.inv(device.put(np.zeros((2, 2))), check=False)
    assert capsys.readouterr().err.splitlines() == [
        "manymat: inv: input a is finite",
        "manymat: inv: output out holds NaN or Inf",
    ]


def test_warning_points_at_the_caller(device, monkeypatch):
    monkeypatch.setenv("MANYMAT_CHECK_NUMERICS", "2")
    with pytest.warns(RuntimeWarning, match="inv: output out holds NaN or Inf") as caught:
        manymat.inv(device.put(np.zeros((2, 2))), check=False)
    assert [warning.filename for warning in caught] == [__file__]


def test_failed_scan_of_an_input_writes_nothing(device, monkeypatch):
    monkeypatch.setenv("MANYMAT_CHECK_NUMERICS", "4")
    before = np.array([[[1, 2], [3, 4]], [[1, 2], [3, complex(4, np.inf)]]])
    a = device.put(before)
    for given in (a, manymat.PointerBatch(a)):
        with pytest.raises(FloatingPointError, match="getrf: input a holds NaN or Inf"):
            lapack.getrf(given)
    np.testing.assert_array_equal(device.get(a), before)


def test_only_what_is_used_is_scanned(device, monkeypatch):
    monkeypatch.setenv("MANYMAT_CHECK_NUMERICS", "4")
    put, nan = device.put, np.nan
    a, b = put([[4, nan], [2, 2]]), put([2.0, 1])
    assert device.get(manymat.cholesky(a)).tolist() == [[2, 0], [1, 1]]
    assert device.get(manymat.solve_triangular(a, b, lower=True)).tolist() == [0.5, 0]
    manymat.solve_triangular(put([[nan, 1], [nan, nan]]), b, unit_diagonal=True)
    with pytest.raises(FloatingPointError, match="input a"):
        manymat.solve_triangular(a, b)

    x = put([[nan], [1]])
    lapack.axpy(x, put([[1.0], [1]]), alpha=put([0.0, 1]))
    with pytest.raises(FloatingPointError, match="input x"):
        lapack.axpy(x, put([[1.0], [1]]), alpha=put([1.0, 0]))
    with pytest.raises(FloatingPointError, match="input alpha"):
        lapack.axpy(b, b.copy(), alpha=nan)


@pytest.mark.parametrize("variable", ["MANYMAT_LAYER", "MANYMAT_CHECK_NUMERICS"])
def test_bad_variable(device, monkeypatch, variable):
    monkeypatch.setenv(variable, "yes")
    with pytest.raises(ValueError, match=f"{variable} must be a number from 0 to 7, not 'yes'"):
        manymat.inv(device.put(np.eye(2)))
