"""A fused function's arguments, results and failures."""

import pickle
import threading

import numpy as np
import pytest

import manymat
from support.fusing import assert_as_vectorize, assert_close, in_several_calls, random_arrays
from support.traced_subset import definite

KALMAN = "(n),(n,n),(m),(m,n),(m,m)->(n),(n,n)"


def kalman(x, p, z, h, r):
    gain = np.linalg.solve(h @ p @ h.T + r, h @ p).T
    return x + gain @ (z - h @ x), p - gain @ h @ p


@manymat.fuse("(n,n),(n),()->(n)")
def shifted(a, b, shift, sign=1):
    return np.linalg.solve(a + sign * shift * np.eye(len(a)), b)


def kalman_inputs(dtype, n, m):
    x, p, z, h, r = random_arrays(dtype, (n,), (n, n), (m,), (m, n), (m, m), batch=(37,))
    return x, (p @ p.conj().mT / n).astype(dtype), z, h, (r / m + 2 * np.eye(m)).astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "n", "m"),
    [
        ("float32", 6, 3),
        *(pytest.param(*x, marks=pytest.mark.slow) for x in [("complex128", 32, 32)]),
    ],
)
def test_kalman_is_one_launch(device, dtype, n, m, monkeypatch, capfd):
    monkeypatch.setenv("MANYMAT_LAYER", "1")
    assert_as_vectorize(kalman, KALMAN, *kalman_inputs(dtype, n, m), device=device, epsilons=1000)
    assert capfd.readouterr().err.count("manymat: ") == 1


def test_larger_orders_take_several_calls():
    with in_several_calls(limit=4000):
        fused = assert_as_vectorize(kalman, KALMAN, *(inputs := kalman_inputs("f8", 200, 3)))
        assert "several calls, because a product" in fused.explain(*inputs)


def test_strides_and_broadcasting(device):
    x, p, z, h, r = kalman_inputs("float32", 6, 3)
    views = [lambda x: x[:4, None], lambda p: p[::-7][:5].swapaxes(1, 2), lambda z: z[0, ::-1]]
    views += [lambda h: h.T.copy().T[:5], lambda r: r[:1]]
    arrays = list(zip(views, (x, p, z, h, r), strict=True))
    found = manymat.fuse(KALMAN)(kalman)(*(view(device.put(a)) for view, a in arrays))
    wanted = np.vectorize(kalman, signature=KALMAN)(*(view(a) for view, a in arrays))
    assert_close(device.get(found), wanted, "float32")


def test_a_number_is_read_at_run_time():
    a, b = np.diag([1.0, 3]), np.ones(2)
    assert [shifted(a, b, x)[0] for x in (1, 3.0, np.float32(7), np.array(0.0))] == [
        1 / 2,
        1 / 4,
        1 / 8,
        1,
    ]
    assert shifted(a, b, [1, 3]).tolist() == [[1 / 2, 1 / 4], [1 / 4, 1 / 6]]
    assert len({shifted.explain(a, b, x) for x in (1, 3.0, np.ones(4))}) == 1
    assert shifted(shift=2, b=b, a=a, sign=-1).tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("a", "b", "shift", "wanted"),
    [
        ("f4", "f4", np.float64(2), "f4"),
        ("f4", "?", 2, "f4"),
        ("f4", "f8", 2, "f8"),
        ("f4", "i4", 2, "f8"),
        ("f4", "f4", 2j, "c8"),
        ("f8", "c8", 2, "c16"),
        (">f4", "f4", True, "f4"),
    ],
)
def test_precision_follows_the_arrays(a, b, shift, wanted):
    with in_several_calls():
        scaled = manymat.fuse("(n,n),(n),()->(n)")(lambda a, b, s: (a + 0.5 * np.eye(2)) @ b * s)
        found = scaled(np.eye(2, dtype=a), np.ones(2, b), shift)
    assert found.dtype == wanted
    assert found.tolist() == [1.5 * shift] * 2


