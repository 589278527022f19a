"""A pytest plugin under which every call of numpy.linalg comes to us. See `make test-numpy`."""

import os

import pytest

import manymat

from .toolchains import TEST_CACHE


@pytest.fixture(autouse=True, scope="session")
def accelerated():
    os.environ.setdefault("MANYMAT_CACHE_DIR", str(TEST_CACHE))
    with manymat.accelerate(always=True) as report:
        yield
    assert any(fate == "manymat" for _, _, fate in report.calls)
