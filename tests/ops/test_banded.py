import numpy as np
import pytest
import scipy.linalg

import manymat
from manymat._ops.op import OPS
from manymat._ops.residuals import THRESHOLD
from support.fusing import assert_close, random_arrays

pytestmark = pytest.mark.devices("cpu", "gpu")


@pytest.mark.parametrize("widths", [(0, 0), (1, 1), (2, 0), (0, 3), (1, 2), (7, 4)])
def test_as_scipy(device, widths):
    ab, b = random_arrays("float64", (sum(widths) + 1, 6), (6, 2))
    ab[:, widths[1]] += 2
    found = manymat.solve_banded(widths, device.put(ab), device.put(b[0]))
    expected = np.array([scipy.linalg.solve_banded(widths, each, b[0]) for each in ab])
    assert_close(device.get(found), expected, "float64")


def test_long_system_that_needs_exchanges(device):
    n = 100_000
    x = np.arange(n) % 7.0
    b = np.r_[0, x[:-1]] + np.r_[x[1:], 0]
    ones = device.put(np.ones(n - 1))
    found = manymat.solve_tridiagonal(ones, device.put(np.zeros((2, n))), ones, device.put(b))
    # Exchanges are exact here. A GPU's rotations are not, and the condition is about n.
    error = 0 if device.name == "cpu" else 30 * n * np.finfo(float).eps
    assert abs(device.get(found) - x).max() <= error


@pytest.mark.parametrize(("dtype", "half", "n"), [("float32", 1, 300), ("complex128", 2, 45)])
@pytest.mark.devices("cpu", "wave32", "wave64", "gpu")
def test_several_chunks_in_any_layout(device, dtype, half, n):
    ab, b = random_arrays(dtype, (2 * half + 1, n), (n, 4), batch=(37,))
    x = device.get(manymat.solve_banded((half, half), device.put(ab), device.put(b)))
    assert OPS["solve_banded"].residual(ab.mT, b, x).max() < THRESHOLD
    batch_last = [device.put(np.moveaxis(y, 0, -1).copy()) for y in (ab, b)]
    ab, b = (y.transpose(2, 0, 1) for y in batch_last)
    manymat.solve_banded((half, half), ab, b, out=b)
    np.testing.assert_array_equal(device.get(b), x)


@pytest.mark.parametrize(
    ("dtype", "half", "n"), [("complex64", 1, 4100), ("float64", 2, 700), ("float32", 1, 401)]
)
@pytest.mark.devices("wave32", "gpu")
def test_long_system_in_parts(device, dtype, half, n):
    ab, b = random_arrays(dtype, (2 * half + 1, n), (n, 1), batch=(5,))
    ab[1] = np.array([0, -1, 2, -1, 0])[2 - half : 3 + half, None]
    ab[2], ab[2, half, [0, -1]] = ab[1], 1  # with these ends it is singular
    ab[3, half, ::50] = 1e30
    ab[4, half, n // 3] = np.nan
    x, info = device.get(
        manymat.solve_banded((half, half), device.put(ab), device.put(b), return_info=True)
    )
    assert info.tolist() == [0, 0, n, 0, 0]
    assert np.isnan(x[[2, 4]]).all()
    assert OPS["solve_banded"].residual(ab[:2].mT, b[:2], x[:2]).max() < THRESHOLD
    pinned = scipy.linalg.solve_banded((half, half), ab[3].astype(complex), b[3])
    assert abs(x[3] - pinned).max() < 1e4 * np.finfo(dtype).eps * abs(pinned).max()
    sides = device.put(b)
    manymat.solve_banded((half, half), device.put(ab), sides, out=sides, check=False)
    np.testing.assert_array_equal(device.get(sides), x)


@pytest.mark.devices("wave64", "gpu")
def test_systems_that_share_a_wave(device):
    n = 70
    dl, d, du, b = random_arrays("float64", (n - 1,), (n,), (n - 1,), (n, 1), batch=(11,))
    dl[[2, 5]], du[[2, 5]], d[[2, 5]] = -1, -1, np.r_[1, [2] * (n - 2), 1]
    d[6, 9] = np.inf
    inputs = [device.put(each) for each in (dl, d, du, b)]
    x, info = device.get(manymat.solve_tridiagonal(*inputs, out=inputs[3], return_info=True))
    assert info.tolist() == [n * (k in (2, 5)) for k in range(11)]
    assert np.isnan(x[[2, 5, 6]]).all()
    regular = (np.delete(each, [2, 5, 6], 0) for each in (dl, d, du, b, x))
    assert OPS["solve_tridiagonal"].residual(*regular).max() < THRESHOLD
    alone = manymat.solve_tridiagonal(*(device.put(each[3]) for each in (dl, d, du, b)))
    np.testing.assert_array_equal(device.get(alone), x[3])


@pytest.mark.parametrize("half", [1, 5])
def test_proportional_rows_are_singular(device, half):
    """A fused multiply-add would leave the rounding of 1 / 3 as a pivot."""
    ab = np.zeros((2 * half + 1, 2))
    ab[half - 1 : half + 2] = [[0, 2], [1, 6], [3, 0]]
    with pytest.raises(manymat.LinAlgError, match="Singular"):
        manymat.solve_banded((half, half), device.put(ab), device.put(np.ones(2)))


def test_failures(device):
    d, side = device.put([[2, 2, 2], [1, 2, 1], [1, np.nan, 1]]), device.put([-1, -1])
    x, info = manymat.solve_tridiagonal(side, d, side, device.put([1, 0, 1]), return_info=True)
    assert_close(device.get(x)[0], np.ones(3), "float64")
    assert np.isnan(device.get(x)[1:]).all()
    assert info.tolist() == [0, 3, 0]
    with pytest.raises(manymat.LinAlgError, match="Singular matrix in 1 of 3"):
        manymat.solve_tridiagonal(side, d, side, d[0])


def test_least_orders_and_mistakes():
    assert manymat.solve_tridiagonal([], [4], [], [2]).tolist() == [0.5]
    assert manymat.solve_tridiagonal([], [], [], []).shape == (0,)
    with pytest.raises(ValueError, match=r"dl has shape \(3,\), but must have \(..., 2\)"):
        manymat.solve_tridiagonal([1, 1, 1], [4, 4, 4], [1, 1], [1, 2, 3])
    with pytest.raises(ValueError, match="ab has 2 rows, but must have l"):
        manymat.solve_banded((1, 1), np.ones((2, 3)), np.ones(3))
    with pytest.raises(ValueError, match="b has shape"):
        manymat.solve_banded((1, 1), np.ones((3, 4)), np.ones(3))
