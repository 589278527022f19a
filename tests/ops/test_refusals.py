"""A wrong call gets an error that names the argument, and writes nothing."""

import itertools
import re

import numpy as np
import pytest
import scipy.sparse

import manymat
from manymat._generated import bindings
from support.calls import CALLS, each_array, every_op, inputs_for, leaves
from support.routines import ROUTINES


class Call:
    """A right call of a binding, with every operand given."""

    def __init__(self, name):
        self.routine = routine = ROUTINES[name]
        self.operands = {operand.name: operand for operand in routine.operands}
        sizes = dict.fromkeys(routine.dims, 2)
        self.arrays = {
            name: np.ones((3, *operand.shape(sizes)), operand.dtype(np.dtype(float)))
            for name, operand in self.operands.items()
        }

    def assert_refused(self, error, name, **changes):
        keywords = self.arrays | changes
        arrays = [value for value in keywords.values() if isinstance(value, np.ndarray)]
        before = [array.tobytes() for array in arrays]
        inputs = [
            keywords.pop(name)
            for name, operand in self.operands.items()
            if operand.intent != "out" and not operand.may_be_number
        ]
        with pytest.raises(error, match=rf"\b{name}\b"):
            getattr(bindings, self.routine.name)(*inputs, **keywords)
        assert [array.tobytes() for array in arrays] == before


@pytest.fixture(params=ROUTINES)
def call(request):
    return Call(request.param)


def test_wrong_operand_or_option(call):
    for name, array in call.arrays.items():
        call.assert_refused(TypeError, name, **{name: array.astype(np.int8)})
        call.assert_refused(TypeError, name, **{name: "text"})
        # A lone input sets the batch, and so can't be at odds with it.
        if any(o.intent != "out" and o.name != name for o in call.operands.values()):
            call.assert_refused(ValueError, name, **{name: array[:2]})
        if call.operands[name].axes:
            call.assert_refused(ValueError, name, **{name: array.flat[:1].reshape(())})
    for name, value in itertools.product(call.routine.options, ["X", "", None, ["N"]]):
        call.assert_refused(ValueError, name, **{name: value})


def test_output_that_cannot_be_written(call):
    for name, array in call.arrays.items():
        if not call.operands[name].is_written:
            continue
        frozen = array.view()
        frozen.flags.writeable = False
        repeated = np.lib.stride_tricks.as_strided(array, strides=(0, *array.strides[1:]))
        for wrong in (frozen, repeated):
            call.assert_refused(ValueError, name, **{name: wrong})

        memory = np.ones(400, np.uint8)
        for other, its in call.arrays.items():
            shared = {
                name: np.ndarray(array.shape, array.dtype, memory),
                other: np.ndarray(its.shape, its.dtype, memory, offset=8),
            }
            if other != name:
                call.assert_refused(
                    ValueError, f"{name} overlaps {other}|{other} overlaps", **shared
                )


A, B, PIV = np.eye(2), np.ones(2), np.arange(2)


@pytest.mark.parametrize(
    ("function", "arguments", "keywords", "error", "message"),
    [
        ("inv", [[[1, 2], [3]]], {}, ValueError, "a is not an array"),
        ("inv", [None], {}, TypeError, "a has dtype object"),
        ("solve", [A, ["1", "2"]], {}, TypeError, "b has dtype <U1"),
        ("lu_factor", [B], {}, ValueError, "a must have shape (..., m, n), not (2,)"),
        ("lu_factor", [A], {"pivot": "no"}, TypeError, "pivot must be True or False, not 'no'"),
        ("lu_solve", [A, B], {}, TypeError, "lu_and_piv must be a pair, (lu, piv)"),
        ("lu_solve", [(A, B), B], {}, TypeError, "piv must hold integers"),
        ("lu_solve", [(A, PIV[:1]), B], {}, ValueError, "piv has shape (1,)"),
        ("lu_solve", [(A, PIV), B], {"trans": [0]}, ValueError, "trans must be 0, 1 or 2"),
        ("lu_solve", [(A, PIV), B], {"trans": -1}, ValueError, "trans must be 0, 1 or 2"),
        ("cho_solve", [np.ones((2, 2, 2)), B], {}, TypeError, "c_and_lower must be a pair"),
        ("cho_solve", [(A, "U"), B], {}, TypeError, "lower must be True or False"),
        ("cholesky", [A], {"upper": "L"}, TypeError, "upper must be True or False"),
        ("solve_triangular", [A, B], {"lower": "U"}, TypeError, "lower must be True or False"),
        ("solve_triangular", [A, B], {"unit_diagonal": B}, TypeError, "unit_diagonal must be"),
        ("solve_triangular", [A, B], {"trans": B}, ValueError, "trans must be 0, 1, 2"),
        ("eigh", [A, "X"], {}, ValueError, "UPLO must be 'L' or 'U'"),
        ("eigh", [A, B], {}, ValueError, "b must have shape (..., n, n), not (2,)"),
        ("qr", [A, B], {}, ValueError, "mode must be"),
        ("svd", [A, "no"], {}, TypeError, "full_matrices must be True or False"),
        ("svd", [A], {"compute_uv": "no"}, TypeError, "compute_uv must be True or False"),
        ("pinv", [A], {"hermitian": 2}, TypeError, "hermitian must be True or False"),
        ("pinv", [A], {"rtol": np.nan}, ValueError, "rtol must not be NaN"),
        ("lstsq", [A, B, "small"], {}, TypeError, "rcond has dtype <U5"),
        ("lstsq", [A, B, B], {}, TypeError, "rcond must be one number"),
        ("matmul", [[A] * 2, [A] * 3], {}, ValueError, "x1 has (2,), x2 has (3,)"),
        ("matmul", [[A] * 2, [A] * 3], {"out": A}, ValueError, "x1 has (2,), x2 has (3,)"),
    ],
)
def test_wrong_argument_of_a_function(function, arguments, keywords, error, message):
    with pytest.raises(error, match=re.escape(message)):
        getattr(manymat, function)(*arguments, **keywords)


