"""A pytest plugin that puts manymat's functions in scipy.linalg. See `make test-scipy`."""

import os

import scipy.linalg

import manymat

from .toolchains import TEST_CACHE

NAMES = "cho_factor expm polar solve_banded".split()


def pytest_configure():
    os.environ.setdefault("MANYMAT_CACHE_DIR", str(TEST_CACHE))
    for name in NAMES:
        setattr(scipy.linalg, name, getattr(manymat, name))
