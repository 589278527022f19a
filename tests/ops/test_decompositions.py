"""qr, cholesky, eigh, svd and what rests on them behave as their originals do."""

import re

import numpy as np
import pytest
import scipy.linalg

import manymat
from manymat import lapack
from manymat._ops.residuals import (
    adjoint,
    eigh_residual,
    factors_residual,
    orthogonality_residual,
    raw_qr_residual,
    solve_residual,
    svd_residual,
)
from support.devices import edited_emulator
from support.routines import ROUTINES
from support.spectra import assert_least_squares
from support.toolchains import ROOT
from support.zoo import assert_stable, random

pytestmark = pytest.mark.devices("cpu", "gpu")

# Shapes within one dispatch row, so that they share their compiled kernels.
SHAPES = [(2, 11, 9), (9, 12), (3, 1, 10, 10)]
EMPTY = [(0, 11, 9), (2, 0, 3), (3, 0), (0, 0)]


def matrices(*shape, dtype="float64"):
    return random(np.random.default_rng(shape), shape, dtype)


def definite(*shape):
    a = matrices(*shape)
    return a @ adjoint(a) + np.eye(shape[-1])


def assert_same(device, found, expected, signs_differ=False):
    assert getattr(found, "_fields", None) == getattr(expected, "_fields", None)
    pairs = [(found, expected)]
    for ours, theirs in zip(found, expected, strict=True) if isinstance(found, tuple) else pairs:
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        both = (device.get(ours), theirs)
        np.testing.assert_allclose(*(map(abs, both) if signs_differ else both), atol=1e-11)


@pytest.mark.parametrize("mode", ["reduced", "complete", "r", "raw"])
def test_qr_as_numpy(device, mode):
    for shape in SHAPES + EMPTY[: 4 if mode == "complete" else 1]:
        a = matrices(*shape)
        assert_same(device, manymat.qr(device.put(a), mode), np.linalg.qr(a, mode))


def test_cholesky_and_cho_solve(device):
    a, b = definite(3, 10, 10), matrices(10)
    for upper in (False, True):
        c = manymat.cholesky(device.put(a), upper=upper)
        assert_same(device, c, np.linalg.cholesky(a, upper=upper))
        x = manymat.cho_solve((c, not upper), device.put(b))
        assert_same(device, x, np.linalg.solve(a, b))
    c, lower = scipy.linalg.cho_factor(a[0])
    assert_same(
        device,
        manymat.cho_solve((device.put(c), np.array([lower])), device.put(b)),
        np.linalg.solve(a[0], b),
    )


@pytest.mark.parametrize("count", [1, 1000])
def test_indefinite(device, count):
    a = device.put([[[4, 2], [2, 5]], [[1, 3], [3, 1]]] * count)
    factors, info = device.get(manymat.cholesky(a, return_info=True))
    np.testing.assert_array_equal(factors, [[[2, 0], [1, 2]], [[np.nan] * 2] * 2] * count)
    assert info.tolist() == [0, 2] * count
    with pytest.raises(
        manymat.LinAlgError, match=f"not positive definite in {count} of .* index 1"
    ):
        manymat.cholesky(a)


def test_large_failure_in_place(device):
    a = np.array([np.eye(260)] * 3)
    a[1, 100, 100], a[2, 200, 3] = -1, np.nan
    placed = device.put(a)
    assert manymat.cholesky(placed, out=placed, return_info=True)[1].tolist() == [0, 101, 0]
    np.testing.assert_array_equal(device.get(placed), [a[0], a[0] * np.nan, a[0] * np.nan])


@pytest.mark.parametrize("uplo", "LUl")
def test_eigh_as_numpy(device, uplo):
    for shape in [(3, 1, 10, 10), (9, 9), (0, 9, 9), (2, 0, 0)]:
        a = matrices(*shape)
        assert_same(device, manymat.eigh(device.put(a), uplo), np.linalg.eigh(a, uplo), True)
        assert_same(device, manymat.eigvalsh(device.put(a), uplo), np.linalg.eigvalsh(a, uplo))