def masked(array, is_hidden=True):
    array = np.ma.array(array, mask=False, copy=True)
    array.mask.flat[0] = is_hidden
    return array


def test_masked_operand(call):
    for name, array in call.arrays.items():
        call.assert_refused(ValueError, f"{name} has masked entries", **{name: masked(array)})


@every_op
def test_masked_argument(name):
    inputs = inputs_for(name)
    found = CALLS[name](*each_array(lambda x: masked(x, False), inputs))
    expected = CALLS[name](*inputs)
    for part, plain in zip(leaves(found), leaves(expected), strict=True):
        np.testing.assert_array_equal(np.ma.filled(part, -1), plain)
    with pytest.raises(ValueError, match=r"^\w+ has masked entries"):
        CALLS[name](*each_array(masked, inputs))


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        *((name, [A]) for name in ("inv", "det", "cholesky", "eigvalsh", "svdvals", "pinv")),
        *((name, [A, b]) for name in ("solve", "solve_triangular", "matmul") for b in (A, B)),
        ("lu_solve", [(A, PIV), B]),
        ("cho_solve", [(A, True), B]),
    ],
)
def test_masked_out(function, arguments):
    function = getattr(manymat, function)
    expected = function(*arguments)
    out = masked(np.full_like(expected, 7), False)
    assert function(*arguments, out=out).tolist() == expected.tolist()
    out[...] = 7
    out.mask.flat[0] = True  # the same array, whose plan is now known
    with pytest.raises(ValueError, match="out has masked entries"):
        function(*arguments, out=out)
    assert (out.data == 7).all()


class Variable:
    """As netCDF's."""

    def __array__(self, dtype=None, copy=None):
        return masked(A)


@pytest.mark.filterwarnings("ignore:.*converting a masked element")
@pytest.mark.parametrize(
    "b", [[A, masked(A)], ([B, masked(B)],), [[1.0, np.ma.masked], [0, 1]], Variable()]
)
def test_mask_inside_an_argument(b):
    with pytest.raises(ValueError, match="b has masked entries"):
        manymat.solve(A, b)


def test_masks_in_a_pointer_batch():
    arrays = [masked(2 * A, False), masked(4 * A, False)]
    batch = manymat.PointerBatch(arrays)
    assert manymat.lapack.trtri(batch).tolist() == [0, 0]
    assert arrays[1].tolist() == (A / 4).tolist()
    arrays[1][0, 0] = np.ma.masked
    with pytest.raises(ValueError, match="a has masked entries"):
        manymat.lapack.trtri(batch)
    with pytest.raises(ValueError, match=r"arrays\[1\] has masked entries"):
        manymat.PointerBatch(arrays)


@pytest.mark.parametrize("kind", ["csr_matrix", "coo_array", "dok_array", "lil_matrix"])
def test_sparse_matrix(kind):
    sparse = getattr(scipy.sparse, kind)(A)
    for message, call in {
        "a is": lambda: manymat.inv(sparse),
        "b is": lambda: manymat.solve(A, sparse),
        "a holds": lambda: manymat.det([sparse, sparse]),
        "out is": lambda: manymat.inv(A, out=sparse),
        "x is": lambda: manymat.lapack.axpy(sparse, A.copy()),
    }.items():
        with pytest.raises(TypeError, match=f"^{message} a sparse matrix.*toarray"):
            call()


@pytest.mark.parametrize("axes", [33, 62])
@every_op
def test_many_batch_axes(name, axes):
    inputs = inputs_for(name, (6,))
    batch = (2, *[1] * (axes - 2), 3)
    found = CALLS[name](*each_array(lambda x: x.reshape(*batch, *x.shape[1:]), inputs))
    for part, flat in zip(leaves(found), leaves(CALLS[name](*inputs)), strict=True):
        assert part.shape == batch + flat.shape[1:]
        np.testing.assert_array_equal(part.reshape(flat.shape), flat)


def test_many_batch_axes_that_broadcast():
    a = np.stack([A, 2 * A]).reshape(2, *[1] * 61, 2, 2)
    out = np.empty((2, *[1] * 60, 3, 2, 1))
    manymat.solve(a, np.ones((3, 2, 1)), out=out)
    assert out.ravel().tolist() == [1] * 6 + [0.5] * 6
    assert manymat.matmul(a, B).ravel().tolist() == [1, 1, 2, 2]
    assert manymat.pinv(a).ravel().tolist() == [1, 0, 0, 1, 0.5, 0, 0, 0.5]
    with pytest.raises(manymat.LinAlgError, match="in 2 of 2 problems"):
        manymat.inv(0 * a)
