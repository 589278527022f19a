import numpy as np
import pytest

from manymat._ops.residuals import lu_residual, solve_residual
from support.zoo import assert_stable

# One has its own instance. Five is more than any team takes at a time, and a multiple of none.
COUNTS = (1, 5)


def check(zoo, a, b, x, solutions):
    assert_stable(solve_residual(a[zoo.rounded], b[zoo.rounded], x[zoo.rounded]))
    for i, solution in solutions.items():
        np.testing.assert_array_equal(x[i], solution)
    assert np.isnan(x[zoo.not_finite]).all()
    zoo.assert_twins_agree(x)


def most_sides(forced):
    return forced.choice.row.sizes.get("nrhs", (1, 1))[1]


@pytest.mark.routines("gesv", "solve")
def test_factor_and_solve(forced):
    zoo = forced.zoo()
    counts = {"square": [forced.n], "sides": (5, min(forced.n + 3, most_sides(forced)))}
    for b, solutions in map(zoo.right_sides, counts.get(forced.kernel, COUNTS)):
        for after in forced.runs(zoo.a, b):
            x = after.get("out", after["b"])
            check(zoo, zoo.a, b, x, solutions)
            np.testing.assert_array_equal(after["info"], zoo.info)
            if forced.name == "solve":
                assert np.isnan(x[zoo.singular]).all()
                continue
            np.testing.assert_array_equal(x[zoo.singular], b[zoo.singular])
            lu, piv = after["a"], after["ipiv"] - 1
            assert_stable(lu_residual(zoo.a[zoo.rounded], lu[zoo.rounded], piv[zoo.rounded]))
            for i, known in zoo.known.items():
                np.testing.assert_array_equal(lu[i], known.lu)
                np.testing.assert_array_equal(piv[i], known.piv)


@pytest.mark.routines("getrs", "lu_solve")
def test_solve_with_factors(forced):
    zoo = forced.zoo()
    lu, piv = zoo.factors()
    piv += forced.name == "getrs"
    stray, info = zoo.rounded.pop(3), zoo.info.copy()
    piv[stray, -1], info[stray] = 10**6, -2

    transposed = zoo.a.swapaxes(1, 2)
    systems = [("N", zoo.a, 1), ("N", zoo.a, 5), ("T", transposed, 5), ("C", transposed.conj(), 1)]
    for trans, a, count in systems:
        b, solutions = zoo.right_sides(count, a)
        for after in forced.runs(lu, piv, b, trans=trans):
            x = after.get("out", after["b"])
            check(zoo, a, b, x, solutions)
            assert np.isnan(x[[*zoo.singular, stray]]).all()
            if forced.name == "lu_solve":
                np.testing.assert_array_equal(after["info"], info)
