"""Compiled kernels on disk, shared safely between threads and processes.

A file is named after all that went into it, and ends with a checksum, which loaders ignore. It
appears by a rename, so a reader needs no lock; the lock only saves compiling it twice. The process
runs what it finds here, so it takes nothing that another user could have written.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import hashlib
import os
import re
import stat
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from manymat._errors import BackendError

_ADVICE = "Set MANYMAT_CACHE_DIR to a folder that you, and no one else, can write to."
_CHECKSUM_BYTES = 32
# Far longer than a compilation. Whoever holds a lock for so long has probably been suspended.
_MOST_SECONDS_WAITED = 60
_SECONDS_UNEXPLAINED = 2
_DRAFT = ".manymat-draft-"
_KERNEL_NAME = re.compile(r"\w+\.[0-9a-f]{32}\.(so|cubin|hsaco)")


def folder() -> Path:
    if chosen := os.environ.get("MANYMAT_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("manymat")


def fetch(stem: str, suffix: str, inputs: Iterable[str], build: Callable[[], bytes]) -> Path:
    """The file that holds what `build` makes from these inputs."""
    key = hashlib.sha256("\0".join(inputs).encode()).hexdigest()[:32]
    path = folder() / f"{stem}.{key}{suffix}"
    build = functools.cache(build)
    try:
        return _fill(path, build)
    except OSError as error:
        reason = error.strerror or str(error)
    try:
        return _fill(_stand_in(path.parent, reason) / path.name, build)
    except OSError as error:
        raise BackendError(
            f"manymat can store its kernels neither in {path.parent} ({reason}) nor in a temporary "
            f"folder ({error}). {_ADVICE}"
        ) from None


def kernels() -> list[Path]:
    """Not every file, for MANYMAT_CACHE_DIR may name a folder that has others."""
    return [path for path in folder().glob("*") if _KERNEL_NAME.fullmatch(path.name)]


def clear() -> None:
    for path in kernels():
        path.unlink(missing_ok=True)
        (path.parent / "locks" / path.name).unlink(missing_ok=True)
    for draft in folder().glob(f"{_DRAFT}*"):  # of processes that were killed
        draft.unlink(missing_ok=True)


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _is_private(status: os.stat_result) -> bool:
    """Whether only this user, or root, can change it. Root may have filled a container's cache."""
    if status.st_uid not in (os.geteuid(), 0):
        return False
    if stat.S_ISDIR(status.st_mode) and status.st_mode & stat.S_ISVTX:
        return True  # others can add files, but can't replace ours
    is_for_group = status.st_mode & stat.S_IWGRP and not _is_own_group(status.st_gid)
    return not (is_for_group or status.st_mode & stat.S_IWOTH)


def _is_own_group(number: int) -> bool:
    """Many systems give each user a group of their own, and let it write to new folders."""
    import grp
    import pwd

    try:
        group, user = grp.getgrgid(number), pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return False
    return {group.gr_name, *group.gr_mem} == {user}


def _is_intact(path: Path) -> bool:
    try:
        # Not a link, which could be turned elsewhere, nor a pipe, which a read would wait on.
        if not (stat.S_ISREG((status := path.lstat()).st_mode) and _is_private(status)):
            return False
        stored = path.read_bytes()
    except OSError:
        return False
    return stored[-_CHECKSUM_BYTES:] == _checksum(path, stored[:-_CHECKSUM_BYTES])


def _fill(path: Path, build: Callable[[], bytes]) -> Path:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _is_private(path.parent.stat()):
        raise PermissionError("another user can write to it")
    if not _is_intact(path):
        with _notice_if_slow(path), _turn_at(path):
            if not _is_intact(path):
                _store(path, build())
    return path


@contextlib.contextmanager
def _notice_if_slow(path: Path) -> Iterator[None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    name = path.name.partition(".")[0].removeprefix("manymat_")
    notice = f"manymat: compiling {name}, once. It will be kept in {path.parent}\n"
    timer = threading.Timer(_SECONDS_UNEXPLAINED, sys.stderr.write, [notice])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@contextlib.contextmanager
def _turn_at(path: Path) -> Iterator[None]:
    import filelock

    with contextlib.ExitStack() as held:
        # The file system may have no locks. A failure to write shows when the kernel is stored.
        with contextlib.suppress(OSError, NotImplementedError):  # a Timeout is an OSError
            (locks := path.parent / "locks").mkdir(mode=0o700, exist_ok=True)
            if _is_private(locks.lstat()):
                held.enter_context(filelock.FileLock(locks / path.name, _MOST_SECONDS_WAITED))
        yield


def _store(path: Path, content: bytes) -> None:
    import tempfile

    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=_DRAFT)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content + _checksum(path, content))
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


@functools.cache
def _stand_in(unusable: Path, reason: str) -> Path:
    import shutil
    import tempfile

    warnings.warn(
        f"manymat cannot use {unusable} ({reason}), so each run compiles its kernels anew. "
        + _ADVICE,
        RuntimeWarning,
        stacklevel=1,
    )
    temporary, owner = Path(tempfile.mkdtemp(prefix="manymat-")), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # not a forked child
            shutil.rmtree(temporary, ignore_errors=True)

    return temporary
