import numpy as np
import pytest
from scipy.linalg import solve_triangular

from manymat._ops.residuals import inverse_residual
from support.zoo import assert_stable


def check(zoo, x):
    regular = zoo.rounded + zoo.exact
    assert_stable(inverse_residual(zoo.a[regular], x[regular]))
    assert np.isnan(x[zoo.not_finite]).all()
    zoo.assert_twins_agree(x)


@pytest.mark.routines("inv")
def test_inverse_of_a_matrix(forced):
    zoo = forced.zoo()
    for after in forced.runs(zoo.a):
        check(zoo, after["out"])
        np.testing.assert_array_equal(after["info"], zoo.info)
        assert np.isnan(after["out"][zoo.singular]).all()


@pytest.mark.routines("getri", "getri_npvt", "getri_outofplace", "getri_after_trtri")
def test_inverse_from_factors(forced):
    zoo = forced.zoo()
    lu, piv = zoo.factors()
    if forced.name == "getri_after_trtri":
        for i in set(range(len(lu))) - {*zoo.singular, *zoo.not_finite, *zoo.extreme}:
            inverse = solve_triangular(lu[i], np.eye(forced.n), trans="T").T
            lu[i] = np.tril(lu[i], -1) + inverse
    inputs, failed, info = [lu], list(zoo.singular), zoo.info.copy()
    if forced.pivoting:
        failed.append(zoo.rounded.pop(3))
        piv[failed[-1], 0], info[failed[-1]] = -1, -2
        inputs.append(piv + 1)
    for after in forced.runs(*inputs):
        x = after.get("c", after["a"])
        check(zoo, x)
        np.testing.assert_array_equal(after["info"], info)
        np.testing.assert_array_equal(x[failed], np.nan if "c" in after else lu[failed])
