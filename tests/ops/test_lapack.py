"""The generated bindings' conventions, and what they refuse."""

import copy
import gc
import inspect

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import manymat
from manymat import PointerBatch, lapack
from support.zoo import random

pytestmark = pytest.mark.devices("cpu", "wave32", "gpu")

A = np.array([[1.0, 1], [2, 1]])
LU, IPIV = np.array([[2, 1], [0.5, 0.5]]), np.array([2, 2], np.int32)


def test_public_names():
    public = (
        "axpy gemm gemv gesv getf2 getf2_npvt getrf getrf_npvt getri getri_after_trtri "
        "getri_npvt getri_outofplace getrs iamax trmm trsm trsv trtri"
    )
    assert [name for name in vars(lapack) if not name.startswith("_")] == lapack.__all__
    assert set(public.split()) <= set(lapack.__all__)
    assert "inv" not in lapack.__all__
    assert list(inspect.signature(lapack.gesv).parameters) == ["a", "b", "ipiv", "info"]
    assert "Row i was exchanged" in lapack.getrf.__doc__


def test_one_matrix_and_a_vector(device):
    a, b = device.put(A), device.put([3.0, 2])
    ipiv, info = lapack.getrf(a)
    np.testing.assert_array_equal(device.get(a), LU)
    np.testing.assert_array_equal(device.get(ipiv), IPIV)
    assert info.shape == ()
    assert lapack.getrs(a, ipiv, b, trans="T") is None
    np.testing.assert_array_equal(device.get(b), [1, 1])


def test_outputs_are_used_when_given(device):
    ipiv, info = device.xp.zeros((3, 4), np.int32)[:, ::2], device.xp.ones(3, np.int32)
    results = lapack.getrf(device.put([A] * 3), ipiv=ipiv, info=info)
    assert results[0] is ipiv
    assert results[1] is info
    np.testing.assert_array_equal(device.get(ipiv), [IPIV] * 3)
    assert not info.any()


def test_one_factorization_for_many_systems(device):
    b = device.put([[[2.0], [3]], [[4], [6]]])
    lapack.getrs(device.put(LU), device.put(IPIV), b)
    np.testing.assert_array_equal(device.get(b), [[[1], [1]], [[2], [2]]])


def test_interleaved_operands_do_not_overlap(device):
    augmented = device.put([[[1.0, 1, 2], [2, 1, 3]]] * 3)
    lapack.gesv(augmented[..., :2], augmented[..., 2:])
    np.testing.assert_array_equal(device.get(augmented[..., 2]), np.ones((3, 2)))


def test_pointer_batches_as_outputs(device):
    a = PointerBatch(device.put(A * scale) for scale in (1, 2, 0))
    gc.collect()
    ipiv, info = (PointerBatch(device.xp.empty(s, np.int32) for _ in a) for s in (2, ()))
    lapack.getrf(a, ipiv=ipiv, info=info)
    np.testing.assert_array_equal(device.get(a)[1], [[4, 2], [0.5, 1]])
    np.testing.assert_array_equal(device.get(ipiv), [IPIV, IPIV, [1, 2]])
    np.testing.assert_array_equal(device.get(info), [0, 0, 1])


def test_copy_of_a_pointer_batch_points_to_its_own_arrays():
    original = PointerBatch([A.copy()])
    lapack.getrf(duplicate := copy.deepcopy(original))
    np.testing.assert_array_equal([original[0], duplicate[0]], [A, LU])


@pytest.mark.parametrize("step", [1, 3, -1, -2])
def test_any_increment(device, step):
    memory = device.xp.zeros(6)
    x = memory[::step][:2]
    x[...] = device.put([2, 1.5])
    lapack.trsv(device.put(LU), x, alpha=2)
    np.testing.assert_array_equal(device.get(x), [2, 4])
    assert memory.sum() == 6


def test_alpha_is_a_number_or_an_array(device):
    x, on_device = device.put([[1.0, 2]] * 3), (device.put(2.0), device.put([2.0] * 3))
    for alpha in (2, 2.0, np.float32(2), np.int64(2), *on_device):
        y = device.xp.zeros((3, 2))
        lapack.axpy(x, y, alpha=alpha)
        lapack.axpy(x, y, alpha=-alpha * 4)  # the same plan, with another value
        np.testing.assert_array_equal(device.get(y), [[-6, -12]] * 3)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"alpha": 1j}, TypeError, "alpha is complex, but the arrays are float64"),
        ({"alpha": "2"}, TypeError, "alpha must be a number or an array, not str"),
        ({"beta": None}, TypeError, "beta must be a number or an array, not NoneType"),
        ({"alpha": np.ones((), "f4")}, TypeError, "alpha has dtype float32, but must have float64"),
        ({"alpha": np.ones(2)}, ValueError, r"c has shape \(2, 4\), but must have \(2, 2, 4\)"),
        ({"transb": "T"}, ValueError, r"b has shape \(3, 4\), but must have \(3, 3\)"),
    ],
)
def test_wrong_scalar_or_orientation(keywords, error, message):
    a, b, c = np.ones((2, 3)), np.ones((3, 4)), np.zeros((2, 4))
    with pytest.raises(error, match=message):
        lapack.gemm(a, b, c, **keywords)
    assert not c.any()


