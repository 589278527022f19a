import numpy as np
import pytest

from manymat._ops.residuals import lu_residual
from support.zoo import assert_stable

ROUTINES = ("getf2", "getf2_npvt", "getrf", "getrf_npvt", "lu_factor", "lu_factor_npvt")


def factorizations(forced, a):
    """(lu, pivots from 0, info), whatever the routine's conventions."""
    for after in forced.runs(a):
        unmoved = np.tile(np.arange(1, min(a.shape[1:]) + 1), (len(a), 1))
        piv = after["piv"] if "piv" in after else after.get("ipiv", unmoved) - 1
        yield after.get("lu", after["a"]), piv, after["info"]


def check(forced, zoo):
    a = zoo.a
    for lu, piv, info in factorizations(forced, a):
        assert ((np.arange(piv.shape[1]) <= piv) & (piv < a.shape[1])).all()
        np.testing.assert_array_equal(info, zoo.info)
        zoo.assert_twins_agree(lu, piv)
        assert not np.isfinite(lu[zoo.not_finite]).all((1, 2)).any()
        for i, known in zoo.known.items():
            np.testing.assert_array_equal(piv[i], known.piv)
            np.testing.assert_array_equal(lu[i], known.lu)

        rounded = zoo.rounded
        assert_stable(lu_residual(a[rounded], lu[rounded], piv[rounded]))
        if forced.pivoting:
            first = a[rounded, :, 0]
            np.testing.assert_array_equal(
                piv[rounded, 0], (abs(first.real) + abs(first.imag)).argmax(1)
            )
            # Pivots are largest in |re| + |im|, which is within sqrt(2) of the modulus.
            bound = np.sqrt(2) if forced.dtype.kind == "c" else 1
            assert abs(np.tril(lu[rounded], -1)).max() <= bound * (1 + 2 * np.finfo(a.dtype).eps)


@pytest.mark.routines(*ROUTINES, kernels=["small", "slabs", "blocked", "panel", "columns"])
def test_square(forced):
    check(forced, forced.zoo())


@pytest.mark.routines(*ROUTINES, kernels=["blocked", "panel", "columns"])
@pytest.mark.parametrize("tall", [True, False])
def test_rectangular(forced, tall):
    sides = (forced.n + 2, forced.n // 4 + 1)
    check(forced, forced.zoo(*(sides if tall else sides[::-1])))


@pytest.mark.routines(*ROUTINES, kernels=["slabs"])
def test_slabs_of_a_tall_and_of_a_wide_matrix(forced):
    for m, n in ((forced.n - 1, 35), (13, forced.n - 1)):
        check(forced, forced.zoo(m, n))


@pytest.mark.routines(*ROUTINES, kernels=["tall"])
def test_tall_and_short(forced):
    most = forced.choice.row.sizes["m"][1]
    for m in (most, forced.n // 2 + 1):
        check(forced, forced.zoo(m, forced.n))


@pytest.mark.routines("getrf", kernels=["small", "slabs", "blocked"])
def test_infinity_leaves_finished_rows_alone(forced):
    zoo = forced.zoo()
    known, k = zoo.known[zoo.exact[0]], forced.n // 2
    order = np.arange(forced.n)
    for step, p in enumerate(known.piv):
        order[[step, p]] = order[[p, step]]
    a = known.a.copy()
    a[order[k], -1] = np.inf
    for lu, _, _ in factorizations(forced, a[None]):
        np.testing.assert_array_equal(lu[0, :k], known.lu[:k])
        np.testing.assert_array_equal(lu[0, :, :-1], known.lu[:, :-1])
        assert not np.isfinite(lu[0, k:, -1]).any()
