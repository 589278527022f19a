"""What is traced has NumPy's meaning, on every back end."""

import numpy as np
import pytest

import manymat
from support import traced_subset as subset
from support.fusing import assert_as_vectorize, assert_close, in_several_calls, random_arrays

THREE = "(n,n),(n,m),(n)"
GROUPS = {
    "moves": subset.MOVES,
    "products": subset.PRODUCTS,
    "entrywise": subset.ENTRYWISE,
    "reals": subset.OF_REALS,
    "solves": subset.FACTORIZATIONS[:7],
    # Together, in complex128 at order 18, these two would be over a block's shared memory.
    "spectra": subset.FACTORIZATIONS[7:12],
    "fits": subset.FACTORIZATIONS[12:],
}
DTYPES = ("float32", "complex128", "float64", "complex64")
# On a GPU these take one thread, a part of a wave, and a wave or more.
ORDERS = (3, 7, 18)


def arrays_of(dtype, n, **keywords):
    return random_arrays(dtype, (n, n), (n, 4), (n,), **keywords)


def cases(request, device, turn):
    """One dtype and order, which differ from test to test. A sweep has them all."""
    turn += ("cpu", "wave32", "wave64", "gpu").index(device.name)
    if request.config.getoption("sweep") or device.name == "gpu":
        return [(dtype, n) for dtype in DTYPES for n in ORDERS]
    return [(DTYPES[turn % 4], 3 if device.name == "cpu" else ORDERS[turn % 3])]


@pytest.mark.slow
@pytest.mark.parametrize("group", GROUPS)
def test_every_expression(request, device, group):
    for dtype, n in cases(request, device, list(GROUPS).index(group)):
        dtype = np.finfo(dtype).dtype if group == "reals" else dtype
        function, arrays = subset.side_by_side(GROUPS[group]), arrays_of(dtype, n)
        fused = assert_as_vectorize(function, f"{THREE}->(k)", *arrays, device=device)
        assert "one kernel" in fused.explain(*arrays)


@pytest.mark.parametrize("group", GROUPS)
def test_every_expression_in_several_calls(group):
    dtype = "float64" if group == "reals" else "complex128"
    with in_several_calls():
        function, arrays = subset.side_by_side(GROUPS[group]), arrays_of(dtype, 3, batch=(2, 1))
        fused = assert_as_vectorize(function, f"{THREE}->(k)", *arrays)
        assert "several calls" in fused.explain(*arrays)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
def test_random_program(request, device, seed):
    for dtype, n in cases(request, device, seed):
        function = subset.random_program([seed, *device.name.encode()], 5, "complex" in dtype)
        assert_as_vectorize(function, f"{THREE}->{THREE}", *arrays_of(dtype, n), device=device)


def slopes_by_differences(function, x, step=1e-5):
    moves = step * np.eye(len(x))
    return np.stack([function(x + h) - function(x - h) for h in moves], -1) / (2 * step)


def of_parameters(function, arrays):
    """A real function of two numbers, which move all of the arrays; and of those arrays."""

    def moved(t, *given):
        results = function(*(x * (1 + t[0]) + t[1] * x[::-1] for x in given))
        return sum(np.sin(1 + n + x.real + 2 * x.imag).sum() for n, x in enumerate(results))

    def slopes(t, *given):
        twice = manymat.jacobian(lambda t: np.stack([moved(t, *given)] * 2))(t)
        return manymat.jacobian(moved)(t, *given), twice[0]  # in reverse and in forward mode

    t = np.zeros(2)
    wanted = [
        slopes_by_differences(lambda t, given=given: moved(t, *given), t)
        for given in zip(*arrays, strict=True)
    ]
    return manymat.fuse(f"(2),{THREE}->(2),(2)")(slopes), t, np.array(wanted)


@pytest.mark.parametrize("seed", [pytest.param(n, marks=[pytest.mark.slow] * n) for n in range(2)])
def test_derivatives_of_a_random_program(request, device, seed):
    for dtype, _ in cases(request, device, seed)[::3]:
        arrays = arrays_of(np.promote_types(dtype, "f8"), 3)
        function = subset.random_program(
            [9, seed, *device.name.encode()], 3, "complex" in dtype, seed
        )
        fused, t, wanted = of_parameters(function, arrays)
        found = device.get(fused(*map(device.put, (t, *arrays))))
        assert_close(found, (wanted, wanted), "float32", 4)  # differences have half the digits


@pytest.mark.parametrize("group", GROUPS)
def test_derivatives_of_every_expression(group):
    arrays = arrays_of("float64" if group == "reals" else "complex128", 3, batch=(1,))
    with in_several_calls():
        for number, expression in enumerate(GROUPS[group]):
            fused, t, wanted = of_parameters(lambda *x, f=expression: [f(*x)], arrays)
            for found in fused(t, *arrays):
                np.testing.assert_allclose(found, wanted, 1e-6, 1e-6, err_msg=f"number {number}")
