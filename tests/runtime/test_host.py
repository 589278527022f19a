"""Importing, compiling and threads on the CPU, each in a process of its own if need be."""

import os
import threading
import time

import numpy as np
import pytest

import manymat
from manymat._backends.threads import for_each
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


@pytest.mark.parametrize(
    ("ours", "openmps", "threads"),
    [("", "1", 0), ("", " 3,2 ", 3), ("3", "1", 3), ("", "many", None), ("", "0", None)],
)
def test_openmps_thread_count(ours, openmps, threads):
    code = """if True:
        import threading, numpy, manymat
        manymat.inv(numpy.tile(numpy.eye(2), (500_000, 1, 1)))
        print(threading.active_count() - 1)"""
    if threads is None:  # as if it were not set
        threads = int(python(code, MANYMAT_NUM_THREADS="", OMP_NUM_THREADS="").stdout)
        assert threads or len(os.sched_getaffinity(0)) == 1
    found = int(python(code, MANYMAT_NUM_THREADS=ours, OMP_NUM_THREADS=openmps).stdout)
    assert found == threads


@pytest.mark.parametrize("presses", [1, 5])
def test_nothing_is_written_after_ctrl_c(presses):
    code = f"""if True:
        import signal, threading, time, numpy, manymat
        singular = numpy.tril(numpy.random.default_rng(0).random((32, 32)), -1)  # and so slow
        a = numpy.broadcast_to(singular, (20_000, 32, 32))
        out = numpy.zeros(a.shape)
        manymat.pinv(a[:1])
        def interrupt(_, frame):  # as Python's own handler, but only inside the call
            if frame.f_globals is not globals():
                raise KeyboardInterrupt
        def press():
            while not out[0].any():
                time.sleep(0.001)
            for _ in range({presses}):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                time.sleep(0.002)
        signal.signal(signal.SIGINT, interrupt)
        threading.Thread(target=press).start()
        try:
            manymat.pinv(a, out=out)
        except KeyboardInterrupt:
            written = out[:, 0, 1].copy()
            time.sleep(0.5)
            print((written == out[:, 0, 1]).all(), 0 < (written != 0).sum() < 15_000)"""
    assert python(code, MANYMAT_NUM_THREADS="2").stdout == "True True\n"


def test_no_share_runs_on_after_an_error(monkeypatch):
    monkeypatch.setenv("MANYMAT_NUM_THREADS", "2")
    started, ended, both_run = [], [], threading.Barrier(2, timeout=20)

    def run(share):
        started.append(share)
        both_run.wait()
        if share == 0:
            raise MemoryError
        time.sleep(0.3)
        ended.append(share)

    with pytest.raises(MemoryError):
        for_each(run, range(100), 2)
    assert (sorted(started), ended) == ([0, 1], [1])


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    ("macros", "is_old"),
    [
        ("__GNUC__ 7", True),
        ("__GNUC__ 9", False),
        ("__GNUC__ 4\n#define __clang_major__ 15", False),
    ],
)
def test_only_an_old_compiler_is_blamed(tmp_path, macros, is_old):
    failing = script(tmp_path / "cc", f"echo '#define {macros}'; echo 'a:1: error: b' >&2; false")
    message = python(INVERT, CXX=failing).stderr.split("manymat.BackendError: ")[1]
    assert "a:1: error: b" in message
    assert ("needs GCC 9" in message) == is_old


def test_simulated_windows():
    done = python("import sys; sys.platform = 'win32'; import manymat")
    assert "ImportError: manymat does not run on Windows itself; it needs WSL" in done.stderr


@pytest.mark.parametrize(
    ("answer", "chosen"), [("exit 2", "zig"), ("echo /removed", "zig"), ("echo /", "c++")]
)
def test_simulated_macos(tmp_path, answer, chosen):
    """Only if xcode-select names a folder with tools is `c++` a compiler."""
    for name in ("c++", "g++", "clang++"):
        script(tmp_path / name, "exit 1")
    script(tmp_path / "xcode-select", answer)
    (tmp_path / "ziglang.py").touch()
    code = "import sys; from manymat._backends.cxx import compiler; sys.platform = 'darwin'; "
    done = python(code + "print(compiler()[0])", PATH=str(tmp_path), PYTHONPATH=str(tmp_path))
    assert done.stdout == f"{tmp_path / chosen}\n"
