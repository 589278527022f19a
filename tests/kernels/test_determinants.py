import numpy as np
import pytest

from support.zoo import assert_stable


def exact_logarithm(known):
    """(sign, log2 of the modulus): the diagonal holds powers of two."""
    diagonal = np.diagonal(known.lu).astype(complex)
    signs = np.sign(diagonal.real) + 1j * np.sign(diagonal.imag)
    exchanges = np.count_nonzero(known.piv != np.arange(len(diagonal)))
    return (-1) ** exchanges * signs.prod(), int(np.log2(abs(diagonal)).round().sum())


def sensitivity(a):
    """The relative change in a determinant that a scaled residual of 1 can cause."""
    wide = a.astype(complex)
    return a.shape[-1] * np.finfo(a.dtype).eps * np.linalg.cond(wide, 1).real


@pytest.mark.routines("slogdet")
def test_slogdet(forced):
    zoo = forced.zoo()
    a, eps = zoo.a[zoo.rounded], float(np.finfo(forced.dtype).eps)
    signs, logarithms = np.linalg.slogdet(a.astype(complex))
    for after in forced.runs(zoo.a):
        sign, logarithm = after["sign"], after["logabsdet"]
        np.testing.assert_array_equal(after["info"], zoo.info)
        assert_stable(abs(sign[zoo.rounded] - signs) / sensitivity(a))
        assert_stable(
            abs(logarithm[zoo.rounded] - logarithms) / (sensitivity(a) + eps * abs(logarithms))
        )
        for i in (*zoo.exact, *zoo.extreme):
            exact_sign, exponent = exact_logarithm(zoo.known[i])
            assert sign[i] == exact_sign
            assert logarithm[i] == pytest.approx(exponent * np.log(2), rel=2 * eps, abs=0)
        assert (sign[zoo.singular] == 0).all()
        assert (logarithm[zoo.singular] == -np.inf).all()
        assert np.isnan(logarithm[zoo.has_nan]).all()
        assert not np.isfinite(logarithm[zoo.not_finite]).any()
        zoo.assert_twins_agree(sign, logarithm)


@pytest.mark.routines("det")
def test_det(forced):
    zoo, limits = forced.zoo(), np.finfo(forced.dtype)
    # Scaled so that their determinants are near 1, and so in range.
    for i in zoo.rounded + zoo.twins[1:]:
        zoo.a[i] *= 2.0 ** -round(
            np.linalg.slogdet(zoo.a[i].astype(complex))[1] / np.log(2) / forced.n
        )
    zoo.a[zoo.exact] /= 4
    a = zoo.a[zoo.rounded]
    for after in forced.runs(zoo.a):
        det = after["out"]
        np.testing.assert_array_equal(after["info"], zoo.info)
        assert_stable(abs(det[zoo.rounded] / np.linalg.det(a.astype(complex)) - 1) / sensitivity(a))
        assert det[zoo.exact[0]] == exact_logarithm(zoo.known[zoo.exact[0]])[0]
        for i in zoo.extreme:
            with np.errstate(over="ignore", under="ignore"):
                modulus = np.ldexp(limits.dtype.type(1), exact_logarithm(zoo.known[i])[1])
            assert abs(det[i]) == modulus
        assert (det[zoo.singular] == 0).all()
        assert np.isnan(det[zoo.has_nan]).all()
        assert not np.isfinite(det[zoo.not_finite]).any()
        zoo.assert_twins_agree(det)
