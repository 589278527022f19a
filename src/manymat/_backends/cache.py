"""Compiled kernels on disk, shared safely between threads and processes.

A file is named after all that went into it, and ends with a checksum, which loaders ignore. It
appears by a rename, so a reader needs no lock; the lock only saves compiling it twice.
"""

from __future__ import annotations

import atexit
import functools
import hashlib
import os
import re
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

_CHECKSUM_BYTES = 32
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
    if _is_intact(path):
        return path
    build = functools.cache(build)
    try:
        return _fill(path, build)
    except OSError as error:
        return _fill(_stand_in(path.parent, error.strerror) / path.name, build)


def kernels() -> list[Path]:
    """Not every file, for MANYMAT_CACHE_DIR may name a folder that has others."""
    return [path for path in folder().glob("*") if _KERNEL_NAME.fullmatch(path.name)]


def clear() -> None:
    for path in kernels():
        path.unlink(missing_ok=True)
        (path.parent / "locks" / path.name).unlink(missing_ok=True)


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _is_intact(path: Path) -> bool:
    try:
        stored = path.read_bytes()
    except OSError:
        return False
    return stored[-_CHECKSUM_BYTES:] == _checksum(path, stored[:-_CHECKSUM_BYTES])


def _fill(path: Path, build: Callable[[], bytes]) -> Path:
    import tempfile

    import filelock

    locks = path.parent / "locks"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    locks.mkdir(mode=0o700, exist_ok=True)
    with filelock.FileLock(locks / path.name):
        if not _is_intact(path):
            content = build()
            descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft")
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(content + _checksum(path, content))
                os.replace(draft, path)
            finally:
                Path(draft).unlink(missing_ok=True)
    return path


@functools.cache
def _stand_in(unusable: Path, reason: str | None) -> Path:
    import shutil
    import tempfile

    warnings.warn(
        f"manymat cannot write to {unusable} ({reason}), so each run compiles its kernels anew; "
        "set MANYMAT_CACHE_DIR to a folder that it can write to",
        RuntimeWarning,
        stacklevel=1,
    )
    temporary, owner = Path(tempfile.mkdtemp(prefix="manymat-")), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # not a forked child
            shutil.rmtree(temporary, ignore_errors=True)

    return temporary
