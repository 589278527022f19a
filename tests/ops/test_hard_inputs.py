"""Inputs on which other batched libraries have been reported to fail."""

import numpy as np
import pytest

import manymat
from manymat._backends import gpu
from support.calls import CALLS, each_array, every_op, inputs_for, leaves

M = np.array([[2.0, 1], [1, 1]])


@pytest.mark.devices("cpu", "gpu")
def test_over_65535_matrices(device):
    k = np.arange(1.0, 70002)
    x = manymat.solve(device.put(M * k[:, None, None]), device.put([3, 2]))
    np.testing.assert_allclose(device.get(x), np.stack([1 / k, 1 / k], 1), rtol=1e-14)


@pytest.mark.devices("cpu", "gpu")
@every_op
def test_large_batch_repeats_a_small_ones_bits(device, name):
    few, times = inputs_for(name, (7,)), 10_001
    many = each_array(lambda x: np.concatenate([x] * times), few)
    results = (leaves(device.get(CALLS[name](*each_array(device.put, x)))) for x in (few, many))
    for small, large in zip(*results, strict=True):
        assert large.tobytes() == small.tobytes() * times


@pytest.mark.devices("wave64", "gpu")
def test_batch_split_among_launches(device, monkeypatch):
    monkeypatch.setattr(gpu, "MOST_THREADS", 256)
    k = 2.0 ** (np.arange(700) % 9)
    np.testing.assert_array_equal(device.get(manymat.det(device.put(M * k[:, None, None]))), k * k)


@pytest.mark.devices("cpu", "gpu")
def test_same_factors_every_time(device):
    a = device.xp.tile(device.put([[1, 2, 0], [4, 4, 4], [2, 6, 4]], "f4"), (10**6, 1, 1))
    expected = device.put([[4, 4, 4], [0.5, 4, 2], [0.25, 0.25, -1.5]], "f4")
    for _ in range(20):
        lu, piv = manymat.lu_factor(a)
        assert (lu == expected).all()
        assert (piv == device.put([1, 2, 2])).all()


def test_stale_memory(device):
    for count in (7, 300, 2, 1025):
        with device.stale_memory():
            x = manymat.solve(device.put([M] * count), device.put([3, 2]))
        np.testing.assert_array_equal(device.get(x), np.ones((count, 2)))


def test_singular_determinant(device):
    a = device.put(np.full((4, 3, 3), 0.5))
    np.testing.assert_array_equal(device.get(manymat.det(a)), [0] * 4)
    np.testing.assert_array_equal(device.get(manymat.slogdet(a)), [[0] * 4, [-np.inf] * 4])


def test_nan_does_not_vanish(device):
    det = manymat.det(device.put([[[4, 1], [np.nan, 3]], [[4, 1], [2, 3]]]))
    np.testing.assert_array_equal(device.get(det), [np.nan, 10])


@pytest.mark.parametrize("n", [4, 12])
def test_nan_does_not_hide_a_pivot(device, n):
    a = np.eye(n)
    a[:4, 0] = [0, np.nan, 0, 5]
    (_, piv), info = device.get(manymat.lu_factor(device.put(a), return_info=True))
    assert info == 0
    assert piv[0] in (1, 3)


def test_subnormals_are_kept(device):
    x = manymat.solve(
        device.put(M * 2.0**-135, "f4"), device.put(np.array([3, 2]) * 2.0**-135, "f4")
    )
    np.testing.assert_array_equal(device.get(x), [1, 1])


@pytest.mark.parametrize(("dtype", "t"), [("f8", 2.0**-1030), ("f4", 2.0**-130)])
def test_subnormal_pivot(device, dtype, t):
    lu, _ = manymat.lu_factor(device.put([[t, 1], [t / 2, 1]], dtype))
    np.testing.assert_array_equal(device.get(lu), [[t, 1], [0.5, 0.5]])


def test_no_closed_formula(device):
    det = manymat.det(device.put(np.full((3, 3), 2**14) + np.eye(3), "f4"))
    assert float(det) == pytest.approx(49153, rel=0.01)


def test_determinant_survives_a_partial_product_out_of_range(device):
    a = np.diag([2.0**-1070, 2.0**1000, 2.0**70])
    for order in ([0, 1, 2], [1, 2, 0]):
        assert float(manymat.det(device.put(a[np.ix_(order, order)]))) == 1


def test_wilkinsons_growth(device):
    """Every pivot ties, and the first of them doubles the last column."""
    n = 70
    a = np.eye(n) - np.tri(n, k=-1)
    a[:, -1] = 1
    lu, piv = device.get(manymat.lu_factor(device.put(a)))
    np.testing.assert_array_equal(piv, np.arange(n))
    np.testing.assert_array_equal(lu[:, -1], 2.0 ** np.arange(n))


def test_complex_pivot(device):
    _, piv = manymat.lu_factor(device.put([[5, 1], [3 + 3j, 2]]))
    np.testing.assert_array_equal(device.get(piv), [1, 1])


def test_empty(device):
    def zeros(*shape):
        return device.xp.zeros(shape)

    np.testing.assert_array_equal(device.get(manymat.det(zeros(3, 0, 0))), [1, 1, 1])
    assert manymat.inv(zeros(0, 4, 4)).shape == (0, 4, 4)
    assert manymat.inv(zeros(3, 0, 0)).shape == (3, 0, 0)
    assert manymat.solve(device.put([M] * 3), zeros(3, 2, 0)).shape == (3, 2, 0)
    ipiv, info = manymat.lapack.getrf(zeros(3, 0, 5))
    assert ipiv.shape == (3, 0)
    np.testing.assert_array_equal(device.get(info), [0, 0, 0])
