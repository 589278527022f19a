"""What `--sanitize` changes. See `make test-sanitized` and `make test-sanitized-gpu`."""

import ctypes
import os
import shlex

import pytest

from manymat._backends import cxx, gpu


def switch_on(devices):
    if devices == "gpu":
        # Inside a pool's large block, a stray or early access would look like any other.
        gpu.require_cupy().cuda.set_allocator(None)
        return
    if not hasattr(ctypes.CDLL(None), "__asan_init"):
        raise pytest.UsageError("--sanitize needs ASan in LD_PRELOAD; use `make test-sanitized`")
    # The compiler itself is not to run under ASan.
    command = ["env", "-u", "LD_PRELOAD", *cxx.compiler()]
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    os.environ["CXX"] = shlex.join(command + flags)
    # Optimising is slow, and removes accesses that should be checked.
    cxx.OPTIMISED = ("-O0", *cxx.OPTIMISED[1:])
