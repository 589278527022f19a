"""Everyday calls on which rounding could give a wrong answer in silence."""

import numpy as np
import pytest

import manymat
from manymat import lapack
from manymat._arrays import failures

pytestmark = pytest.mark.devices("cpu", "gpu")

DTYPES = ["float32", "float64", "complex64", "complex128"]
SINGULAR = [
    [[1, 2], [3, 6]],
    [[49, 98], [49, 98]],
    np.arange(1, 10).reshape(3, 3),
    np.arange(16).reshape(4, 4),
]
# Singular to single precision, but not to double.
BARELY_REGULAR = np.array([[1, 1], [1, 1 + 2.0**-23]], "f4")


@pytest.mark.parametrize(
    "dtype", [pytest.param(each, marks=[pytest.mark.slow] * ("complex" in each)) for each in DTYPES]
)
def test_singular_examples(device, dtype):
    for a in (device.put(values, dtype) for values in SINGULAR):
        for call in (manymat.inv, lambda a, **keywords: manymat.solve(a, a[0], **keywords)):
            with pytest.raises(manymat.LinAlgError, match="Singular matrix"):
                call(a)
            assert np.isnan(device.get(call(a, check=False))).all()
        assert manymat.det(a) == manymat.det(a, check=False) == 0


def test_factors_of_a_singular_matrix(device):
    a = device.put([[1.0, 2], [3, 6]])
    with pytest.warns(RuntimeWarning, match="pivot is zero"):
        factors = manymat.lu_factor(a)
    with pytest.raises(manymat.LinAlgError):
        manymat.lu_solve(factors, a[0])
    assert manymat.slogdet(a) == (0, -np.inf)


def test_lapack_keeps_the_exact_zero(device):
    a, b = device.put([[1, 1], [1, 1 + 2.0**-52]]), device.put([0, 1.0])
    assert manymat.solve(a, b, return_info=True)[1] == 2
    assert lapack.gesv(a, b)[1] == 0
    assert b.tolist() == [-(2**52), 2**52]


