"""Functions of a matrix, generalised eigenproblems, and SciPy's spellings, beside SciPy."""

import numpy as np
import pytest
import scipy.linalg

import manymat
from manymat._ops.algebra import adjoint
from support.fusing import assert_close, random_arrays
from support.spectra import only_triangle

pytestmark = pytest.mark.devices("cpu", "gpu")
SIZES = [
    ("float64", 3),
    *(pytest.param(*case, marks=pytest.mark.slow) for case in [("complex64", 9), ("float64", 150)]),
]


def definite(dtype, n):
    (a,) = random_arrays(dtype, (n, n), batch=(2,))
    return a @ adjoint(a) / n + np.eye(n, dtype=dtype)


@pytest.mark.parametrize(("dtype", "n"), SIZES)
def test_as_scipy(device, dtype, n):
    a, (general,) = definite(dtype, n), random_arrays(dtype, (n, n), batch=(2,))
    upper = device.put(only_triangle(a, "U"))
    for ours, theirs in [
        (manymat.sqrtmh(upper, "U"), scipy.linalg.sqrtm(a)),
        (manymat.powmh(upper, -2, "U"), np.linalg.inv(a @ a)),
        (manymat.expm(device.put(general)), scipy.linalg.expm(general)),
        (
            manymat.polar(device.put(a + general / n), "left"),
            tuple(scipy.linalg.polar(a + general / n, "left")),
        ),
    ]:
        assert_close(device.get(ours), theirs, dtype, 30 * n)
    w, v = device.get(tuple(manymat.eigh(device.put(general), upper, lower=False)))
    hermitian = np.triu(general, 1) + adjoint(np.triu(general, 1)) + general.real * np.eye(n)
    assert_close(
        (hermitian @ v, adjoint(v) @ a @ v), (a @ v * w[:, None], 0 * a + np.eye(n)), dtype, 30 * n
    )


