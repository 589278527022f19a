import itertools

import numpy as np
import pytest

from manymat._ops.residuals import (
    adjoint,
    eigh_residual,
    factors_residual,
    orthogonality_residual,
    svd_residual,
)
from support.spectra import Spectra, assert_least_squares, assert_singular_vectors, only_triangle
from support.zoo import assert_stable


def spectra(forced):
    for m, n in forced.shapes([(37, 5), (4, 6)] if forced.is_emulated else [(70, 37), (35, 66)]):
        yield Spectra(forced.dtype, m, n, forced.count)


@pytest.mark.routines("eigh", "eigvalsh", "syev")
def test_hermitian(forced):
    for n, uplo in zip(
        forced.orders([2, 11] if forced.is_emulated else [2, 70]), "ULUL", strict=False
    ):
        zoo = Spectra(forced.dtype, n, n, forced.count, hermitian=True)
        after = forced.run(only_triangle(zoo.a, uplo), uplo=uplo)
        w = after.get("w", after.get("out"))
        zoo.assert_values(w, np.linalg.eigvalsh)
        zoo.assert_twins_agree(w)
        assert (np.diff(w[zoo.ordinary]) >= 0).all()
        assert not after["info"].any()
        if (v := after.get("a" if forced.name == "syev" else "v")) is not None:
            assert_stable(eigh_residual(zoo.scaled(zoo.a), zoo.scaled(w), v[zoo.ordinary]))
            np.testing.assert_array_equal(v[zoo.zero], np.eye(n))
            assert np.isnan(v[zoo.not_finite]).all()
            zoo.assert_twins_agree(v)


@pytest.mark.routines("svd", "svd_full", "svdvals")
def test_singular(forced):
    for zoo in spectra(forced):
        after = forced.run(zoo.a)
        s = after.get("s", after.get("out"))
        zoo.assert_values(s, np.linalg.svdvals)
        zoo.assert_twins_agree(s)
        assert (np.diff(s[zoo.ordinary]) <= 0).all()
        assert not after["info"].any()
        if "u" in after:
            u, vh, good = after["u"], after["vh"], zoo.ordinary
            assert_stable(svd_residual(zoo.scaled(zoo.a), u[good], zoo.scaled(s), vh[good]))
            assert_stable(
                np.maximum(*(orthogonality_residual(x[zoo.zero]) for x in (u, adjoint(vh))))
            )
            assert all(np.isnan(x[zoo.not_finite]).all() for x in (u, vh))
            zoo.assert_twins_agree(u, vh)


@pytest.mark.routines("syev")
def test_values_alone_leave_the_matrix(forced):
    n = forced.orders([9])[0]
    zoo = Spectra(forced.dtype, n, n, forced.count, hermitian=True)
    after = forced.run(zoo.a, evect="N")
    zoo.assert_values(after["w"], np.linalg.eigvalsh)
    assert after["a"].tobytes() == zoo.a.tobytes()


@pytest.mark.routines("gesvd")
def test_every_choice_of_vectors(forced):
    zoos = list(spectra(forced))
    pairs = ["OA", "NO", "SN"] if forced.is_emulated else itertools.product("SAON", repeat=2)
    for (left, right), zoo in zip(pairs, itertools.cycle(zoos[:3])):
        if left == right == "O":
            continue
        after = forced.run(zoo.a, left_svect=left, right_svect=right)
        zoo.assert_values(after["s"], np.linalg.svdvals)
        assert not after["info"].any()
        assert (after["a"].tobytes() == zoo.a.tobytes()) == ("O" not in (left, right))
        assert all(np.isnan(after[name][zoo.not_finite]).all() for name in ("u", "vh"))
        good = {name: x[zoo.ordinary] for name, x in after.items()} | {"s": zoo.scaled(after["s"])}
        assert_singular_vectors(zoo.scaled(zoo.a), good, left, right)


@pytest.mark.routines("pinv", "lstsq", "gelsy")
def test_pseudo_inverse(forced):
    for zoo in spectra(forced):
        (m, n), good, is_small = zoo.a.shape[1:], zoo.full_rank, forced.kernel == "small"
        rcond = max(m, n) * float(np.finfo(forced.dtype).eps)
        if forced.name == "pinv":
            b = np.zeros((len(zoo.a), 1, 1), forced.dtype) + np.eye(m, dtype=forced.dtype)
            after = forced.run(zoo.a, rcond=rcond)
        else:
            b = zoo.sides(m, 1 if is_small else 2)
            after = forced.run(zoo.a, b, rcond=rcond)
        x = after.get("x", after.get("out"))
        assert_least_squares(zoo.scaled(zoo.a, among=good), b[good], zoo.scaled(x, -1, good))
        assert np.isnan(x[zoo.not_finite]).all()
        assert not x[zoo.zero].any()
        assert not after["info"].any()
        zoo.assert_twins_agree(x)

        a = zoo.a[zoo.rank_one]
        inverse, sides = adjoint(a) / np.linalg.norm(a.astype(complex)) ** 2, b[zoo.rank_one]
        cancellation = abs(abs(inverse) @ abs(sides)).max() / abs(inverse @ sides).max()
        assert_stable(factors_residual(x[zoo.rank_one], inverse, sides) / cancellation)
        if forced.name == "lstsq":
            zoo.assert_values(after["s"], np.linalg.svdvals)
        if forced.name != "pinv":
            ranks = after["rank"][[*good, zoo.rank_one, zoo.zero]].tolist()
            assert ranks == [min(m, n)] * len(good) + [1, 0]
            squares = (abs(a @ x[zoo.rank_one] - sides) ** 2).sum(0)
            np.testing.assert_allclose(
                after["residuals"][zoo.rank_one], squares, atol=30 * m * rcond
            )
            squares = (abs(zoo.a[zoo.random] @ x[zoo.random] - b[zoo.random]) ** 2).sum(0)
            np.testing.assert_allclose(after["residuals"][zoo.random], squares, atol=30 * m * rcond)
