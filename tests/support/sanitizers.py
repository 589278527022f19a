"""Compiles the CPU's and the emulator's kernels with ASan and UBSan. See `make test-sanitized`."""

import ctypes
import os
import shlex

import pytest

from manymat._backends import cxx


def switch_on():
    if not hasattr(ctypes.CDLL(None), "__asan_init"):
        raise pytest.UsageError("--sanitize needs ASan in LD_PRELOAD; use `make test-sanitized`")
    # The compiler itself would be three times slower under ASan's allocator.
    command = ["env", "-u", "LD_PRELOAD", *cxx.compiler()]
    os.environ["CXX"] = shlex.join(
        [*command, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    )
    # Optimising takes longer than it saves, and removes accesses that should be checked.
    cxx.OPTIMISED = ("-O0", *cxx.OPTIMISED[1:])
