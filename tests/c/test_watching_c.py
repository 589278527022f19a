"""MANYMAT_LAYER and MANYMAT_CHECK_NUMERICS in C. test_watching.py has them in Python."""

import ctypes
import re

import numpy as np
import pytest

from support.c_library import Call, Status


@pytest.fixture
def watched(library, monkeypatch):
    """Makes a handle under these variables."""
    handles = []

    def make(**variables):
        for variable, value in variables.items():
            monkeypatch.setenv(f"MANYMAT_{variable}", value)
        handles.append(library.new_handle())
        return handles[-1]

    yield make
    for handle in handles:
        library.destroy_handle(handle)


def test_trace(watched, example, capfd):
    quiet = example("getrs")
    call = example("getrs", handle=watched(LAYER="1"), dims={"n": 33}, trans="T")
    assert [quiet(), call(), call(lda=3)] == [Status.success, Status.success, Status.invalid_size]
    good, bad = capfd.readouterr().err.splitlines()
    start = f"manymat: manymat_dgetrs_strided_batched trans=T n=33 nrhs=2 A={call.values['A']:#x}"
    assert good.startswith(f"{start}[step 34, stride 1125] ")
    assert re.search(r"batch_count=3 kernel=GetrsSmall<double, \d+, DYNAMIC, WithIdentity", good)
    assert bad.endswith("batch_count=3 status=manymat_status_invalid_size (A)")


@pytest.mark.parametrize("variable", ["LAYER", "CHECK_NUMERICS", "NUM_THREADS"])
@pytest.mark.parametrize("value", ["yes", "-1", "1 2", "9" * 30])
def test_bad_variable(library, monkeypatch, capfd, variable, value):
    monkeypatch.setenv(f"MANYMAT_{variable}", value)
    handle = ctypes.c_void_p(1)
    assert library.create_handle(ctypes.byref(handle)) == Status.invalid_value
    assert handle.value is None
    assert f"MANYMAT_{variable} must be a number" in capfd.readouterr().err


@pytest.mark.parametrize("suffix", ["_batched", "_strided_batched"])
@pytest.mark.parametrize("bits", range(8))
def test_bits(library, watched, capfd, bits, suffix):
    a, x = np.tile(np.eye(3), (4, 1, 1)), np.ones((4, 3))
    x[3, 2] = np.inf
    call = Call(library, watched(CHECK_NUMERICS=str(bits)), "trsv", suffix, [a, x], {})
    assert call() == (Status.check_numerics_fail if bits & 4 else Status.success)
    expected = ["input A is finite"] * (bits & 1)
    if bits & 3:
        expected += ["input x holds NaN or Inf", "output x holds NaN or Inf"][
            : 1 if bits & 4 else 2
        ]
    assert capfd.readouterr().err.splitlines() == [
        f"manymat: manymat_dtrsv{suffix}: {line}" for line in expected
    ]


def test_only_what_is_used_is_scanned(library, watched):
    handle = watched(CHECK_NUMERICS="4")

    def status(name, *inputs, on_device=False, **options):
        batches = [np.array([x, x], float) for x in inputs]
        return Call(library, handle, name, "_batched", batches, options, on_device)()

    fails, nan, ones = Status.check_numerics_fail, np.nan, [1, 1]
    assert status("trsv", [[1, nan], [1, 1]], ones, uplo="L") == Status.success
    assert status("trsv", [[1, nan], [1, 1]], ones, uplo="U") == fails
    assert status("trsv", [[nan, 1], [nan, nan]], ones, uplo="U", diag="U") == Status.success
    assert status("trsv", [[0, 1], [1, 1]], ones) == fails  # in the output
    for on_device in (False, True):
        assert status("gemv", np.eye(2), ones, [nan, 1], beta=0, on_device=on_device) == 0
        assert status("gemv", np.eye(2), ones, [nan, 1], beta=2, on_device=on_device) == fails
        assert status("gemv", np.eye(2), [nan, 1], ones, alpha=0, on_device=on_device) == 0
        assert status("gemv", np.eye(2), ones, ones, alpha=nan, on_device=on_device) == fails


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_failed_scan_of_an_input_writes_nothing(library, watched, dtype):
    a = np.ones((50, 7, 6), dtype)
    a.view(a.real.dtype)[-1, -1, -1] = np.nan
    call = Call(library, watched(CHECK_NUMERICS="4"), "getrf", "_strided_batched", [a], {})
    assert call() == Status.check_numerics_fail
    assert call.memory() == call.before
    assert call(batch_count=49) == Status.success
