"""`scan`, `while_loop` and `jacobian`."""

from typing import NamedTuple

import numpy as np
import pytest

import manymat
from support.fusing import assert_as_vectorize, assert_close, in_several_calls, random_arrays
from support.traced_subset import FILTER, robust_filter


class State(NamedTuple):
    x: np.ndarray
    total: float


def smoothed(a, zs):
    """It has sequences before, in and after its loop, and a factorization that stays outside."""
    w = np.eye(len(a)) + a / len(a) / 2

    def step(state, given):
        x = np.linalg.solve(w, state.x / 3 + given["z"])
        return State(x, state.total + given["t"] * (x @ x)), (np.outer(x, x[:2]), None, x[0])

    given = {"z": (zs - zs.mean(0)) @ a, "t": np.linspace(0, 1, len(zs))}
    last, (products, _, firsts) = manymat.scan(step, State(np.zeros(len(a)), 0), given)
    return last.total + firsts[::-1] @ zs[:, 0], products


@pytest.mark.parametrize(
    ("n", "dtype"), [(3, "float64"), pytest.param(12, "complex64", marks=pytest.mark.slow)]
)
def test_scan(device, n, dtype):
    arrays = random_arrays(dtype, (n, n), (150, n), batch=(3,))
    fused = assert_as_vectorize(smoothed, "(n,n),(t,n)->(),(t,n,2)", *arrays, device=device)
    before, loop = fused.explain(*arrays, target="cpu").split("a loop of 150 steps")
    assert "one kernel" in before
    assert "lu_balanced" in before
    assert "lu_balanced" not in loop


def square_root(a, max_steps=40):
    """By Newton's iteration; with the number of steps."""

    def body(state):
        return (state[0] + np.linalg.solve(state[0], a)) / 2, state[1] + 1

    def goes_on(state):
        return np.linalg.norm(state[0] @ state[0] - a) > 1e-9 * np.linalg.norm(a)

    return manymat.while_loop(goes_on, body, (np.eye(len(a)), 0.0), max_steps)


def test_each_problem_stops_and_fails_on_its_own(device):
    n = 2 if device.name in ("cpu", "wave64") else 9
    (noise,) = random_arrays("float64", (n, n), batch=(7,))
    a = (np.eye(n) + noise / n / 9) * np.geomspace(1, 1e6, 7)[:, None, None]
    a[0] = np.eye(n)
    fused = assert_as_vectorize(square_root, "(n,n)->(n,n),()", a, device=device)
    x, steps = device.get(fused(device.put(a)))
    assert steps[0] == 0
    assert len(set(steps)) > 4

    a[2], a[4] = -np.eye(n), -3.7 * np.eye(n)  # a step to 0, and no real root
    (y, _), info = device.get(fused(device.put(a), return_info=True))
    assert np.flatnonzero(info).tolist() == [2, 4]
    assert np.isnan(y[[2, 4]]).all()
    np.testing.assert_array_equal(y[info == 0], x[info == 0])
    with pytest.raises(manymat.LinAlgError, match="Singular matrix or A while_loop reached"):
        fused(device.put(a))


@pytest.mark.parametrize("max_steps", [0, 2, 3])
def test_max_steps_is_a_count_of_steps(max_steps):
    def halved(x):
        return manymat.while_loop(lambda x: x > 1, lambda x: x / 2, x, max_steps)

    with in_several_calls():
        _, info = manymat.fuse("()->()")(halved)([1, 2, 4, 8], return_info=True)
    assert (info != 0).tolist() == [steps > max_steps for steps in range(4)]
    assert halved(2.0**max_steps) == 1
    with pytest.raises(manymat.LinAlgError, match="reached max_steps"):
        halved(2.0 ** (max_steps + 1))


def test_failure_in_a_scan_spoils_all_its_steps(device):
    inverses = manymat.fuse("(t,n,n)->(t,n,n)")(np.linalg.inv)
    a = np.tile(2 * np.eye(2), (3, 40, 1, 1))
    a[1, 30] = 0
    x, info = device.get(inverses(device.put(a), return_info=True))
    assert info.tolist() == [0, 1, 0]
    assert np.isnan(x[1]).all()
    assert (x[::2] == a[::2] / 4).all()


def test_loops_nest(device):
    arrays = random_arrays("float64", (3, 3), (30, 3))
    assert_as_vectorize(robust_filter, FILTER, *arrays, device=device)


def test_jacobians_nest():
    def function(x, a):
        def energy(x):
            return np.sum(x**3) * np.linalg.det(a + np.diag(x))

        # The inner derivative must not take the outer x for its own.
        confusing = manymat.jacobian(lambda x: x * manymat.jacobian(lambda y: x + y)(x))(x[0])
        return manymat.jacobian(manymat.jacobian(energy))(x), confusing

    with in_several_calls():
        hessian, one = manymat.fuse("(n),(n,n)->(n,n),()")(function)([1.0, 2], np.zeros((2, 2)))
        assert function(np.array([1.0, 2]), np.zeros((2, 2)))[0].tolist() == hessian.tolist()
    # The energy is x^4 y + x y^4.
    assert (hessian.tolist(), one) == ([[24, 36], [36, 48]], 1)


def test_derivatives_through_loops(device):
    def function(t, a, zs):
        def total(t):
            return (
                smoothed(a * t[0], zs + t[1] * zs**2)[0]
                + square_root(np.exp(t[1]) * np.eye(2))[0][0, 0]
            )

        return manymat.jacobian(lambda t: smoothed(a * t[0], zs + t[1] * zs**2)[0])(
            t
        ), manymat.jacobian(total)(t)

    t, (a, zs) = np.array([0.9, 0.2]), random_arrays("float64", (2, 2), (20, 2), batch=())
    fused = manymat.fuse("(2),(n,n),(t,n)->(2),(2)")(function)
    ends = [
        [smoothed(a * x[0], zs + x[1] * zs**2)[0] for x in (t + h, t - h)] for h in 1e-5 * np.eye(2)
    ]
    wanted = -np.diff(ends)[:, 0] / 2e-5
    found = device.get(fused(*map(device.put, (t, a, zs))))
    assert_close(found, (wanted, wanted + np.array([0, np.exp(0.1) / 2])), "float32", 4)
