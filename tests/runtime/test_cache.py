"""The cache of compiled kernels, when things go wrong around it."""

import io
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock
import pytest

import manymat
from manymat._backends import cache, cxx, rtc, source
from manymat._backends.job import Instance
from support.processes import INVERSE, INVERT, finish, python, start


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYMAT_CACHE_DIR", str(tmp_path / "a cache"))
    cache._stand_in.cache_clear()
    return tmp_path / "a cache"


class Spy:
    """A compiler that counts its calls, and does not finish while there is a file `hold`."""

    def __init__(self, folder):
        self.path, self.hold, self._log = (folder / name for name in ("spy c++", "hold", "log"))
        script = f'echo >> "{self._log}"\nwhile [ -e "{self.hold}" ]; do sleep 0.02; done\n'
        self.path.write_text(f'#!/bin/sh\n{script}exec {shlex.join(cxx.compiler())} "$@" -O0\n')
        self.path.chmod(0o755)
        self._log.touch()

    def calls(self):
        return len(self._log.read_text())

    def await_call(self):
        deadline = time.monotonic() + 60
        while not self.calls():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def start(self, code=INVERT):
        return start(code, CXX=str(self.path))


@pytest.fixture
def spy(tmp_path, folder):
    return Spy(tmp_path)


def fetched(content, key="one"):
    """What the cache holds for this key, if it would otherwise be given this content."""
    return cache.fetch("k", ".so", [key], lambda: content).read_bytes()[: len(content)]


def test_key_and_failed_build(folder):
    with pytest.raises(ZeroDivisionError):
        cache.fetch("k", ".so", ["one"], lambda: 1 / 0)
    assert [fetched(b"1"), fetched(b"2", "two"), fetched(b"3")] == [b"1", b"2", b"1"]


def test_16_processes_share_one_compilation(spy, folder):
    processes = [spy.start() for _ in range(16)]
    assert [finish(process).stdout for process in processes] == [INVERSE] * 16
    assert spy.calls() == 1

    (library,) = folder.glob("*.so")
    library.write_bytes(library.read_bytes()[:1000])
    assert finish(spy.start()).stdout == INVERSE
    assert spy.calls() == 2


def test_16_threads_share_one_compilation(spy):
    code = """if True:
        import concurrent.futures, threading, manymat
        line = threading.Barrier(16)
        def invert(_):
            line.wait()
            return f"{manymat.inv([[2., 1], [1, 1]]).tolist()}\\n"
        print(*concurrent.futures.ThreadPoolExecutor(16).map(invert, range(16)), sep="", end="")"""
    assert finish(spy.start(code)).stdout == INVERSE * 16
    assert spy.calls() == 1


def test_process_killed_while_compiling(spy, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # it can't clean up
    spy.hold.touch()
    killed = spy.start()
    spy.await_call()
    waiting = spy.start()
    os.killpg(killed.pid, signal.SIGKILL)
    spy.hold.unlink()
    assert [finish(killed).stdout, finish(waiting).stdout] == ["", INVERSE]


def test_fork_while_a_thread_compiles(spy):
    code = f"""if True:
        import os, threading, time, manymat
        threading.Thread(target=manymat.inv, args=[[[1., 0], [0, 1]]]).start()
        while not os.path.getsize({str(spy.hold.with_name("log"))!r}):
            time.sleep(0.02)
        if child := os.fork():
            os.unlink({str(spy.hold)!r})
            os.waitpid(child, 0)
        else:
            {INVERT}"""
    spy.hold.touch()
    assert finish(spy.start(code)).stdout == INVERSE
    assert spy.calls() == 1


def test_lock_that_is_never_released(folder, monkeypatch):
    path = cache.fetch("k", ".so", ["one"], lambda: b"1")
    path.unlink()
    monkeypatch.setattr(cache, "_MOST_SECONDS_WAITED", 0.05)
    with filelock.FileLock(folder / "locks" / path.name):
        assert fetched(b"2") == b"2"


def replaced_by(make):
    return lambda path, other: (path.unlink(), make(path, other))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path, _: path.write_bytes(path.read_bytes()[:-1]),
        lambda path, _: path.write_bytes(b""),
        lambda path, _: path.write_bytes(b"?" + path.read_bytes()[1:]),
        lambda path, other: shutil.copy(other, path),
        lambda path, _: path.symlink_to(path.rename(path.with_name("moved"))),
        replaced_by(lambda path, _: os.mkfifo(path)),
        lambda path, _: path.chmod(0o606),
    ],
    ids=["truncated", "empty", "changed", "another kernel", "link", "pipe", "anyone's to write"],
)
def test_damaged_or_foreign_file_is_replaced(folder, damage):
    damage(*(cache.fetch("k", ".so", [key], lambda: b"1") for key in ("one", "two")))
    assert [fetched(b"2"), fetched(b"3")] == [b"2", b"2"]


def test_files_are_private(folder):
    before = os.umask(0)
    try:
        path = cache.fetch("k", ".so", ["one"], lambda: b"1")
    finally:
        os.umask(before)
    modes = [each.stat().st_mode & 0o777 for each in (folder, folder / "locks", path)]
    assert modes == [0o700, 0o700, 0o600]


