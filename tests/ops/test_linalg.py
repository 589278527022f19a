"""The NumPy-like functions behave as their originals do."""

import pickle
import re

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import manymat
from manymat._ops.residuals import inverse_residual, lu_residual, solve_residual
from support.zoo import assert_stable, random

pytestmark = pytest.mark.devices("cpu", "gpu")

M = np.array([[2.0, 1], [1, 1]])
M_INVERSE = np.array([[1.0, -1], [-1, 2]])
ONE_BAD = [[[2.0, 0], [0, 4]], [[1, 3], [2, 6]], [[0, 1], [1, 0]]]


def matrices(*shape):
    return random(np.random.default_rng(shape), shape, "float64")


@pytest.mark.devices("cpu", "wave64", "gpu")
@pytest.mark.parametrize("n", [2, 64, 70])
def test_every_function_at_an_order(device, n):
    a, b = matrices(3, n, n), matrices(3, n, 2)
    on_a, on_b = device.put(a), device.put(b)
    factors = manymat.lu_factor(on_a)
    assert isinstance(factors[0], device.xp.ndarray)
    assert_stable(lu_residual(a, *device.get(factors)))
    np.testing.assert_array_equal(device.get(factors[1]), [scipy.linalg.lu_factor(m)[1] for m in a])
    assert_stable(inverse_residual(a, device.get(manymat.inv(on_a))))
    assert_stable(solve_residual(a, b, device.get(manymat.solve(on_a, on_b))))
    assert_stable(solve_residual(a, b, device.get(manymat.lu_solve(factors, on_b))))
    assert_stable(
        solve_residual(a.swapaxes(1, 2), b, device.get(manymat.lu_solve(factors, on_b, 1)))
    )
    np.testing.assert_allclose(device.get(manymat.det(on_a)), np.linalg.det(a), rtol=1e-10)
    result = manymat.slogdet(on_a)
    np.testing.assert_allclose(device.get((result.sign, result.logabsdet)), np.linalg.slogdet(a))


@pytest.mark.parametrize("n", [3, 70])
@pytest.mark.parametrize("trans", [0, 1, 2, "N", "T", "C"])
def test_solve_triangular_as_scipy(device, n, trans):
    a = (matrices(2, n, n) + 1j * matrices(n, n)) / n + 2 * np.eye(n)
    for b, lower, unit in ((matrices(n), False, False), (matrices(n, 9), True, True)):
        x = manymat.solve_triangular(device.put(a), device.put(b), trans, lower, unit)
        expected = [scipy.linalg.solve_triangular(m, b, trans, lower, unit) for m in a]
        np.testing.assert_allclose(device.get(x), expected, atol=1e-14)


def test_singular_triangle(device):
    a, b = device.put([M, [[1, 5], [5, 0]], [[np.nan, 1], [1, 0]]]), device.put([3.0, 1])
    with pytest.raises(manymat.LinAlgError, match="1 of 3 problems, the first at batch index 1"):
        manymat.solve_triangular(a, b)
    x, info = device.get(manymat.solve_triangular(a, b, return_info=True))
    np.testing.assert_array_equal(x, [[1, 1], [np.nan] * 2, [np.nan] * 2])
    assert info.tolist() == [0, 2, 0]
    assert manymat.solve_triangular(a[0], b, out=b) is b
    np.testing.assert_array_equal(device.get(b), [1, 1])
    with pytest.raises(ValueError, match="trans must be 0, 1, 2"):
        manymat.solve_triangular(a, b, trans="X")


@pytest.mark.parametrize("left", [(3,), (2, 3), (4, 1, 2, 3), (0, 3)])
@pytest.mark.parametrize("right", [(3,), (3, 1), (5, 3, 4)])
def test_matmul_as_numpy(device, left, right):
    a, b = (np.arange(np.prod(shape)).reshape(shape) for shape in (left, right))
    expected = (a @ b).astype(float)
    product = manymat.matmul(device.put(a), device.put(b))
    np.testing.assert_array_equal(device.get(product), expected, strict=True)
    out = device.xp.empty(expected.shape)
    assert manymat.matmul(device.put(a), device.put(b), out=out) is out
    np.testing.assert_array_equal(device.get(out), expected)


def test_matmul_keeps_a_subclass():
    class Labelled(np.ndarray):
        pass

    for left, right in ((M.view(Labelled), M[0]), (M.tolist(), M.view(Labelled))):
        assert type(manymat.matmul(left, right)) is Labelled


