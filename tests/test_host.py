"""Importing, compiling, caching and threads on the CPU, each in a process of its own if need be."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import manymat
from manymat._backends import cache, cxx

INVERT = "import manymat; print(manymat.inv([[2., 1], [1, 1]]).tolist())"
INVERSE = "[[1.0, -1.0], [-1.0, 2.0]]\n"


def python(code, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "CXX"} | variables
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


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
        ({"CXX": "false"}, "could not compile"),
    ],
)
def test_missing_compiler(variables, message):
    without_zig = "import sys; sys.modules['ziglang'] = None; "
    assert (
        message
        in python(without_zig + INVERT, **variables).stderr.split("manymat.BackendError: ")[1]
    )


def test_processes_share_one_compilation(tmp_path):
    spy, calls = tmp_path / "counting c++", tmp_path / "calls"
    spy.write_text(f'#!/bin/sh\necho >> "{calls}"\nexec {" ".join(cxx.compiler())} "$@"\n')
    spy.chmod(0o755)
    variables = {"CXX": str(spy), "MANYMAT_CACHE_DIR": str(tmp_path / "a cache")}
    runs = ThreadPoolExecutor(6).map(lambda _: python(INVERT, **variables), range(6))
    assert [run.stdout for run in runs] == [INVERSE] * 6
    assert calls.read_text() == "\n"

    (library,) = (tmp_path / "a cache").glob("*.so")
    library.write_bytes(library.read_bytes()[:1000])
    assert python(INVERT, **variables).stdout == INVERSE
    assert calls.read_text() == "\n\n"


def test_cache_key_and_failed_build(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYMAT_CACHE_DIR", str(tmp_path / "cache"))
    with pytest.raises(ZeroDivisionError):
        cache.fetch("k", ".bin", ["one"], lambda: 1 / 0)
    for source, built, found in (("one", b"1", b"1"), ("two", b"2", b"2"), ("one", b"3", b"1")):
        assert cache.fetch("k", ".bin", [source], built.strip).read_bytes()[:1] == found
    assert (tmp_path / "cache").stat().st_mode & 0o777 == 0o700


def test_unwritable_cache(tmp_path):
    (tmp_path / "file").touch()
    done = python(INVERT, MANYMAT_CACHE_DIR=str(tmp_path / "file" / "cache"))
    assert done.stdout == INVERSE
    assert "set MANYMAT_CACHE_DIR" in done.stderr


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
