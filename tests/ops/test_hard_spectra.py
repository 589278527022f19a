"""Eigenvalues and the SVD on the spectra that trouble their iterations, on each side of a change
of method."""

import numpy as np
import pytest
import scipy.linalg

import manymat
from manymat._ops import residuals
from support.devices import edited_cpu, edited_emulator
from support.spectra import hard_spectra
from support.zoo import assert_stable

SLOW = [pytest.param(dtype, marks=pytest.mark.slow) for dtype in ("complex64", "complex128")]
pytestmark = pytest.mark.devices("cpu", "gpu")


def orders(device):
    return (7, 12, 24, 33, 70, 131) + (9, 16, 32, 64, 128, 300) * (device.name == "gpu")


@pytest.mark.parametrize("dtype", ["float32", "float64", *SLOW])
def test_eigh(device, dtype):
    for n in orders(device):
        a = np.array([*hard_spectra(n, dtype).values()])
        w, v = device.get(tuple(manymat.eigh(device.put(a))))
        assert_stable(residuals.eigh_residual(a, w, v))
        w = device.get(manymat.eigvalsh(device.put(a)))
        assert_stable(residuals.values_residual(a, w, np.linalg.eigvalsh))
        alone = device.get(manymat.eigh(device.put(a[4:5]))[1])
        assert alone.tobytes() == v[4:5].tobytes()


@pytest.mark.parametrize("dtype", ["float32", "float64", *SLOW])
def test_svd(device, dtype):
    for n in orders(device):
        a = np.array([*hard_spectra(n, dtype).values()])
        bidiagonal = np.triu(np.tril(a, 1))
        for b in (a, bidiagonal, bidiagonal.swapaxes(1, 2), a[:, ::-1, : n * 3 // 4]):
            b = b[abs(b).max((1, 2)) > 0]
            u, s, vh = device.get(tuple(manymat.svd(device.put(b), full_matrices=False)))
            assert_stable(residuals.svd_residual(b, u, s, vh))


@pytest.mark.slow
@pytest.mark.devices("wave32", "gpu")
def test_slender_svd(device):
    a = np.array([*hard_spectra(70, "complex64").values(), np.full((70, 70), np.nan)], "F")[..., :9]
    for b in (a, a.mT):
        found = device.get(tuple(manymat.svd(device.put(b), full_matrices=False)))
        assert all(np.isnan(x[-1]).all() for x in found)
        assert_stable(residuals.svd_residual(b[:-1], *(x[:-1] for x in found)))
        s = device.get(manymat.svdvals(device.put(b[:-1])))
        assert_stable(residuals.values_residual(b[:-1], s, residuals.reference_singular_values))


@pytest.mark.parametrize("n", [12, 40, 150])
def test_blocks_keep_their_own_scales(device, n):
    """As in LAPACK, which splits the matrix."""
    block = np.random.default_rng(0).standard_normal((n // 2, n // 2))
    block = block @ block.T + np.eye(n // 2)
    expected = np.outer([1e-20, 1], np.linalg.eigvalsh(block)).ravel()
    for scales in ([1, 1e-20], [1e-20, 1]):
        a = device.put(np.kron(np.diag(scales), block))
        np.testing.assert_allclose(device.get(manymat.eigh(a)[0]), expected, rtol=1e-12)
        np.testing.assert_allclose(device.get(manymat.svdvals(a))[::-1], expected, rtol=1e-12)


@pytest.mark.parametrize("kind", ["even", "uneven", "low rank"])
def test_large_fit_is_accurate_in_each_column(device, kind):
    rng = np.random.default_rng(0)
    a = rng.standard_normal((90, 70))
    a = a[:, np.arange(70) % 5] if kind == "low rank" else a
    scales = np.geomspace(1, 1e-9 if kind == "uneven" else 1, 70)
    b = rng.standard_normal(90)
    x, _, rank, _ = device.get(manymat.lstsq(device.put(a * scales), device.put(b)))
    assert rank == (5 if kind == "low rank" else 70)
    np.testing.assert_allclose(x * scales, np.linalg.lstsq(a, b)[0], atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_divide_and_conquer(dtype, tables_in, tmp_path):
    """A GPU's method for large matrices, on the CPU, as the emulator would take minutes."""
    routines = "{eigh: [{kernel: blocked}], svd_full: [{kernel: blocked}]}"
    (tmp_path / "cpu.yaml").write_text(f"format: 1\ntargets: [cpu]\nroutines: {routines}\n")
    tables_in(tmp_path)
    for n in (5, 33, 131):
        a = np.array([*hard_spectra(n, dtype).values()])
        assert_stable(residuals.eigh_residual(a, *manymat.eigh(a)))
        for b in (a, np.triu(np.tril(a, 1)), a[:, : n * 3 // 4, ::-1]):
            b = b[abs(b).max((1, 2)) > 0]
            assert_stable(residuals.svd_residual(b, *manymat.svd(b)))
    block = np.random.default_rng(0).standard_normal((40, 40)) + 20 * np.eye(40)
    tiny = float(np.finfo(dtype).eps) ** 1.25  # lost to any tolerance from the other block's size
    apart = scipy.linalg.block_diag(tiny * block[:29, :29], block).astype(dtype)
    wanted = np.r_[np.linalg.svdvals(block), tiny * np.linalg.svdvals(block[:29, :29])]
    np.testing.assert_allclose(manymat.svd(apart)[1], wanted, rtol=100 * np.finfo(dtype).eps)
    diagonal = np.array([3, -2, 1, 1e-20, 0], dtype)
    assert manymat.svd(np.diag(diagonal))[1].tolist() == abs(diagonal).tolist()


@pytest.mark.slow
def test_cap_is_reported_for_a_large_matrix():
    a = np.array([hard_spectra(66, "float64")["hollow"], np.eye(66)])
    with edited_emulator(32, {"most_steps = 100": "most_steps = 1"}):
        for function in (manymat.eigh, manymat.svd):
            results, info = function(a, return_info=True)
            assert info.tolist() == [1, 0]
            assert all(np.isnan(x[0]).all() and np.isfinite(x[1]).all() for x in results)


@pytest.mark.slow
def test_cap_is_reported_on_a_cpu():
    a = np.array([hard_spectra(66, "float64")["hollow"], np.eye(66)])
    with edited_cpu({"sweeps_per_order = 30": "sweeps_per_order = 0"}):
        for function in (manymat.eigh, manymat.svd):
            results, info = function(a, return_info=True)
            assert (info != 0).tolist() == [True, False]
            assert all(np.isnan(x[0]).all() and np.isfinite(x[1]).all() for x in results)