@pytest.mark.slow
@pytest.mark.devices("wave32", "gpu")
@pytest.mark.parametrize(("dtype", "n"), [("complex64", 33), ("float64", 36)])
def test_exponential_in_stages(device, dtype, n):
    (a,) = random_arrays(dtype, (n, n), batch=(4,))
    a[1], a[2], a[3, 1, 2] = a[1] / 100, np.triu(a[2], n // 2) * 1e6, np.nan
    found = device.get(manymat.expm(device.put(a)))
    expected = [*scipy.linalg.expm(a[:2].astype(complex)), np.eye(n) + a[2] + a[2] @ a[2] / 2]
    for x, y in zip(found, expected, strict=False):
        assert abs(x - y).max() < 30 * n * np.finfo(dtype).eps * abs(y).max()
    assert np.isnan(found[3]).any()


def test_logarithm_undoes_the_exponential(device):
    a = definite("float64", 3) - 2 * np.eye(3)
    assert_close(device.get(manymat.logmh(manymat.expmh(device.put(a)))), a, "float64")


def test_domains(device):
    spectra = [[1, 4, 9], [-1e-17, 1, 4], [0, 1, 4], [-1e-9, 1, 4], [np.nan, 1, 1], [np.inf, 1, 1]]
    a = device.put([np.diag(w) for w in spectra])
    for function, failures in [
        (manymat.sqrtmh, [0, 0, 0, 1]),
        (manymat.logmh, [0, 1, 1, 1]),
        (lambda a, **keywords: manymat.powmh(a, 1.5, **keywords), [0, 0, 0, 1]),
        (lambda a, **keywords: manymat.powmh(a, -0.5, **keywords), [0, 1, 1, 1]),
        (lambda a, **keywords: manymat.powmh(a, -1, **keywords), [0, 0, 1, 0]),
        (lambda a, **keywords: manymat.eigvalsh(a, a, **keywords), [0, 1, 1, 1]),
    ]:
        x, info = device.get(function(a[:5], return_info=True))
        assert (info != 0).tolist() == [*failures, 0]
        assert np.isnan(x).reshape(5, -1).all(1).tolist() == [*failures, 1]
    for function in (manymat.sqrtmh, manymat.logmh, manymat.expmh, manymat.expm):
        assert np.isnan(device.get(function(a[4:]))).all()
    with pytest.raises(manymat.LinAlgError, match="negative eigenvalue in 1 of 6"):
        manymat.sqrtmh(a)


@pytest.mark.parametrize("dtype", [pytest.param("float32", marks=pytest.mark.slow), "float64"])
def test_hard_exponentials(device, dtype):
    """Each entry to full relative accuracy."""
    e, big = np.e, 1e17
    cases = [
        (np.zeros((3, 3)), np.eye(3)),
        (
            [[1, big, 0], [0, -1, 0], [0, 0, 0]],
            [[e, big * np.sinh(1), 0], [0, 1 / e, 0], [0, 0, 1]],
        ),
        ([[0, 6, 0], [0, 0, big], [0, 0, 0]], [[1, 6, 3 * big], [0, 1, big], [0, 0, 1]]),
        (np.diag([-big, -1, 1e-3]), np.diag([0, 1 / e, np.exp(1e-3)])),
        (-10 * np.eye(3), np.exp(-10) * np.eye(3)),
        # A fast decay feeds a slow one.
        (
            [[-big, 0, 0], [big, -1, 0], [0, 1, 0]],
            [[0, 0, 0], [1 / e, 1 / e, 0], [1 - 1 / e, 1 - 1 / e, 1]],
        ),
    ]
    a, expected = zip(*cases, strict=True)
    found = device.get(manymat.expm(device.put(a, dtype)))
    np.testing.assert_allclose(found, expected, 60 * np.finfo(dtype).eps, 1e-30)


def test_derivatives_at_the_identity():
    change = definite("float64", 3)[0]

    @manymat.fuse("(),(n,n)->(k,n,n)")
    def slopes(t, e):
        def all_of_them(t):
            a = np.eye(3) + t * e
            roots = manymat.sqrtmh(a), manymat.powmh(a, -1.5), manymat.polar(a)[1]
            return np.stack([*roots, manymat.logmh(a), manymat.expmh(a)])

        return manymat.jacobian(all_of_them)(t)

    expected = np.multiply.outer([0.5, -1.5, 1, 1, np.e], change)
    assert_close(slopes(0.0, change), expected, "float64")


def test_empty_and_out():
    assert manymat.expm(np.ones((2, 0, 0))).shape == (2, 0, 0)
    assert manymat.polar(np.ones((0, 2)))[1].tolist() == [[0, 0], [0, 0]]
    a = np.diag([1.0, 4, 9])
    assert manymat.sqrtmh(a, out=a) is a
    assert a.tolist() == np.diag([1, 2, 3]).tolist()


KINDS = "gen sym her pos diagonal tridiagonal banded".split()


@pytest.mark.parametrize("kind", [*KINDS, "lower triangular", "upper triangular"])
def test_assumed_structure(device, kind):
    a, b = random_arrays("complex128", (3, 3), (3, 2))
    a = a * (1 - np.eye(3)) + 5 * np.eye(3)
    for lower in (False, True):
        found = manymat.solve(device.put(a), device.put(b), assume_a=kind, lower=lower)
        assert_close(device.get(found), scipy.linalg.solve(a, b, lower, assume_a=kind), "float64")


def test_pivoted_qr(device):
    (a,) = random_arrays("float64", (4, 3))
    a[0, :, 1], a[1] = 2 * a[0, :, 0], a[1] * [1e-300, 1e300, 1]
    q, r, p = device.get(manymat.qr(device.put(a), pivoting=True))
    expected = scipy.linalg.qr(a, mode="economic", pivoting=True)
    np.testing.assert_array_equal(p, expected[2], strict=True)
    np.testing.assert_allclose(q @ r, np.take_along_axis(a, p[:, None], 2), 1e-12)


def test_cholesky_as_scipy(device):
    a, b = definite("float64", 3), np.ones(3)
    for lower in (False, True):
        found = manymat.cholesky(device.put(a), lower=lower)
        assert_close(device.get(found), scipy.linalg.cholesky(a, lower), "float64")
        x = manymat.cho_solve(manymat.cho_factor(device.put(a), lower), device.put(b))
        assert_close(device.get(x), np.linalg.solve(a, b), "float64")
    a[1] *= -1
    x, info = manymat.solve(device.put(a), device.put(b), assume_a="pos", return_info=True)
    assert info.tolist() == [0, 1]
    assert np.isnan(device.get(x)).all(1).tolist() == [False, True]


@pytest.mark.parametrize("order", ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf])
def test_norms_and_conditions(device, order):
    (a,) = random_arrays("float64", (3, 3))
    norms = device.get(manymat.matrix_norm(device.put(a * 2.0**700), ord=order))
    assert_close(norms / 2.0**700, np.linalg.matrix_norm(a, ord=order), "float64")
    expected = [np.inf, *np.linalg.cond(a[1:], order)]
    a[0] = 0
    np.testing.assert_allclose(device.get(manymat.cond(device.put(a), order)), expected, 1e-12)