def test_svd_and_pinv_as_numpy(device):
    for shape in SHAPES + EMPTY:
        a, on_a = matrices(*shape), device.put(matrices(*shape))
        assert_same(device, manymat.svd(on_a, False), np.linalg.svd(a, False), True)
        assert_same(device, manymat.svd(on_a, compute_uv=False), np.linalg.svdvals(a))
        assert_same(device, manymat.pinv(on_a), np.linalg.pinv(a))
        full = device.get(tuple(manymat.svd(on_a)))
        assert [x.shape for x in full] == [x.shape for x in np.linalg.svd(a)]
        for factor in (x for x in full[::2] if x.size):
            assert_stable(orthogonality_residual(factor))


def test_pinv_cutoff(device):
    a = device.put([np.diag([4.0] * 8 + [2**-20])] * 2)
    for keywords, last in [
        ({}, [2**20] * 2),
        ({"rcond": 1e-3}, [0, 0]),
        ({"rtol": device.put([1e-3, 0])}, [0, 2**20]),
        ({"rtol": None}, [2**20] * 2),
    ]:
        assert device.get(manymat.pinv(a, **keywords))[:, -1, -1].tolist() == last


def test_lstsq_as_numpy(device):
    deficient = matrices(11, 4) @ matrices(4, 9)
    for a in (matrices(11, 9), matrices(9, 12), deficient, matrices(0, 3), matrices(3, 0)):
        for b in (matrices(len(a)), matrices(len(a), 3)):
            x, residuals, rank, s = manymat.lstsq(device.put(a), device.put(b))
            expected = np.linalg.lstsq(a, b)
            assert_same(device, (x, residuals, s), (*expected[:2], expected[3]))
            assert int(rank) == expected[2]


def test_lstsq_of_a_batch(device):
    a = np.array([[[1, 2], [1, 2], [1, 2]], [[1, 0], [0, 1], [0, 0]]])
    x, residuals, rank, _ = device.get(manymat.lstsq(device.put(a), device.put([4, 5, 6])))
    np.testing.assert_allclose(x, [[1, 2], [4, 5]], rtol=1e-15)
    np.testing.assert_allclose(residuals, [[2], [36]], rtol=1e-15)
    assert rank.tolist() == [1, 2]
    assert manymat.lstsq(device.put(a[0]), device.put([4, 5, 6]), check=False)[1].shape == (1,)


def test_out(device):
    a = definite(3, 10, 10)
    for function in (manymat.cholesky, manymat.pinv, lambda a, **out: manymat.qr(a, "r", **out)):
        placed = device.put(a)
        expected = device.get(function(placed))
        assert function(placed, out=placed) is placed
        np.testing.assert_array_equal(device.get(placed), expected)
    for function in (manymat.eigvalsh, manymat.svdvals):
        out = device.xp.zeros((3, 10))
        assert function(device.put(a), out=out) is out
        np.testing.assert_array_equal(device.get(out), device.get(function(device.put(a))))


def test_subclass_is_kept():
    class Mine(np.ndarray):
        pass

    a = definite(10, 10).view(Mine)
    for name in ("qr", "cholesky", "eigh", "eigvalsh", "svd", "svdvals", "pinv"):
        results = [getattr(module, name)(a) for module in (manymat, np.linalg)]
        ours, theirs = ([type(x) for x in (r if isinstance(r, tuple) else [r])] for r in results)
        assert ours == theirs


