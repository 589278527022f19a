"""General eigenproblems that trouble the QR iteration, beside NumPy."""

import numpy as np
import pytest
import scipy.linalg

import manymat
from manymat._ops.op import OPS
from support.devices import edited_emulator
from support.zoo import assert_stable, random

SLOW = [pytest.param(dtype, marks=pytest.mark.slow) for dtype in ("float32", "complex128")]


def hard_matrices(n, dtype):
    rng, eye = np.random.default_rng(n), np.eye(n)
    noise, jordan = random(rng, (n, n), dtype), 2 * eye + np.eye(n, k=1)
    q, cycle = np.linalg.qr(noise)[0], np.roll(eye, 1, 0)
    swaps = np.kron(np.eye(n)[: n // 2 + 1, : n // 2 + 1], [[0, 1], [1, 0]])[:n, :n]
    kinds = [noise, q, cycle, -cycle.T, cycle + 1e-5 * eye, swaps + 1e-4 * cycle, eye, jordan.T]
    kinds += [q @ jordan @ q.conj().T, q @ np.eye(n, k=1) @ q.conj().T, np.ones((n, n))]
    kinds += [noise - noise.T, np.triu(noise), np.sign(noise.real), eye + 1e-7 * noise]
    return np.array([*kinds, scipy.linalg.companion(np.r_[1, noise[0]])], dtype)


@pytest.mark.parametrize("dtype", ["float64", *SLOW])
@pytest.mark.devices("cpu", "wave32", "gpu")
def test_hard_matrices(device, dtype):
    for n in (3, 4, 9) if device.name == "wave32" else (2, 3, 4, 7, 12, 33, 64, 70):
        a = hard_matrices(n, dtype)
        w, v = device.get(tuple(manymat.eig(device.put(a))))
        assert_stable(OPS["eig"].residual(a, w, v))
        assert (w.dtype, v.dtype) == (np.promote_types(dtype, "F"),) * 2
        if a.dtype.kind == "f":
            np.testing.assert_array_equal(np.sort(w), np.sort(w.conj()))
        assert (w[7] == 2).all()  # a triangle's are exact
        for k in (0, 2, 9):  # the others of a wave take more steps, or fewer
            np.testing.assert_array_equal(device.get(manymat.eig(device.put(a[k]))[1]), v[k])
        if device.name != "wave32":
            values = device.get(manymat.eigvals(device.put(a)))
            assert_stable(OPS["eigvals"].residual(a[:: 1 + n // 9], values[:: 1 + n // 9]))


@pytest.mark.devices("cpu", "gpu")
def test_badly_scaled(device):
    a = np.random.default_rng(0).standard_normal((20, 5, 5))
    scales = 2.0 ** np.array([0, 200, -200, 100, -300])
    w, v = device.get(tuple(manymat.eig(device.put(a * scales[:, None] / scales))))
    np.testing.assert_allclose(np.sort(w), np.sort(np.linalg.eigvals(a)), 1e-11)
    unscaled = v / scales[:, None]
    np.testing.assert_allclose(a @ unscaled, unscaled * w[:, None], 1e-9)


@pytest.mark.devices("cpu", "gpu")
def test_roots_of_every_size(device):
    roots = [1e-8, 1e-3, 1, 1e4, 1e9]
    w = device.get(manymat.eigvals(device.put(scipy.linalg.companion(np.poly(roots)))))
    np.testing.assert_allclose(np.sort(w), roots, 1e-12)


@pytest.mark.devices("cpu", "gpu")
def test_what_is_not_finite_stays_alone(device):
    w, v = device.get(tuple(manymat.eig(device.put([[[np.inf, 0], [0, 1]], [[0, -1], [1, 0]]]))))
    assert np.isnan(w[0]).all()
    assert np.isnan(v[0]).all()
    assert w[1].tolist() == [1j, -1j]


@pytest.mark.parametrize("n", [4, 9])
def test_cap_is_reported(n):
    a = np.array([np.roll(np.eye(n), 1, 0), np.eye(n)])
    with edited_emulator(32, {"sweeps_per_order = 30": "sweeps_per_order = 0"}):
        w, info = manymat.eigvals(a, return_info=True)
        with pytest.raises(manymat.LinAlgError, match="did not converge in 1 of 2"):
            manymat.eigvals(a)
    np.testing.assert_array_equal(w, [[np.nan] * n, [1] * n])
    assert info.tolist() == [n, 0]


@pytest.mark.devices("cpu", "wave32", "gpu")
@pytest.mark.parametrize("n", [3, 9])
def test_balancing_ruins_no_vector(device, n):
    a = np.random.default_rng(0).standard_normal((4, n, n)) * np.geomspace(1e-32, 1, n)[:, None]
    w, v = device.get(tuple(manymat.eig(device.put(a))))
    assert_stable(OPS["eig"].residual(a, w, v))