def test_matmul_in_place_and_refusals(device):
    a = device.put(M)
    manymat.matmul(a, a, out=a)
    np.testing.assert_array_equal(device.get(a), M @ M)
    for other in (a[0, 0], a[:1], a[0, :1]):
        with pytest.raises(ValueError, match=rf"x2 (has|of) shape {re.escape(str(other.shape))}"):
            manymat.matmul(a, other)
    with pytest.raises(ValueError, match=r"out has shape \(2, 2\), but must have \(2,\)"):
        manymat.matmul(a, a[0], out=a)


def test_no_pivoting(device):
    a = device.put([[1.0, 2], [4, 4]])
    lu, piv = manymat.lu_factor(a, pivot=False)
    np.testing.assert_array_equal(device.get(lu), [[1, 2], [4, -4]])
    np.testing.assert_array_equal(device.get(piv), [0, 1])
    np.testing.assert_array_equal(
        device.get(manymat.lu_solve((lu, piv), device.put([3, 8]))), [1, 1]
    )


@pytest.mark.parametrize(
    ("a_type", "b_type"),
    [("i4", "?"), ("f4", "f4"), ("f4", "i1"), ("f4", "c8"), ("f8", "c8"), ("u8", "f4")],
)
def test_promotion(device, a_type, b_type):
    a, b = M.astype(a_type), np.array([1, 0], b_type)
    x, expected = device.get(manymat.solve(device.put(a), device.put(b))), np.linalg.solve(a, b)
    assert x.dtype == expected.dtype
    np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("dtype", ["float16", "longdouble", "object", "U3"])
def test_unsupported_dtypes(dtype):
    with pytest.raises(TypeError, match="a has dtype"):
        manymat.inv(M.astype(dtype))


def test_lists_subclasses_byte_orders_and_misalignment():
    class Tagged(np.ndarray):
        pass

    misaligned = np.zeros(33, np.uint8)[1:].view(float).reshape(2, 2)
    misaligned[...] = M
    for a in (M.tolist(), M.astype(M.dtype.newbyteorder()), misaligned):
        assert manymat.inv(a).dtype == np.float64
        np.testing.assert_array_equal(manymat.inv(a), M_INVERSE)
    np.testing.assert_array_equal(manymat.inv(M, out=misaligned), M_INVERSE)
    assert type(manymat.inv(M.view(Tagged))) is Tagged
    assert type(manymat.solve(M, M.view(Tagged))) is Tagged
    assert type(manymat.solve(M.view(Tagged), M)) is np.ndarray
    assert type(manymat.det(M)) is type(manymat.slogdet(M).logabsdet) is np.float64


def test_other_libraries_arrays_are_not_converted_in_silence():
    class Tensor:
        def __dlpack__(self): ...
        def __array__(self, *args, **kwargs):
            return M

    with pytest.raises(TypeError, match=r"Tensor; convert it with numpy\.asarray"):
        manymat.inv(Tensor())


@pytest.mark.parametrize("function", [manymat.inv, manymat.det, manymat.slogdet])
@pytest.mark.parametrize("shape", [(), (2,), (2, 3), (4, 3, 2)])
def test_not_square(function, shape):
    with pytest.raises(np.linalg.LinAlgError, match=r"must have shape \(\.\.\., n, n\)"):
        function(np.ones(shape))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((), "must be a matrix"),
        ((3,), r"must have \(2,\)"),
        ((3, 1), r"must have \(2, 1\)"),
        ((4, 2), r"batch of vectors, pass b\[\.\.\., None\]"),
        ((5, 2, 1), "do not broadcast"),
    ],
)
def test_right_side_does_not_fit(shape, message):
    with pytest.raises(ValueError, match=message):
        manymat.solve(np.ones((4, 2, 2)), np.ones(shape))


def test_broadcasting(device):
    @given(
        mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0, max_side=3),
        st.booleans(),
    )
    def check(shapes, is_vector):
        a_batch, b_batch = shapes.input_shapes
        a = matrices(*a_batch, 2, 2) + 9 * np.eye(2)
        b = matrices(2) if is_vector else matrices(*b_batch, 2, 3)
        expected = np.linalg.solve(a, b)
        on_a, on_b = device.put(a), device.put(b)
        for x in (manymat.solve(on_a, on_b), manymat.lu_solve(manymat.lu_factor(on_a), on_b)):
            np.testing.assert_allclose(device.get(x), expected, atol=1e-14, strict=True)

    check()


