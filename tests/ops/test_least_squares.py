"""lstsq and pinv take QR where the rank is sure, and the SVD elsewhere. Nothing may show which."""

import numpy as np
import pytest

import manymat
from manymat._ops.residuals import fit_residual
from support.zoo import assert_stable, random

pytestmark = pytest.mark.devices("cpu", "gpu")


def problems(m, n, dtype="float32", count=20):
    rng = np.random.default_rng([m, n])
    return random(rng, (count, m, n), dtype), random(rng, (count, m, 2), dtype)


@pytest.mark.parametrize(
    ("m", "n"),
    [(16, 3), (5, 12), (3000, 6), (40, 36), pytest.param(70, 90, marks=pytest.mark.slow)],
)
def test_doubtful_neighbours_change_no_bit(device, m, n):
    a, b = problems(m, n)
    mixed = a.copy()
    mixed[1::4, :, -1], mixed[1::4, -1], mixed[3::4, 0, 0] = 0, 0, np.nan
    for call in (lambda x: manymat.lstsq(x, device.put(b)), lambda x: (manymat.pinv(x),)):
        alone, among = (device.get(call(device.put(x))) for x in (a, mixed))
        for expected, found in zip(alone, among, strict=True):
            np.testing.assert_array_equal(found[::2], expected[::2])
        assert np.isnan(among[0][3::4]).all()


@pytest.mark.slow
@pytest.mark.devices("wave32", "gpu")
@pytest.mark.parametrize(("m", "n", "dtype"), [(40, 11, "complex64"), (100, 19, "float32")])
def test_rows_that_stream_past_r(device, m, n, dtype):
    a, b = problems(m, n, dtype, count=5)
    a[1, : m - n - 9, 2:], a[2, :, 3], a[3] = 0, a[2, :, 5], a[3] * np.geomspace(1, 1e-4, n)
    b = b[..., :1] * np.array([1, 1, 1, 1, 2.0**100], "f4")[:, None, None]
    x, residuals, rank, s = device.get(manymat.lstsq(device.put(a), device.put(b)))
    assert rank.tolist() == [n, n, n - 1, n, n]
    wide = a.astype(complex)
    wanted = np.linalg.pinv(wide, 1e-7) @ b
    assert (abs(x - wanted).max(1) < 1e-4 * abs(wanted).max(1)).all()
    np.testing.assert_allclose(residuals[:4], (abs(wide @ wanted - b)[:4] ** 2).sum(1), rtol=1e-4)
    np.testing.assert_allclose(s, np.linalg.svdvals(wide), atol=1e-4)


@pytest.mark.parametrize(
    ("m", "n", "dtype"),
    [(90, 66, "float32"), (66, 70, "complex128")],
)
@pytest.mark.slow
@pytest.mark.devices("cpu", "wave32", "gpu")
def test_each_method_for_a_large_matrix(device, m, n, dtype):
    """QR, with even columns and without; the bidiagonal SVD; and Jacobi's method."""
    if device.name == "wave32" and dtype == "float32":
        pytest.skip("the emulator takes the slow case")
    a, b = problems(m, n, dtype, count=5)
    a[2], a[4] = a[2][:, np.arange(n) % 30], 0.3
    a[3] = a[2]
    a[[1, 3]] *= 2.0 ** -(np.arange(n) % 30 // 3)
    x, residuals, rank, s = device.get(manymat.lstsq(device.put(a), device.put(b)))
    assert rank.tolist() == [min(m, n)] * 2 + [30, 30, 1]

    wide, roundoff = a.astype(complex), max(m, n) * np.finfo(dtype).eps
    inverses, values = np.linalg.pinv(wide, 1e-12), np.linalg.svdvals(wide)
    conditions = values[:, 0] / values[range(5), rank - 1]
    for found, expected in (x, inverses @ b), (device.get(manymat.pinv(device.put(a))), inverses):
        assert_stable(
            abs(found - expected).max((1, 2)) / abs(expected).max((1, 2)) / conditions / roundoff
        )
    assert_stable(abs(s - values).max(1) / values[:, 0] / roundoff)
    np.testing.assert_allclose(residuals, (abs(wide @ x - b) ** 2).sum(1), rtol=1e-3, atol=roundoff)


@pytest.mark.parametrize("m", [16, 3000])
def test_rank_on_both_sides_of_the_cutoff(device, m):
    a, b = problems(m, 3, count=8)
    smallest = np.array([0.5, 0.02, 0.0103, 0.0097, 0.005, 1e-4, 1e-6, 0], "f4")
    u, _, vh = np.linalg.svd(a, full_matrices=False)
    a = u * np.stack([smallest * 0 + 1, smallest * 0 + 0.7, smallest], 1)[:, None] @ vh
    x, residuals, rank, s = device.get(manymat.lstsq(device.put(a), device.put(b), 0.01))
    assert rank.tolist() == [3] * 3 + [2] * 5
    assert_stable(fit_residual(a, 0.01, b, x))
    np.testing.assert_allclose(residuals, ((a @ x - b) ** 2).sum(1), rtol=1e-4)
    np.testing.assert_allclose(s[:, -1], smallest, atol=1e-6)


def test_columns_that_are_zero_in_most_blocks_of_rows(device):
    groups = np.arange(100_000) // 20_000
    a, means = (groups[:, None] == np.arange(5)).astype("f4"), np.array([3, 0.1, -7, 1e3, 2], "f4")
    x, _, rank, s = device.get(manymat.lstsq(device.put(a), device.put(means[groups])))
    assert rank == 5
    np.testing.assert_allclose(x, means, atol=30 * np.finfo("f4").eps * abs(means).max())
    np.testing.assert_allclose(s, 20_000**0.5, rtol=30 * np.finfo("f4").eps)


@pytest.mark.parametrize("exponent", [-140, -70, 100])
def test_sides_near_the_ends_of_the_range(device, exponent):
    a, x = (np.round(3 * each) for each in problems(16, 3))
    scale = np.array([1, 2.0**exponent], "f4")
    found = device.get(manymat.lstsq(device.put(a), device.put(a @ x[:, :3] * scale)))[0]
    np.testing.assert_allclose(found / scale.astype(float), x[:, :3], atol=1e-4)


def test_gelsy_leaves_out_only_the_singular_values(device):
    a, b = map(device.put, problems(16, 3))
    a[::3, :, 1] = 2 * a[::3, :, 0]
    *results, s = manymat.lstsq(a, b, lapack_driver="gelsy")
    assert s is None
    assert results[2].tolist() == [2, 3, 3] * 6 + [2, 3]
    for found, expected in zip(results, manymat.lstsq(a, b, lapack_driver="gelsd"), strict=False):
        np.testing.assert_allclose(device.get(found), device.get(expected), rtol=1e-4, atol=1e-6)
    with pytest.raises(ValueError, match="lapack_driver must be 'gelsd', 'gelss' or 'gelsy', not"):
        manymat.lstsq(a, b, lapack_driver="gels")