def test_results_of_other_kinds_and_ranks(device):
    def function(t, x, turn):
        return (t * x).transpose(2, 0, 1), x > 0, np.exp(1j * turn * x).sum(), 3, x

    arrays = random_arrays("float32", (2, 3, 4), (4,), ())
    assert_as_vectorize(function, "(i,j,k),(k),()->(k,i,j),(k),(),(),(k)", *arrays, device=device)


def test_empty_batches_and_axes():
    assert shifted(np.zeros((0, 2, 2)), np.ones(2), 1.0).shape == (0, 2)
    total = manymat.fuse("(n),(m)->(),(n)")(lambda x, y: (x.sum() + y.prod(), 2 * x))
    sums, doubled = total(np.zeros((3, 0)), np.array([2.0, 4]))
    assert (sums.tolist(), doubled.shape) == ([8, 8, 8], (3, 0))


def test_failure_stays_in_its_problem(device):
    a, b = (
        device.put([np.eye(2), [[0, 2], [3, 5]], -np.eye(2), 3 * np.eye(2)]),
        device.put([2.0, 4]),
    )
    with pytest.raises(manymat.LinAlgError, match=r"Singular matrix in 2 of 4 .* index 1") as error:
        shifted(a, b, 1.0)
    x, info = device.get(shifted(a, b, 1.0, return_info=True))
    assert info.tolist() == device.get(error.value.info).tolist() == [0, 2, 1, 0]
    np.testing.assert_array_equal(x, [[1, 2], [np.nan] * 2, [np.nan] * 2, [0.5, 1]])
    np.testing.assert_array_equal(device.get(shifted(a, b, 1.0, check=False)), x)


def test_single_precision_gets_a_second_try():
    a = np.array([np.eye(2), [[1, 1], [1, 1 + 2**-23]]], "float32")
    b = np.array([1, 1 + 2**-23], "float32")
    assert shifted(a, b, 0, return_info=True)[1].tolist() == [0, 2]
    assert shifted(a, b, 0)[1].tolist() == [0, 1]


def test_a_call_inside_can_keep_its_failure():
    @manymat.fuse("(n,n)->(n,n),()")
    def root_or_identity(a):
        np.linalg.inv(0 * a)  # dead work fails nothing
        c, info = manymat.cholesky(a, return_info=True)
        return np.where(info == 0, c, np.eye(2)), info

    with in_several_calls():
        c, info = root_or_identity([4 * np.eye(2), -np.eye(2)])
    assert (c[:, 0, 0].tolist(), info.tolist()) == ([2, 1], [0, 1])


def test_out():
    a, b = np.diag([1.0, 3]), np.ones(2)
    assert shifted(a, b, 1, out=b) is b
    assert b.tolist() == [1 / 2, 1 / 4]
    with pytest.raises(ValueError, match="out must have arrays like the results: float64"):
        shifted(a, b, 1, out=np.ones(2, "f4"))


def test_one_fused_function_calls_another():
    def function(a, b):
        return shifted(definite(a), b, np.arange(5.0)).T @ shifted(
            a[0, 0] ** 2 * np.eye(5), np.ones(5), 1
        )

    with in_several_calls():
        fused = assert_as_vectorize(function, "(n,n),(n)->(n)", *random_arrays("f8", (2, 2), (2,)))
        with pytest.raises(manymat.LinAlgError):
            manymat.fuse("(n,n)->(n)")(lambda a: shifted(a, a[0], np.arange(2.0))[0])(-np.eye(2))
    assert "a loop of 5 steps" in fused.explain(np.eye(2), np.ones(2))


def test_a_matrix_is_factored_once(device):
    def function(a, b):
        x = np.linalg.solve(a, np.linalg.solve(a.conj().T, b))
        return x + np.linalg.inv(a)[0] / np.linalg.det(a) * np.linalg.slogdet(a)[0]

    n = {"cpu": 3, "wave32": 4}.get(device.name, 10)
    a, b = random_arrays("complex64", (n, n), (n,))
    a = a / n + np.eye(n, dtype="f4")
    fused = assert_as_vectorize(function, "(n,n),(n)->(n)", a, b, device=device)
    work = fused.explain(a, b, target="cpu").partition("work:")[2]
    assert f"1 lu_balanced of {n} x {n}" in work
    assert {"solve", "inv", "det", "slogdet"}.isdisjoint(work.split())

    # Rows of far-apart scales are balanced, as `solve` balances them.
    scales = np.float32(2.0 ** np.linspace(-100, 100, n))[:, None]
    twice = manymat.fuse("(n,n),(n,k)->(n,k),()")(
        lambda a, b: (np.linalg.solve(a, b), np.linalg.det(a))
    )
    found = device.get(twice(device.put(a * scales), device.put(b[..., None] * scales)))
    assert_close(found[0], np.linalg.solve(a, b[..., None]), "float32")