def huge(*shape):
    return np.broadcast_to(0.0, shape)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: manymat.qr([1, 2]), manymat.LinAlgError, r"shape \(..., m, n\)"),
        (lambda: manymat.qr(huge(2, 2), "thin"), ValueError, "mode must be"),
        (lambda: manymat.qr(huge(2, 2), out=np.eye(2)), ValueError, "out needs mode 'r'"),
        (lambda: manymat.cholesky(huge(2, 3)), manymat.LinAlgError, r"shape \(..., n, n\)"),
        (lambda: manymat.cho_solve((huge(2, 2, 2), np.array([1, 0])), [1, 2]), ValueError, "same"),
        (lambda: manymat.eigh(huge(2, 2), "X"), ValueError, "UPLO must be"),
        (lambda: manymat.eigh(huge(1025, 1025)), ValueError, "needs n <= 1024, but has n = 1025"),
        (lambda: manymat.svd(huge(2000, 1025)), ValueError, r"needs min\(m, n\) <= 1024"),
        (lambda: manymat.svd(huge(2, 2), out=np.eye(2)), ValueError, "out needs compute_uv"),
        (lambda: manymat.pinv(huge(2, 2), 0.1, rtol=0.1), ValueError, "be both set"),
        (lambda: manymat.pinv(huge(2, 2), 1j), TypeError, "rcond must be real"),
        (lambda: manymat.lstsq(huge(3, 2), [1, 2]), manymat.LinAlgError, r"must have \(3,\)"),
        (
            lambda: lapack.gesvd(np.eye(2), left_svect="O", right_svect="o"),
            ValueError,
            "refuses left_svect='O' together with right_svect='O'",
        ),
        (
            lambda: lapack.gesvd(np.eye(3, 2), left_svect="A", u=np.eye(3, 2)),
            ValueError,
            r"u has shape \(3, 2\), but must have \(3, 3\)",
        ),
        (lambda: lapack.ungqr(np.ones((2, 3)), np.ones(2)), ValueError, "needs n <= m"),
        (lambda: lapack.orgqr(np.ones((3, 2)), np.ones(3)), ValueError, "needs k <= n"),
        (lambda: lapack.gels(np.ones((2, 3)), np.ones(2)), ValueError, r"must have \(3,\)"),
    ],
)
def test_refusal(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("scale", [1e-25, 1e25, 2.0**-140])
def test_norms_are_scaled(device, scale):
    r = manymat.qr(device.put(np.array([[3, 0], [4, 5]]) * scale, "f4"), "r")
    np.testing.assert_allclose(device.get(r).astype(float) / scale, [[-5, -4], [0, 3]], rtol=1e-6)


def test_subnormal_spectra(device):
    a, tiny = np.kron(np.eye(5), [[2, 1], [1, 2]]), 2.0**-1060
    expected = [1] * 5 + [3] * 5
    assert (device.get(manymat.eigvalsh(device.put(a * tiny))) / tiny).tolist() == expected
    assert (device.get(manymat.svdvals(device.put(a * tiny))) / tiny).tolist() == expected[::-1]
    x = manymat.lstsq(device.put(a * tiny), device.put(np.full(10, 3 * tiny)))[0]
    np.testing.assert_allclose(device.get(x), 1, rtol=1e-14)


@pytest.mark.parametrize("m", [10, 1100])
@pytest.mark.parametrize("scale", [2.0**-1070, 2.0**1021])
def test_gels_at_the_ends_of_the_range(device, m, scale):
    a = np.eye(m, 9) + 3 * (np.arange(m)[:, None] % 9 <= np.arange(9))
    b = device.put(a[:, :2] * scale)
    assert not lapack.gels(device.put(a * scale), b)
    np.testing.assert_allclose(device.get(b)[:9], np.eye(9, 2), atol=1e-13)


def test_hermitian_means_the_lower_triangle(device):
    a = matrices(2, 10, 10)
    assert_same(
        device, manymat.pinv(device.put(a), hermitian=True), np.linalg.pinv(a, hermitian=True)
    )
    found = manymat.svd(device.put(a), compute_uv=False, hermitian=True)
    assert_same(device, found, np.linalg.svd(a, compute_uv=False, hermitian=True))


@pytest.mark.devices("wave32", "gpu")
def test_slow_neighbours_change_no_bits(device):
    """Nearly unitary matrices have many pairs of columns on the verge of turning."""
    others = matrices(300, 8, 8, dtype="complex64")
    a = np.linalg.qr(others)[0] + 8e-8 * others[::-1]
    mixed = np.stack([a, others], 1)
    alone, among = (
        device.get(manymat.svdvals(device.put(x))) for x in (np.stack([a, a], 1), mixed)
    )
    np.testing.assert_array_equal(alone[:, 0], among[:, 0])


def test_limits_are_what_the_headers_have_room_for():
    headers = {
        "eig.hpp": ("eig", "eigvals"),
        "eigen/memory.hpp": ("eigh", "eigvalsh", "syev"),
        "svd/factors.hpp": ("svd", "gesvd", "svd_full", "svdvals", "pinv", "lstsq", "gelsy"),
    }
    for header, names in headers.items():
        text = (ROOT / "templates/include/manymat" / header).read_text()
        (room,) = re.findall(r"^constexpr int \w+ = (\d+);", text, re.MULTILINE)
        for name in names:
            assert [limit for _, limit in ROUTINES[name].limits.values()] == [(int(room),)]


def test_taus_as_a_pointer_array(device):
    a = matrices(3, 11, 9)
    h, taus = device.put(a), [device.xp.zeros(9) for _ in a]
    lapack.geqrf(manymat.PointerBatch(list(h)), tau=manymat.PointerBatch(taus))
    assert_stable(raw_qr_residual(a, device.get(h), np.array([device.get(tau) for tau in taus])))


@pytest.mark.parametrize(
    ("function", "n", "change", "info"),
    [
        (manymat.eigh, 4, {"most_sweeps = 30": "most_sweeps = 1"}, 6),
        (manymat.eigh, 8, {"sweeps_per_order = 30": "sweeps_per_order = 0"}, 7),
        (manymat.svdvals, 4, {"most_sweeps = 60": "most_sweeps = 1"}, 1),
    ],
)
def test_cap_is_reported(function, n, change, info):
    a = np.array([definite(n, n), np.eye(n)])
    with edited_emulator(32, change):
        result, found = function(a, return_info=True)
        with pytest.raises(manymat.LinAlgError, match="did not converge in 1 of 2"):
            function(a)
    values = result[0] if isinstance(result, tuple) else result
    np.testing.assert_array_equal(values, [[np.nan] * n, [1] * n])
    assert found.tolist() == [info, 0]


@pytest.mark.slow
def test_order_512(device):
    a = matrices(1, 512, 512)
    graded = np.linalg.qr(a)[0] * np.geomspace(1, 1e-14, 512) @ np.linalg.qr(adjoint(a))[0]
    assert_stable(
        eigh_residual(a + adjoint(a), *device.get(tuple(manymat.eigh(device.put(a + adjoint(a))))))
    )
    assert_stable(svd_residual(graded, *device.get(tuple(manymat.svd(device.put(graded))))))


@pytest.mark.devices("cpu", "wave32", "gpu")
def test_one_matrix_shared_by_a_crew(device):
    size = 80 if device.name == "wave32" else 300
    a, spd, b = (
        matrices(1, size + 50, size),
        definite(1, 2 * size, 2 * size),
        matrices(1, 2 * size, 3),
    )
    q, r = device.get(tuple(manymat.qr(device.put(a), "complete")))
    assert_stable(np.maximum(factors_residual(a, q, r), orthogonality_residual(q)))
    x = device.put(b)
    assert not lapack.posv(device.put(spd), x).any()
    assert_stable(solve_residual(spd, b, device.get(x)))


@pytest.mark.devices("gpu")
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_at_the_limit_and_very_tall(device, dtype):
    a = matrices(1, 1024, 1024, dtype=dtype)
    hermitian = a + adjoint(a)
    assert_stable(eigh_residual(hermitian, *device.get(tuple(manymat.eigh(device.put(hermitian))))))
    for a in (matrices(1, 1024, 1024, dtype="float32"), matrices(2, 50_000, 6, dtype=dtype)):
        b = matrices(len(a), a.shape[1], 1, dtype=a.dtype)
        assert_least_squares(a, b, device.get(manymat.lstsq(device.put(a), device.put(b), 1e-7)[0]))
        q, r = device.get(tuple(manymat.qr(device.put(a))))
        assert_stable(np.maximum(factors_residual(a, q, r), orthogonality_residual(q)))