def test_ranks_and_powers(device):
    a = np.array([np.ones((3, 3)), np.diag([1, -1e-5, 1e-20]), np.eye(3) + np.eye(3, k=-1)])
    for keywords in ({}, {"tol": 1e-3}, {"rtol": np.array([0.5, 1e-30, 0.3])}, {"hermitian": True}):
        given = {name: device.put(x) if np.ndim(x) else x for name, x in keywords.items()}
        expected = np.linalg.matrix_rank(a, **keywords)
        np.testing.assert_array_equal(
            device.get(manymat.matrix_rank(device.put(a), **given)), expected
        )
    for n in (-3, 0, 1, 13):
        found = manymat.matrix_power(placed := device.put(a[2]), n)
        assert found is not placed
        np.testing.assert_array_equal(device.get(found), np.linalg.matrix_power(a[2], n))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: manymat.expm(a[:1]), manymat.LinAlgError, r"a must have shape \(..., n, n\)"),
        (lambda a: manymat.polar(a, "up"), ValueError, "side must be"),
        (lambda a: manymat.powmh(a, a), TypeError, "p must be a real number"),
        (lambda a: manymat.eigh(a, np.eye(3)), ValueError, "b has shape"),
        (lambda a: manymat.eigh(a, a, b=a), TypeError, "b is given twice"),
        (lambda a: manymat.solve(a, a, assume_a="nice"), ValueError, "assume_a must be"),
        (lambda a: manymat.cholesky(a, upper=True, lower=True), ValueError, "not both"),
        (lambda a: manymat.cond(a, 3), ValueError, "p must be one of"),
        (lambda a: manymat.matrix_power(a, 0.5), TypeError, "must be an integer"),
        (lambda a: manymat.logmh(np.eye(1025)), ValueError, "needs n <= 1024"),
    ],
)
def test_refusal(call, error, message):
    with pytest.raises(error, match=message):
        call(np.eye(2))


def test_singular_gram_matrices_have_no_logarithm_or_inverse(device):
    roots = np.random.default_rng(0).integers(-4, 5, (200, 3, 2))
    a = device.put(np.array([*(roots @ roots.mT), np.diag([1, 1e-20, 3])]))
    for _, info in manymat.logmh(a, return_info=True), manymat.powmh(a, -1, return_info=True):
        assert (info != 0).tolist() == [True] * 200 + [False]


def test_exponential_of_far_apart_entries(device):
    scales = np.array([[1, 1e180], [1e-180, 1]])
    found = device.get(manymat.expm(device.put(scales)))
    np.testing.assert_allclose(found / scales, scipy.linalg.expm(np.ones((2, 2))), rtol=1e-14)


def test_definite_solve_fills_out_before_it_raises():
    out = np.zeros((2, 3, 1))
    with pytest.raises(manymat.LinAlgError):
        manymat.solve([4 * np.eye(3), np.zeros((3, 3))], np.ones((3, 1)), assume_a="pos", out=out)
    np.testing.assert_array_equal(out[..., 0], [[0.25] * 3, [np.nan] * 3])


@pytest.mark.slow
@pytest.mark.devices("wave32", "gpu")
def test_failures_pass_through_the_stages(device):
    """On a GPU, these orders give `eigh` a launch of its own."""
    a = random_arrays("complex128", (9, 9), batch=(3,))[0]
    a = a @ a.conj().mT + np.eye(9)
    b = a[::-1] * np.array([1, -1, 1])[:, None, None]
    (w, v), info = manymat.eigh(device.put(a), device.put(b), return_info=True)
    w, v = device.get((w, v))
    assert (device.get(info) != 0).tolist() == [False, True, False]
    assert np.isnan(w[1]).all()
    assert np.isnan(v[1]).all()
    assert_close(a[::2] @ v[::2], b[::2] @ v[::2] * w[::2, None], "complex128")

    root, info = device.get(manymat.powmh(device.put(b), 0.5, return_info=True))
    assert (info != 0).tolist() == [False, True, False]
    assert np.isnan(root[1]).all()
    assert_close(root[::2] @ root[::2], b[::2], "complex128")