@pytest.mark.devices("wave32", "gpu")
def test_a_teams_calls_read_inputs_and_values_on_chip(device):
    def both(a, b):
        return np.linalg.solve(a.T, b) + np.linalg.solve(np.linalg.cholesky(a @ a.T), b)

    a, b = random_arrays("float32", (12, 12), (12, 3), batch=(3,))
    assert_as_vectorize(
        both, "(n,n),(n,k)->(n,k)", a + 4 * np.eye(12, dtype="f4"), b, device=device
    )


def test_pickles():
    assert pickle.loads(pickle.dumps(shifted)) is shifted
    copy = pickle.loads(pickle.dumps(manymat.fuse(KALMAN)(kalman)))
    assert_close(
        copy(*(inputs := kalman_inputs("float32", 6, 3))),
        np.vectorize(kalman, signature=KALMAN)(*inputs),
        "f4",
    )


def test_other_threads_see_numpy_as_it_is():
    seen, zeros = [], np.zeros

    def look():
        seen.extend(
            [
                np.zeros is zeros,
                type(np.zeros(2)),
                type(np.array([1.0])),
                shifted(np.eye(2), np.ones(2), 1.0)[0],
            ]
        )

    other = threading.Thread(target=look)

    def function(x):
        other.start()
        other.join()
        return np.zeros(2) + x

    with in_several_calls():
        manymat.fuse("()->(n)")(function)(1.0)
    assert seen == [True, np.ndarray, np.ndarray, 0.5]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            (np.eye(2), np.ones(3), 1),
            ValueError,
            r"b has shape \(3,\), but must have \(\.\.\., n\), where n = 2",
        ),
        (
            (np.ones(2), np.ones(2), 1),
            ValueError,
            r"a has shape \(2,\), but must have \(\.\.\., n, n\)",
        ),
        ((np.ones((3, 2, 2)), np.ones((4, 2)), 1), ValueError, r"a has \(3,\), b has \(4,\)"),
        ((np.eye(2), np.ones(2)), TypeError, "takes the inputs a, b, shift, but lacks shift"),
        ((np.eye(2), np.ones(2), 1, 1), TypeError, "but got 4"),
        ((np.eye(2, dtype="f2"), np.ones(2), 1), TypeError, "a has dtype float16"),
        ((np.eye(2), np.ones(2), "1"), TypeError, "shift has dtype"),
    ],
)
def test_wrong_argument(arguments, error, message):
    with pytest.raises(error, match=message):
        shifted(*arguments)


@pytest.mark.parametrize(
    "signature", ["(n)", "(n)->", "n->n", "(n?)->()", "(n,)->()", "(n)->()->()"]
)
def test_wrong_signature(signature):
    with pytest.raises(ValueError, match="is not a signature such as"):
        manymat.fuse(signature)


def test_wrong_function():
    with pytest.raises(TypeError, match="takes a signature first"):
        manymat.fuse(kalman)
    with pytest.raises(TypeError, match="has a keyword `check`"):
        manymat.fuse("()->()")(lambda x, check=True: x)
    with pytest.raises(
        ValueError, match=r"result 0 has shape \(1,\), but .* says \(n\), where n = 2"
    ):
        manymat.fuse("(n)->(n)")(lambda x: x[1:])(np.ones(2))
    with pytest.raises(ValueError, match="gives 2 results, but its signature has 1"):
        manymat.fuse("(n)->(n)")(lambda x: (x, x))(np.ones(2))
