"""A pytest plugin that puts manymat's functions in numpy.linalg. See `make test-numpy`."""

import functools
import os

import numpy as np
import pytest

import manymat

from .toolchains import TEST_CACHE

# These differ on purpose: eigenvalues are always complex, and integers give float64.
OWN_TYPES = {"eig", "eigvals", "matrix_power"}
NAMES = set(manymat.__all__) & set(np.linalg.__all__) - {"LinAlgError", *OWN_TYPES}

# NumPy computes float32 in float64, and these tests leave no room for the rounding of float32
# arithmetic. They must pass once ours does the same.
NEED_FLOAT64 = (
    "::test_mode_all_but_economic",
    "::test_stacked_inputs",
    "TestDet::test_generalized_sq_cases",
    "TestPinv::test_generalized_sq_cases",
    "TestLstsq::test_sq_cases",
)
NEEDS_NOISE = "TestLstsq::test_rcond"


def in_float64(function):
    def narrow(result):
        return result.astype({"d": "f", "D": "F"}.get(result.dtype.char, result.dtype))

    @functools.wraps(function)
    def call(a, *arguments, **keywords):
        if (a := np.asanyarray(a)).dtype.char not in "fF":
            return function(a, *arguments, **keywords)
        widened = a.astype(np.promote_types(a.dtype, float))
        result = function(widened, *arguments, **keywords)
        if not isinstance(result, tuple):
            return narrow(result)
        return getattr(result, "_make", tuple)(map(narrow, result))

    return call


def replace(set_attribute, change):
    # The private module too, so that `cond`, `matrix_rank` and the like are built on ours.
    for module in (np.linalg, np.linalg._linalg):
        for name in NAMES - {"matmul"} if module is not np.linalg else NAMES:
            set_attribute(module, name, change(getattr(manymat, name)))


def pytest_configure():
    os.environ.setdefault("MANYMAT_CACHE_DIR", str(TEST_CACHE))
    replace(setattr, lambda function: function)


@pytest.fixture(autouse=True)
def exceptions(request, monkeypatch):
    if request.node.nodeid.partition("[")[0].endswith(NEED_FLOAT64):
        replace(monkeypatch.setattr, in_float64)
    if request.node.nodeid.endswith(NEEDS_NOISE):
        reason = "it wants rank 4 for a matrix of rank 3, from the size of LAPACK's rounding error"
        request.applymarker(pytest.mark.xfail(reason=reason))