def test_transposed_operand_that_must_be_copied(device):
    a = np.arange(24.0).reshape(2, 2, 3, 2).swapaxes(0, 1)  # no one stride walks this batch
    c = device.xp.zeros((2, 2, 2, 2))
    lapack.gemm(device.put(a.swapaxes(0, 1)).swapaxes(0, 1), device.put(a[0, 0]), c, transa="T")
    np.testing.assert_array_equal(device.get(c), a.swapaxes(2, 3) @ a[0, 0])


def test_empty_operands(device):
    zeros, c = device.xp.zeros, device.put(A)
    lapack.gemm(zeros((2, 0)), zeros((0, 2)), c, beta=2)
    lapack.gemv(zeros((2, 0)), zeros(0), c[0], beta=2)
    np.testing.assert_array_equal(device.get(c), [[4, 4], [4, 2]])
    np.testing.assert_array_equal(device.get(lapack.iamax(zeros((3, 0)))), [0, 0, 0])
    np.testing.assert_array_equal(device.get(lapack.trtri(zeros((3, 0, 0)))), [0, 0, 0])
    lapack.trsv(zeros((0, 0)), zeros(0))


def refused_calls():
    a, b, ipiv = np.array([LU] * 3), np.ones((3, 2, 1)), np.array([IPIV] * 3)
    frozen, overlapping = b.copy(), as_strided(a, strides=(8, 16, 8))
    frozen.flags.writeable = False
    return [
        ((a.tolist(), ipiv, b), TypeError, "a must be a NumPy or CuPy array, not list"),
        ((a, None, b), TypeError, "ipiv must be a NumPy or CuPy array, not NoneType"),
        ((a.astype(int), ipiv, b), TypeError, "a has dtype int64; it must be one of float32"),
        ((a, ipiv.astype(int), b), TypeError, "ipiv has dtype int64, but must have int32"),
        ((a, ipiv, b.astype("f4")), TypeError, "b has dtype float32, but must have float64"),
        ((a[0, 0], ipiv, b), ValueError, r"a has shape \(2,\), but must be a matrix"),
        ((a[..., :1], ipiv, b), ValueError, r"a has shape \(3, 2, 1\), but must have \(3, 2, 2\)"),
        ((a, ipiv[:, :1], b), ValueError, r"ipiv has shape \(3, 1\), but must have \(3, 2\)"),
        ((a, ipiv[:2], b), ValueError, r"do not broadcast: a has \(3,\), ipiv has \(2,\)"),
        ((a, ipiv, b[0]), ValueError, r"b has shape \(2, 1\), but must have \(3, 2, 1\)"),
        ((a, ipiv, frozen), ValueError, "b is read-only"),
        ((a, ipiv, a), ValueError, "b overlaps a"),
        ((a, ipiv, a[::-1, :, 1:]), ValueError, "b overlaps a"),
        ((a.copy(), ipiv, overlapping), ValueError, "b is written, but overlaps itself"),
        ((a, ipiv, PointerBatch([b[0], b[1], b[0]])), ValueError, "its arrays overlap"),
        ((a, ipiv, PointerBatch([*np.ones((2, 2, 2)), a[1]])), ValueError, "b overlaps a"),
        ((a, ipiv, PointerBatch(frozen)), ValueError, "b is read-only"),
    ]


@pytest.mark.parametrize(("operands", "error", "message"), refused_calls())
def test_refused_before_anything_is_written(operands, error, message):
    before = np.array(list(operands[-1]))
    for _ in range(2):  # the second call may find the first one's plan
        with pytest.raises(error, match=message):
            lapack.getrs(*operands)
    np.testing.assert_array_equal(list(operands[-1]), before)


@pytest.mark.parametrize("trans", ["X", "", 0, ["N"]])
def test_wrong_option(trans):
    with pytest.raises(ValueError, match="trans must be one of 'N', 'T', 'C'"):
        lapack.getrs(LU, IPIV, np.ones(2), trans=trans)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([], "at least one"),
        ([A, A.T], r"arrays\[1\] has strides \(8, 16\), but arrays\[0\] has strides \(16, 8\)"),
        ([A, A[:1]], r"arrays\[1\] has shape"),
        ([A, A.astype("f4")], r"arrays\[1\] has dtype"),
    ],
)
def test_wrong_pointer_batch(arrays, message):
    with pytest.raises(ValueError, match=message):
        manymat.PointerBatch(arrays)


@pytest.mark.devices("wave32", "gpu")
@pytest.mark.parametrize(("n", "dtype"), [(3, "float32"), (16, "float32"), (6, "complex64")])
def test_column_major_instance_gives_the_same_bits(device, monkeypatch, capsys, n, dtype):
    monkeypatch.setenv("MANYMAT_LAYER", "1")
    a = random(np.random.default_rng(n), (131 if n < 16 else 9, n, n), np.dtype(dtype))
    expected, packed = device.put(a), device.put(a.swapaxes(1, 2).copy()).swapaxes(1, 2)
    # One entry apart, so that only some are aligned for wide accesses.
    apart = device.put(np.zeros((len(a), n * n + 1), dtype))[:, 1:].reshape(a.shape).swapaxes(1, 2)
    apart[...] = expected
    for given in (expected, packed, PointerBatch(apart)):
        lapack.getrf(given)
    assert [
        line.endswith("Layout::columns>>") for line in capsys.readouterr().err.splitlines()
    ] == [0, 1, 1]
    np.testing.assert_array_equal(device.get(packed), device.get(expected))
    np.testing.assert_array_equal(device.get(apart), device.get(expected))