@pytest.mark.devices("cpu", "wave32", "gpu")
@pytest.mark.parametrize("n", [2, 12])
def test_any_strides_give_the_same_bits(device, n):
    def strided(values, order, steps):
        store = device.xp.zeros([2 * values.shape[axis] + 1 for axis in order])
        view = store.transpose(*map(int, np.argsort(order)))[
            tuple(slice(None, None, s) for s in steps)
        ]
        view = view[tuple(map(slice, values.shape))]
        view[...] = values
        return view, store

    a = device.put(matrices(2, 9, n, n))
    expected = device.get(manymat.inv(a))
    layouts = st.tuples(st.permutations(range(4)), st.tuples(*[st.sampled_from([1, -1, 2])] * 4))

    @given(layouts, layouts)
    def check(source, destination):
        out, store = strided(a, *destination)
        assert manymat.inv(strided(a, *source)[0], out=out) is out
        np.testing.assert_array_equal(device.get(out), expected)
        assert np.count_nonzero(device.get(store)) == expected.size

    check()


@pytest.mark.devices("cpu", "wave32", "gpu")
@pytest.mark.parametrize("n", [2, 12, 70])
def test_out_may_be_an_input(device, n):
    a, b = device.put(matrices(5, n, n)), device.put(matrices(5, n, n)[::-1])
    inverse, solution = device.get((manymat.inv(a), manymat.solve(a, b)))
    for which in (0, 1):
        inputs = [a.copy(), b.copy()]
        np.testing.assert_array_equal(
            device.get(manymat.solve(*inputs, out=inputs[which])), solution
        )
    shifted = device.xp.concatenate([a, a[:1]])
    np.testing.assert_array_equal(device.get(manymat.inv(shifted[:-1], out=shifted[1:])), inverse)
    np.testing.assert_array_equal(device.get(manymat.inv(a, out=a)), inverse)


def test_out_for_vectors_and_scalars(device):
    a, x, det = device.put([M, 2 * M]), device.xp.empty((2, 2)), device.xp.empty(2)
    assert manymat.solve(a, device.put([3.0, 2]), out=x) is x
    assert manymat.det(a, out=det) is det
    np.testing.assert_array_equal(device.get(x), [[1, 1], [0.5, 0.5]])
    np.testing.assert_array_equal(device.get(det), [1, 4])


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((3, 2, 2)), ValueError, r"out has shape \(3, 2, 2\), but must have \(2, 2\)"),
        (np.zeros((2, 2), "f4"), TypeError, "out has dtype float32, but must have float64"),
        (np.broadcast_to(0.0, (2, 2)), ValueError, "out is read-only"),
        ([[0, 0], [0, 0]], TypeError, "out must be a NumPy or CuPy array, not list"),
    ],
)
def test_wrong_out(out, error, message):
    with pytest.raises(error, match=message):
        manymat.inv(M, out=out)
    assert not np.any(out)


def test_singular_matrix_raises(device):
    a, b = device.put([ONE_BAD, ONE_BAD]), device.put([1.0, 1])
    with pytest.warns(RuntimeWarning, match="pivot is zero in 2 of 6"):
        factors = manymat.lu_factor(a)
    for call in (
        lambda: manymat.inv(a),
        lambda: manymat.solve(a, b),
        lambda: manymat.lu_solve(factors, b),
    ):
        with pytest.raises(np.linalg.LinAlgError, match=r"2 of 6 .* index \(0, 1\)") as caught:
            call()
        copy = pickle.loads(pickle.dumps(caught.value))
        assert isinstance(copy, manymat.LinAlgError)
        np.testing.assert_array_equal(device.get(copy.info), [[0, 2, 0]] * 2)


def test_singular_matrix_without_check(device):
    expected = [[[0.5, 0], [0, 0.25]], np.full((2, 2), np.nan), [[0, 1], [1, 0]]]
    a = device.put(ONE_BAD)
    np.testing.assert_array_equal(device.get(manymat.inv(a, check=False)), expected)
    np.testing.assert_array_equal(device.get(manymat.inv(a, return_info=True)[0]), expected)
    for function in (manymat.inv, manymat.det, manymat.slogdet, manymat.lu_factor):
        np.testing.assert_array_equal(device.get(function(a, return_info=True)[1]), [0, 2, 0])


def test_nan_never_raises(device):
    a = device.put([[[0, np.nan], [0, 1]], [[np.nan, 0], [0, 0]]])
    assert np.isnan(device.get(manymat.inv(a))).all()
    assert np.isnan(device.get(manymat.solve(a, device.put([1.0, 1])))).all()


@pytest.mark.parametrize("piv", [[0, 2], [-1, 1], [2**32, 1]])
def test_pivot_out_of_range(device, piv):
    with pytest.raises(ValueError, match="piv is out of range"):
        manymat.lu_solve((device.put(M), device.put(piv)), device.put([1.0, 1]))


def test_wrong_trans():
    with pytest.raises(ValueError, match="trans must be 0, 1 or 2, not 'T'"):
        manymat.lu_solve((M, [0, 1]), [1, 1], trans="T")
