import numpy as np
import pytest

from manymat._ops.residuals import (
    adjoint,
    factors_residual,
    orthogonality_residual,
    raw_qr_residual,
)
from support.spectra import Spectra, assert_least_squares, explicit_q, reflectors_of
from support.zoo import assert_stable, random

# Over one block of reflectors, tall and wide.
BLOCKED = [(70, 37), (35, 66)]


def spectra(forced):
    for m, n in forced.shapes(BLOCKED):
        yield Spectra(forced.dtype, m, n, forced.count)


def assert_shows(zoo, result):
    assert not np.isfinite(result[zoo.not_finite]).all((1, 2)).any()


@pytest.mark.routines("geqrf", "qr_raw")
def test_reflectors(forced):
    for zoo in spectra(forced):
        after = forced.run(zoo.a)
        h, tau = after.get("h", after["a"]), after["tau"]
        unscaled = zoo.scaled(np.triu(h)) + np.tril(h, -1)[zoo.ordinary]
        assert_stable(raw_qr_residual(zoo.scaled(zoo.a), unscaled, tau[zoo.ordinary]))
        assert_shows(zoo, h)
        zoo.assert_twins_agree(h, tau)

        alike = [zoo.random, zoo.diagonal, zoo.zero]
        lapack_h, lapack_tau = reflectors_of(zoo.a[alike])
        np.testing.assert_array_equal(tau[alike] == 0, lapack_tau == 0)
        diagonals = (np.sign(np.diagonal(x, axis1=1, axis2=2)) for x in (h[alike], lapack_h))
        np.testing.assert_array_equal(*diagonals)


@pytest.mark.routines("qr_reduced", "qr_complete", "qr_r")
def test_numpy_modes(forced):
    for zoo in spectra(forced):
        after = forced.run(zoo.a)
        a, r = zoo.scaled(zoo.a), after.get("r", after.get("out"))
        assert not np.tril(r, -1).any()
        assert_shows(zoo, r)
        zoo.assert_twins_agree(r)
        if "q" in after:
            assert_stable(factors_residual(a, after["q"][zoo.ordinary], zoo.scaled(r)))
            assert_stable(orthogonality_residual(after["q"][[*zoo.ordinary, zoo.zero]]))
        else:
            gram = (adjoint(a.astype(np.promote_types(a.dtype, float))) @ a).astype(a.dtype)
            assert_stable(factors_residual(gram, adjoint(zoo.scaled(r)), zoo.scaled(r)))


def reflectors(forced, m, k):
    a = random(np.random.default_rng(m), (forced.count, m, k), forced.dtype)
    a[0, :, 0] = 0  # gives a tau of 0
    return reflectors_of(a)


@pytest.mark.routines("orgqr")
def test_form_q(forced):
    for m, n in ((max(m, n), n) for m, n in forced.shapes([(70, 37)])):
        h, tau = reflectors(forced, m, n)
        for k in (n, n // 2):
            given = np.where(np.tri(m, n, -1) * (np.arange(n) < k), h, np.nan)
            q = forced.run(given, tau[:, :k])["a"]
            assert_stable(factors_residual(q, explicit_q(h, tau[:, :k])[..., :n], np.eye(n)))


@pytest.mark.routines("ormqr")
def test_apply_q(forced):
    m = forced.shapes(BLOCKED)[0][0]
    cases = [
        ("L", "N", 1),
        ("L", "T", 19),
        ("L", "C", 2),
        ("R", "N", 3),
        ("R", "T", 1),
        ("R", "C", 2),
    ]
    for (side, trans, n), k in zip(cases, [min(m, 37), (m + 1) // 2, m + 1] * 2, strict=True):
        if not forced.allows(trans=trans, m=m, k=k):
            continue
        h, tau = reflectors(forced, m, k)
        q = explicit_q(h, tau)
        q = {"N": q, "T": q.swapaxes(1, 2), "C": adjoint(q)}[trans]
        c = random(np.random.default_rng(n), (len(h), m, n), forced.dtype)
        c = c if side == "L" else c.swapaxes(1, 2)
        found = forced.run(np.where(np.tri(m, k, -1), h, np.nan), tau, c, side=side, trans=trans)
        assert_stable(factors_residual(found["c"], *((q, c) if side == "L" else (c, q))))


@pytest.mark.routines("gels")
def test_least_squares_and_least_norm(forced):
    for zoo in spectra(forced):
        (m, n), good = zoo.a.shape[1:], zoo.full_rank
        for trans, count in (("N", 1), ("C", 1), ("T", 1 if forced.kernel == "small" else 5)):
            if not forced.allows(trans=trans):
                continue
            op = {"N": zoo.a, "T": zoo.a.swapaxes(1, 2), "C": adjoint(zoo.a)}[trans]
            rows, columns = op.shape[1:]
            b = zoo.sides(max(m, n), count)
            b[:, rows:] = np.nan
            after = forced.run(zoo.a, b, trans=trans)
            a, given = zoo.scaled(op, among=good), b[good, :rows]
            assert_least_squares(a, given, zoo.scaled(after["b"][:, :columns], -1, good))
            if rows > columns:
                rest = np.linalg.norm(after["b"][0, columns:], axis=0)
                residual = np.linalg.norm(op[0] @ after["b"][0, :columns] - b[0], axis=0)
                np.testing.assert_allclose(rest, residual, rtol=np.finfo(b.dtype).eps ** 0.5)
            assert np.isnan(after["b"][[zoo.zero, *zoo.not_finite]]).all()
            assert after["info"][[*good, zoo.zero]].tolist() == [0] * len(good) + [1]
            zoo.assert_twins_agree(after["b"])