def families(n, count, dtype):
    rng = np.random.default_rng(n)
    draws = {
        "small integers": lambda: rng.integers(-2, 3, (count, n, n)).astype(float),
        "integers": lambda: rng.integers(-9, 10, (count, n, n)).astype(float),
        "normal": lambda: rng.standard_normal((count, n, n)),
    }
    for name, draw in draws.items():
        a = draw() + 1j * draw() if dtype == "complex128" else draw()
        for factor in (1, 3):
            rows = np.concatenate([a[:, 1:], factor * a[:, n // 2, None]], axis=1)
            yield f"{name}, a row times {factor}", rows
            yield f"{name}, a column times {factor}", rows.swapaxes(1, 2)
        weights = np.triu(abs(draw()), 1)
        weights += weights.swapaxes(1, 2)
        yield f"{name}, Laplacian", (np.eye(n) * weights.sum(2)[..., None] - weights).astype(dtype)
        yield f"{name}, Gram", a[..., 1:] @ a[..., 1:].conj().swapaxes(1, 2)


@pytest.mark.parametrize(
    ("n", "dtype"), [(4, "float64"), (4, "complex128"), (12, "float64"), (70, "float64")]
)
def test_singular_families_are_found_as_often_as_by_numpy(device, n, dtype):
    for name, a in families(n, 20_000 // n**2 + 60, dtype):
        # NumPy's BLAS differs among machines, and where it finds all, so might luck.
        least = min(0.98, (np.linalg.slogdet(a)[0] == 0).mean())
        for function in (manymat.inv, manymat.det):
            info = device.get(function(device.put(a), return_info=True)[1])
            assert (info != 0).mean() >= least, name


@pytest.mark.parametrize("n", [2, 4, 10])
def test_semidefinite_matrices_are_found_as_often_as_by_numpy(device, n):
    def fails(matrix):
        try:
            np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            return True
        return False

    for name, a in families(n, 1000, "float64"):
        if name.endswith(("Gram", "Laplacian")):
            info = device.get(manymat.cholesky(device.put(a), return_info=True)[1])
            assert (info != 0).mean() >= np.mean([fails(matrix) for matrix in a]), name


@pytest.mark.parametrize(("n", "dtype"), [(2, "f4"), (4, "f4"), (4, "c16"), (12, "f8"), (70, "f8")])
def test_nothing_regular_is_refused(device, n, dtype):
    rng, eps, count = np.random.default_rng(n), np.finfo(dtype).eps, 20_000 // n**2 + 20
    u, v = np.linalg.qr(rng.standard_normal((2, count, n, n)))[0]
    batches = [u * np.where(np.arange(n) < large, 1, 10 * eps) @ v for large in (1, n // 2, n - 1)]
    rows, columns = 10 ** rng.uniform(-8, 8, (2, count, n, 1))
    batches.append(rows * (u * np.geomspace(1, 0.01, n) @ v) * columns.swapaxes(1, 2))
    batches.append(np.eye(n) + 1e12 * np.eye(n, k=1) * (np.arange(n) < 3))
    batches.append(np.roll(np.eye(n), 1, 0) * rows)
    for a in batches:
        assert not manymat.inv(device.put(a, dtype), return_info=True)[1].any()


def test_hilberts_matrix_is_inverted(device):
    assert np.isfinite(
        device.get(manymat.inv(device.put(1 / np.add.outer(*[np.arange(12) + 0.5] * 2))))
    ).all()


def test_marked_single_precision_is_solved_again(device, monkeypatch):
    monkeypatch.setattr(failures, "_MOST_ENTRIES_AT_ONCE", 8)
    a = np.array([[BARELY_REGULAR, np.eye(2), 2 * BARELY_REGULAR]] * 2, "f4")
    b, on_a = np.array([[1], [2]], "f4"), device.put(a)
    assert manymat.inv(on_a, return_info=True)[1].tolist() == [[2, 0, 2]] * 2
    for found, expected in [
        (manymat.inv(on_a), np.linalg.inv(a)),
        (manymat.inv(on_a[0, 0]), np.linalg.inv(a[0, 0])),
        (manymat.solve(on_a, device.put(b[:, 0])), np.linalg.solve(a, b[:, 0])),
        (manymat.solve(on_a[0, 0], on_a), np.linalg.solve(a[0, 0], a)),
        (manymat.solve(on_a[0], on_a[:, :1]), np.linalg.solve(a[0], a[:, :1])),
        (manymat.lu_solve(manymat.lu_factor(on_a), device.put(b)), np.linalg.solve(a, b)),
        (manymat.det(on_a), np.linalg.det(a)),
        (manymat.slogdet(on_a).logabsdet, np.linalg.slogdet(a).logabsdet),
    ]:
        np.testing.assert_allclose(device.get(found), expected, rtol=1e-6, strict=True)
    assert manymat.inv(on_a, out=on_a) is on_a
    np.testing.assert_array_equal(device.get(on_a), np.linalg.inv(a))


def test_cholesky_of_equal_entries(device):
    with pytest.raises(manymat.LinAlgError) as caught:
        manymat.cholesky(device.put(np.full((2, 2), 2401.0)))
    assert caught.value.info == 2
    assert manymat.cholesky(device.put([[1, 1], [1, 1 + 2.0**-52]]))[1, 1] == 2**-26
    a = device.put([[3, 1], [1, 1 / 3]], "f4")  # which rounds up, and so is definite
    assert manymat.cholesky(a, return_info=True)[1] == 2
    assert float(manymat.cholesky(a)[1, 1]) == pytest.approx(9.967e-5, rel=1e-3)


def test_large_cholesky_in_place(device):
    a = np.eye(260)
    a[100:102, 100:102] = 7
    placed = device.put(a)
    assert manymat.cholesky(placed, out=placed, return_info=True)[1] == 102


@pytest.mark.parametrize("dtype", DTYPES)
def test_exact_quotients(device, dtype):
    k = np.arange(1, 201)[:, None, None]
    x = manymat.solve(device.put(k * np.eye(3), dtype), device.put(k * np.ones((3, 1)), dtype))
    assert (device.get(x) == 1).all()


@pytest.mark.devices("cpu", "wave32", "gpu")
def test_exact_quotients_in_a_large_triangle(device):
    a, b = device.put(49 * np.eye(450)), device.put(np.full(450, 49.0))
    assert (device.get(manymat.solve_triangular(a, b)) == 1).all()


def test_rows_of_far_apart_scales(device):
    x, info = manymat.inv(device.put([[1e20, 1e20], [1e-20, 2e-20]], "f4"), return_info=True)
    np.testing.assert_allclose(device.get(x), [[2e-20, -1e20], [-1e-20, 1e20]], rtol=1e-6)
    assert info == 0


def line(x):
    return np.stack([x, np.ones_like(x)], 1)


@pytest.mark.parametrize(
    ("x", "terms"),
    [
        (np.arange(1990.0, 2021), [0.5, -900]),
        (np.arange(3000.0), [2, 500]),
        (np.arange(1e7) % 1024, [2, 3]),
    ],
    ids=["years", "3000 rows", "1e7 rows"],
)
def test_fit_keeps_its_terms(device, x, terms):
    a, b = device.put(line(x), "f4"), device.put(line(x) @ terms, "f4")
    found, _, rank, s = manymat.lstsq(a, b)
    assert rank == 2
    np.testing.assert_allclose(device.get(found), terms, rtol=2e-4)
    np.testing.assert_allclose(device.get(s), np.linalg.svdvals(line(x)), rtol=1e-4)
    np.testing.assert_allclose(device.get(manymat.matmul(manymat.pinv(a), b)), terms, rtol=1e-3)


@pytest.mark.devices("cpu", "wave64", "gpu")
@pytest.mark.parametrize("shape", [(4, 3), (3, 4), (11, 9), (9, 12), (70, 9), (9, 70)])
def test_default_rank_in_single_precision(device, shape):
    rng, (m, n), k = np.random.default_rng(shape), shape, min(shape)
    full = rng.standard_normal((3, m, n))
    deficient = rng.standard_normal((3, m, k - 1)) @ rng.standard_normal((3, k - 1, n))
    units, b = 10.0 ** (-9 * (np.arange(n) > 0)), rng.standard_normal(m)
    a = np.concatenate([full * units, deficient, deficient * np.geomspace(1, 1e-3, n)])
    x, _, rank, _ = device.get(manymat.lstsq(device.put(a, "f4"), device.put(b, "f4")))
    assert rank.tolist() == [k] * 3 + [k - 1] * 6
    expected = np.linalg.pinv(a, 1e-13) @ b
    assert (abs(x - expected).max(1) < 1e-3 * abs(expected).max(1)).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cutoff_is_obeyed(device, dtype):
    block = np.array([[2.0, 1], [1, 1]])
    for a in (np.diag([1, 1, 1e-30]), np.block([[1, 0, 0], [np.zeros((2, 1)), 1e-30 * block]])):
        found = manymat.pinv(device.put(a, dtype), rcond=0)
        np.testing.assert_allclose(
            device.get(found), np.linalg.inv(a).astype(dtype), 1e-6, strict=True
        )
        assert manymat.lstsq(device.put(a, dtype), device.put(a[0], dtype), 1e-31)[2] == 3
    graded = np.array([[1, 2, 3], [2, 1, 1], [1, 1, 5]]) * [1, 1e-12, 1e-13]
    found = manymat.pinv(device.put(graded, dtype))
    np.testing.assert_allclose(device.get(found), np.linalg.inv(graded), 1e-4)


@pytest.mark.parametrize("shape", [(), (5,), (40,)], ids=str)
def test_long_product(device, shape):
    xp, length = device.xp, 10**6 // max(1, sum(shape) // 4)
    a, b = xp.full((*shape, length), 0.1, "f4"), xp.ones((length, *shape), "f4")
    np.testing.assert_allclose(device.get(manymat.matmul(a, b)), length / 10, rtol=1e-5)
    a[..., 5] = np.inf
    assert (manymat.matmul(a, b) == np.inf).all()


def test_long_sums_of_ones(device):
    ones, y = device.xp.broadcast_to(device.put(1, "f4"), (2 * 10**7,)), device.put([0], "f4")
    assert manymat.matmul(ones, ones) == 2e7
    lapack.gemv(ones[None], ones, y)
    assert y[0] == 2e7


@pytest.mark.parametrize("n", [2, 34])
def test_tall_qr(device, n):
    a = 0.1 + np.eye(4 * 10**6 // n, n)
    q, r = device.get(tuple(manymat.qr(device.put(a, "f4"))))
    expected = np.linalg.qr(a, "r")
    np.testing.assert_allclose(r[0], expected[0], rtol=1e-5)
    np.testing.assert_allclose(q.astype(float).T @ q, np.eye(n), atol=1e-5)
