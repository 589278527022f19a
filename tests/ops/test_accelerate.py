"""Programs as they stand. `make test-numpy` runs NumPy's own tests this way too."""

import subprocess
import sys
import threading

import numpy as np
import pytest
from numpy.linalg import eigh  # bound before the takeover, as a package's default argument is

import manymat
from manymat._accelerate import choice
from support.fusing import assert_close, random_arrays

(A,) = random_arrays("float64", (3, 3), batch=(20_000,))


@pytest.fixture(autouse=True)
def afresh():
    choice.KINDS.clear()


def fates(report):
    return {(name, fate) for name, _, fate in report.calls}


def wait_for_kernels():
    for thread in threading.enumerate():
        if thread.name == "manymat":
            thread.join()


def test_batches_come_to_us_and_the_rest_stay():
    single, large = A.astype("f4"), np.tile(np.eye(100), (20, 1, 1))
    expected = eigh(single)[0], np.linalg.inv(A[0])
    with manymat.accelerate():
        eigh(single)
        wait_for_kernels()
        with manymat.accelerate() as report:
            found = eigh(single)[0], np.linalg.inv(A[0])
            np.linalg.det(large)
    np.linalg.inv(A[0])
    assert fates(report) == {
        ("eigh_lo", "manymat"),
        ("inv", "NumPy: too little work"),
        ("det", "NumPy: too large"),
    }
    assert sum(report.calls.values()) == 3
    assert found[0].dtype == "f4"
    assert_close(found, expected, "f4", 1)  # as NumPy does, it has computed in double


def test_what_we_mark_is_numpys_to_judge():
    nearly, exactly = [[1, 2], [3, 6 + 2e-15]], np.zeros((2, 2))
    expected = np.linalg.inv(nearly)
    with manymat.accelerate(always=True) as report:
        assert (np.linalg.inv(nearly) == expected).all()
        with pytest.raises(np.linalg.LinAlgError, match=r"^Singular matrix$"):
            np.linalg.inv(exactly)
        with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
            np.linalg.svd(exactly * np.nan)
    assert {fate for _, fate in fates(report)} == {"NumPy: a matrix failed, or is not finite"}


def test_without_a_compiler_numpy_goes_on(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    (a,) = random_arrays("float64", (29, 29), batch=(5000,))
    with manymat.accelerate() as report:
        np.linalg.slogdet(a)
        wait_for_kernels()
        assert np.isfinite(np.linalg.slogdet(a)[1]).all()
    assert "no-such-compiler" in str(report)


SCRIPT = """import atexit, sys, numpy, beside
atexit.register(lambda: print(hasattr(sys.modules["__main__"], "beside")))
print(__name__, sys.argv[1:], numpy.linalg.inv([[2, 1], [1, 1]]).tolist())
raise ValueError("its own")"""


def test_run(tmp_path):
    (tmp_path / "beside.py").touch()
    (script := tmp_path / "script.py").write_text(SCRIPT)
    command = [
        sys.executable,
        *"-m manymat run --report --always".split(),
        script,
        "--",
        "--report",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "__main__ ['--', '--report'] [[1.0, -1.0], [-1.0, 2.0]]\nTrue\n"
    assert done.returncode == 1
    assert done.stderr.startswith(f'Traceback (most recent call last):\n  File "{script}", line 4')
    assert done.stderr.split()[-6:] == "inv 2 x 2 float64 manymat".split()


def test_cupy_that_is_imported_later(tmp_path):
    """A stand-in for CuPy has NumPy's arrays, and functions that say who answered."""
    (tmp_path / "cupy.py").write_text(STAND_IN)
    (script := tmp_path / "script.py").write_text(ON_THE_STAND_IN)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "0.5", *["CuPy"] * 5], done.stderr


STAND_IN = """from types import SimpleNamespace as Names
import numpy
class ndarray(numpy.ndarray):
    data = Names(device_id=0)
stream = Names(is_capturing=lambda: False)
cuda, ascontiguousarray = Names(get_current_stream=lambda: stream), numpy.ascontiguousarray
linalg = Names(inv=lambda *_: "CuPy", solve=lambda *_: "CuPy")"""
ON_THE_STAND_IN = """import sys, numpy, manymat
with manymat.accelerate(always=True):
    print("cupy" in sys.modules)
    import cupy
    a = numpy.full((20, 1, 1), 2.0).view(cupy.ndarray)
    print(cupy.linalg.inv(a)[0, 0, 0], cupy.linalg.inv(a * 0), cupy.linalg.inv([[1]]))
    print(cupy.linalg.solve(a, a[:1]))
    cupy.stream.is_capturing = lambda: True
    print(cupy.linalg.inv(a))
cupy.stream.is_capturing = lambda: False
print(cupy.linalg.inv(a))"""


@pytest.mark.devices("gpu")
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_cupy_keeps_its_meaning(device, dtype):
    linalg, (a,) = device.xp.linalg, random_arrays(dtype, (4, 4), batch=(40,))
    a = device.put(a @ a.conj().mT + np.eye(4, dtype=dtype))
    calls = dict.fromkeys("inv det slogdet cholesky eigh eigvalsh svd pinv qr".split(), (a,))
    calls["solve"] = a, a[0, 0]

    def results():
        found = [getattr(linalg, name)(*inputs) for name, inputs in calls.items()]
        return [abs(x).get() for each in found for x in (each if type(each) is tuple else [each])]

    expected = results()
    with manymat.accelerate(always=True) as report:
        found = results()
    assert fates(report) == {(name, "manymat") for name in calls}
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert_close(ours, theirs, dtype)
