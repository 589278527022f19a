"""Importing, compiling and threads on the CPU, each in a process of its own if need be."""

import threading

import numpy as np
import pytest

import manymat
from support.processes import INVERT, python


def test_import_is_light(tmp_path):
    done = python(
        "import manymat, sys; print(*sys.modules)", MANYMAT_CACHE_DIR=str(tmp_path / "new")
    )
    loaded = set(done.stdout.split())
    assert "manymat.lapack" in loaded
    assert not loaded & {"cupy", "jinja2", "yaml", "pydantic", "filelock", "manymat._backends.cxx"}
    assert not loaded & {"torch", "jax", "dask"}
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"PATH": ""}, "needs a C++17 compiler to run on the CPU. Install one (`apt install g++`"),
        ({"CXX": "no-such-compiler"}, "CXX is 'no-such-compiler', but there is no such"),
        ({"CXX": "'c++"}, 'CXX is "\'c++", but there is no such'),
        ({"CXX": "false"}, "could not compile"),
    ],
)
def test_missing_compiler(variables, message):
    without_zig = "import sys; sys.modules['ziglang'] = None; "
    assert (
        message
        in python(without_zig + INVERT, **variables).stderr.split("manymat.BackendError: ")[1]
    )


@pytest.mark.parametrize("n", [2, 70])
def test_threads_change_nothing(monkeypatch, n):
    a = np.random.default_rng(n).standard_normal((1_000_003 // n**2, n, n))
    monkeypatch.setenv("MANYMAT_NUM_THREADS", "1")
    alone = manymat.inv(a)
    monkeypatch.setenv("MANYMAT_NUM_THREADS", "5")
    np.testing.assert_array_equal(manymat.inv(a), alone)
    assert sum(thread.name.startswith("manymat") for thread in threading.enumerate()) > 1


@pytest.mark.parametrize("count", ["0", "many"])
def test_wrong_thread_count(monkeypatch, count):
    monkeypatch.setenv("MANYMAT_NUM_THREADS", count)
    with pytest.raises(ValueError, match="MANYMAT_NUM_THREADS must be a positive integer"):
        manymat.inv(np.ones((100_000, 2, 2)))


def test_threads_after_a_fork():
    code = """if True:
        import os, numpy, manymat
        a = numpy.tile(numpy.eye(2), (100_000, 1, 1))
        manymat.inv(a)
        if os.fork() == 0:
            os._exit(7 if (manymat.inv(a) == a).all() else 1)
        print(os.waitstatus_to_exitcode(os.wait()[1]))"""
    assert python(code, MANYMAT_NUM_THREADS="2").stdout == "7\n"


def test_large_batch_at_exit():
    code = """if True:
        import atexit, numpy, manymat
        a = numpy.tile(numpy.eye(2), (100_000, 1, 1))
        atexit.register(lambda: print(manymat.det(a).sum()))"""
    assert python(code, MANYMAT_NUM_THREADS="2").stdout == "100000.0\n"