def test_folder_that_others_can_change_is_not_used(folder):
    fetched(b"1")
    folder.chmod(0o1777)
    assert fetched(b"2") == b"1"
    folder.chmod(0o777)
    with pytest.warns(RuntimeWarning, match="another user can write to it"):
        assert fetched(b"2") == b"2"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_files_are_not_used(folder):
    os.chown(cache.fetch("k", ".so", ["one"], lambda: b"1"), 54321, -1)
    assert fetched(b"2") == b"2"
    folder.chmod(0o770)
    for content, owners in ((b"3", (0, 54321)), (b"4", (54321, 0))):
        os.chown(folder, *owners)
        cache._stand_in.cache_clear()
        with pytest.warns(RuntimeWarning, match="another user can write to it"):
            assert fetched(content) == content


def on_a_disk_of_its_own(folder, options):
    """A command that mounts a small disk on the folder, for one process alone."""
    folder.mkdir(exist_ok=True)
    script = f'mount -t tmpfs -o {options},mode=700 none "$0" && exec "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(folder)]
    if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
        pytest.skip("this user can't mount a disk")
    return command


@pytest.mark.parametrize(
    ("options", "cause"), [("size=4k", "No space left"), ("ro", "Read-only file system")]
)
def test_full_or_read_only_disk(spy, folder, options, cause):
    done = python(INVERT, *on_a_disk_of_its_own(folder, options), CXX=str(spy.path))
    assert done.stdout == INVERSE
    assert cause in done.stderr
    assert "Set MANYMAT_CACHE_DIR" in done.stderr
    assert spy.calls() == 1


@pytest.mark.parametrize(
    ("options", "variable", "advice"),
    [("noexec", "MANYMAT_CACHE_DIR", "is mounted noexec"), ("size=8k", "TMPDIR", "needs room")],
)
def test_disk_that_is_of_no_use(spy, tmp_path, options, variable, advice):
    variables = {"CXX": str(spy.path), variable: str(tmp_path / "disk")}
    done = python(INVERT, *on_a_disk_of_its_own(tmp_path / "disk", options), **variables)
    assert advice in done.stderr.split("manymat.BackendError: ")[1]


def test_unwritable_cache(spy, folder):
    """Unlike those above, this needs no right to mount."""
    folder.touch()
    done = python(INVERT, CXX=str(spy.path), MANYMAT_CACHE_DIR=str(folder / "cache"))
    assert done.stdout == INVERSE
    assert "Set MANYMAT_CACHE_DIR" in done.stderr


def test_nowhere_to_write(folder, monkeypatch):
    folder.touch()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    with pytest.warns(RuntimeWarning), pytest.raises(manymat.BackendError, match="neither in"):
        fetched(b"1")


def test_new_header_compiler_or_processor(spy, tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", str(spy.path))
    kernel, header = tmp_path / "kernel.hip", tmp_path / "header.hpp"
    kernel.write_text('#include "header.hpp"\n')
    header.write_text("#define MANYMAT_ENTRY(symbol, type)\n")

    def append(path):
        path.write_text(f"{path.read_text()}\n")

    changes = [
        lambda: None,
        lambda: append(header),
        lambda: append(spy.path),
        lambda: monkeypatch.setattr(cxx, "_processor", lambda: "another"),
    ]
    for calls, change in enumerate(changes, 1):
        change()
        for _ in range(2):
            source.expanded.cache_clear()  # as in a new process
            cxx.shared_library("k", source.source_of(Instance("k", kernel, "int", ())), [])
        assert spy.calls() == calls


def test_new_gpu_or_gpu_compiler(folder):
    class Compiler(rtc.Nvrtc):
        def __init__(self, identity):
            self.identity = identity

        def compile(self, source, flags):
            return f"{self.identity} {flags}".encode()

    instance = Instance("k", Path(os.devnull), "int", ())
    for identity, architecture in (("one", "sm_90"), ("one", "sm_80"), ("two", "sm_80")):
        code = Compiler(identity).build(instance, architecture).read_bytes()
        assert code.startswith(identity.encode())
        assert architecture.encode() in code


def test_clear_takes_drafts_and_leaves_other_files(folder):
    fetched(b"1")
    for name in (f"{cache._DRAFT}abc", "notes.so"):
        (folder / name).touch()
    cache.clear()
    assert [path.name for path in folder.rglob("*") if path.is_file()] == ["notes.so"]


@pytest.mark.parametrize(
    ("is_terminal", "seconds", "lines"), [(True, 0.5, 1), (False, 0.5, 0), (True, 0, 0)]
)
def test_long_compilation_is_explained_on_a_terminal(
    folder, monkeypatch, is_terminal, seconds, lines
):
    shown = io.StringIO()
    monkeypatch.setattr(shown, "isatty", lambda: is_terminal)
    monkeypatch.setattr(sys, "stderr", shown)
    monkeypatch.setattr(cache, "_SECONDS_UNEXPLAINED", 0.1 if seconds else 60)
    cache.fetch("manymat_dinv", ".so", ["source"], lambda: time.sleep(seconds) or b"code")
    assert shown.getvalue().count("manymat: compiling dinv, once") == lines
