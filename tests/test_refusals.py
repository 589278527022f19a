"""A wrong call gets an error that names the argument, and writes nothing."""

import itertools
import re

import numpy as np
import pytest

import manymat
from manymat._generated import bindings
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
        ("lu_factor", [B], {}, ValueError, "a has shape (2,)"),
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
        ("eigh", [A, B], {}, ValueError, "UPLO must be 'L' or 'U'"),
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
