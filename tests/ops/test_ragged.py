import numpy as np
import pytest
import scipy.linalg

import manymat
from manymat import Ragged
from manymat._linalg import ragged

pytestmark = pytest.mark.devices("cpu", "gpu")
ORDERS = [3, 1, 4, 0, 2, 4, 3]


def problems(*widths, rows=ORDERS):
    rng = np.random.default_rng(len(widths))
    return [rng.standard_normal((n, *(own[k] for own in widths))) for k, n in enumerate(rows)]


def assert_each(device, found, expected):
    for x, y in zip(found.to_list() if isinstance(found, Ragged) else found, expected, strict=True):
        np.testing.assert_allclose(device.get(x), y, atol=1e-11, strict=True)


def test_as_one_at_a_time(device):
    a, vectors, sides = problems(ORDERS), problems(), problems([1, 2, 3, 1, 0, 2, 2])
    definite = [x @ x.T + np.eye(len(x)) for x in a]
    on_a, on_vectors, on_sides, on_definite = (
        Ragged.from_list(map(device.put, x)) for x in (a, vectors, sides, definite)
    )
    factors, root = manymat.lu_factor(on_a), manymat.cholesky(on_definite)
    for found, expected in [
        (manymat.inv(on_a), map(np.linalg.inv, a)),
        (manymat.det(on_a), map(np.linalg.det, a)),
        (manymat.slogdet(on_a).sign, np.sign([*map(np.linalg.det, a)])),
        (manymat.solve(on_a, on_vectors), map(np.linalg.solve, a, vectors)),
        (factors[0], (scipy.linalg.lu_factor(x)[0] for x in a)),
        (manymat.lu_solve(factors, on_sides), map(np.linalg.solve, a, sides)),
        (root, map(np.linalg.cholesky, definite)),
        (manymat.cho_solve((root, True), on_sides), map(np.linalg.solve, definite, sides)),
        (manymat.matmul(on_a, on_sides), map(np.matmul, a, sides)),
    ]:
        assert_each(device, found, expected)


@pytest.mark.devices("wave32", "gpu")
def test_a_gpu_pads_on_chip(device, monkeypatch):
    monkeypatch.delattr(ragged, "_padded_in_memory")
    orders = [3, 0, 13, 1, 16, 4, 14] + [5, 8, 9, 17, 31, 33, 48, 49, 64] * (device.name == "gpu")
    a, b = problems(orders, rows=orders), problems(rows=orders)
    definite = [x @ x.T + np.eye(len(x)) for x in a]
    on_a, on_b, on_definite = (Ragged.from_list(map(device.put, x)) for x in (a, b, definite))
    factors = manymat.lu_factor(on_a)
    assert_each(device, factors[1], (scipy.linalg.lu_factor(x)[1] for x in a))
    assert_each(device, manymat.lu_solve(factors, on_b), map(np.linalg.solve, a, b))
    assert_each(device, manymat.inv(on_a), map(np.linalg.inv, a))
    assert_each(device, manymat.slogdet(on_a)[1], (np.linalg.slogdet(x)[1] for x in a))
    assert_each(device, manymat.cholesky(on_definite), map(np.linalg.cholesky, definite))


@pytest.mark.devices("cpu", "wave64", "gpu")
def test_failure_keeps_its_index(device):
    a = Ragged.from_list(map(device.put, [1e-200 * np.eye(3), [[2.0]], np.ones((3, 3)), [[0.0]]]))
    x, info = manymat.inv(a, return_info=True)
    assert info.tolist() == [0, 0, 2, 1]
    assert [bool(np.isnan(each).all()) for each in x.to_list()] == [False, False, True, True]
    with pytest.raises(manymat.LinAlgError, match="2 of 4 problems, the first at batch index 2"):
        manymat.inv(a)


def test_no_problems():
    assert manymat.inv(Ragged.from_list([])).to_list() == []


SQUARES, VECTORS = Ragged.from_list([np.eye(1), np.eye(3)]), Ragged(np.ones(4), [[1], [3]])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: Ragged(np.ones(6), [[2, 2], [2, 2], [1, 1]]),
            ValueError,
            r"shapes\[1\] = .* past",
        ),
        (lambda: Ragged(np.ones(6), [[2, 2], [-1, -2]]), ValueError, r"shapes\[1\] .* negative"),
        (lambda: Ragged(np.ones(6), [[2, 2]]), ValueError, "end after 4 entries, but data has 6"),
        (lambda: Ragged(np.ones(4), [[2.0, 2]]), TypeError, "must hold integers"),
        (lambda: Ragged.from_list([np.eye(2), np.ones(2)]), ValueError, r"arrays\[1\] has shape"),
        (
            lambda: manymat.inv(Ragged(np.ones(3), [[1, 1], [1, 2]])),
            ValueError,
            r"a\[1\] has shape",
        ),
        (lambda: manymat.solve(SQUARES, Ragged(np.ones(3), [[1], [2]])), ValueError, r"b\[1\] has"),
        (lambda: manymat.solve(SQUARES, Ragged(np.ones(1), [[1]])), ValueError, "has 2 problems"),
        (lambda: manymat.solve(SQUARES, np.ones(4)), TypeError, "b must be one too"),
        (lambda: manymat.eigh(SQUARES), TypeError, "takes none"),
        (lambda: manymat.svd(SQUARES), TypeError, "does not take a Ragged"),
        (
            lambda: manymat.lu_solve((SQUARES, Ragged([1, 0, 1, 2], VECTORS.shapes)), VECTORS),
            ValueError,
            "piv is out of range",
        ),
    ],
)
def test_refusal(call, error, message):
    with pytest.raises(error, match=message):
        call()
