"""Small whole numbers keep every product exact."""

import itertools

import numpy as np
import pytest

from manymat._ops.residuals import product_residual
from support.triangles import op
from support.zoo import assert_stable, random


def whole_numbers(forced, *shape):
    rng = np.random.default_rng(shape)
    return (3 * random(rng, (max(forced.count, 3), *shape), forced.dtype)).round()


def scalars(forced, count):
    """alpha and beta: on the host, and then for each problem, with zeros in the first two."""
    value = 1 - 2j if forced.dtype.kind == "c" else -2
    yield value, 3
    alpha, beta = np.full((2, count), value, forced.dtype)
    alpha[0] = beta[1] = 0
    yield alpha, beta


def spoil_what_is_hidden(alpha, beta, factors, result):
    for array in factors:
        array[np.broadcast_to(alpha == 0, len(array))] = np.nan
    result[np.broadcast_to(beta == 0, len(result))] = np.nan


def shape_of_product(forced, turn=1):
    n = forced.n
    if forced.kernel == "column":
        return forced.choice.m, forced.choice.m, 1
    if forced.kernel == "pipelined" and turn % 2:  # whole vectors, and more than one tile
        return 68, 20, 36
    if forced.kernel == "vectors":
        return (37, n - 1, 2) if turn % 2 else (2, n, 37)
    return (n, n, n) if forced.kernel == "small" else (n + 3, 2 * n + 1, n)


@pytest.mark.routines("gemm")
def test_gemm(forced):
    for turn, (transa, transb) in enumerate(itertools.product("NTC", repeat=2)):
        m, k, n = shape_of_product(forced, turn // 2)
        a, b, c = (
            whole_numbers(forced, m, k),
            -whole_numbers(forced, k, n),
            whole_numbers(forced, m, n),
        )
        alpha, beta = list(scalars(forced, len(a)))[turn % 2]
        expected = (alpha * (a @ b).T + beta * c.T).T
        spoil_what_is_hidden(alpha, beta, (a, b), c)
        options = {"transa": transa, "transb": transb, "alpha": alpha, "beta": beta}
        after = forced.run(op(a, transa), op(b, transb), c, **options)
        np.testing.assert_array_equal(after["c"], expected)


@pytest.mark.routines("matmul")
def test_matmul(forced):
    m, k, n = shape_of_product(forced)
    rng = np.random.default_rng(n)
    a, b = (random(rng, (forced.count, *shape), forced.dtype) for shape in ((m, k), (k, n)))
    a[0, -1, -1] = np.nan
    for after in forced.runs(a, b):
        assert np.isnan(after["out"][0, -1]).all()
        assert np.isfinite(after["out"][0, :-1]).all()
        assert_stable(product_residual(a[1:], b[1:], after["out"][1:]))


@pytest.mark.routines("gemv")
def test_gemv(forced):
    m, n = forced.n + 2, forced.n
    for trans, turn in itertools.product("NTC", range(2)):
        a, x, y = whole_numbers(forced, m, n), whole_numbers(forced, n), whole_numbers(forced, m)
        alpha, beta = list(scalars(forced, len(a)))[turn]
        expected = (alpha * np.einsum("bij,bj->ib", a, x) + beta * y.T).T
        spoil_what_is_hidden(alpha, beta, (a, x), y)
        for after in forced.runs(op(a, trans), x, y, trans=trans, alpha=alpha, beta=beta):
            np.testing.assert_array_equal(after["y"], expected)


@pytest.mark.routines("axpy")
def test_axpy(forced):
    n = 40_000 if forced.kernel == "pieces" else forced.n
    for alpha, _ in scalars(forced, max(forced.count, 3)):
        x, y = whole_numbers(forced, n), whole_numbers(forced, n)[:, ::-1].copy()
        expected = (alpha * x.T + y.T).T
        spoil_what_is_hidden(alpha, 1, (x,), y)
        for after in forced.runs(x, y, alpha=alpha):
            np.testing.assert_array_equal(after["y"], expected)


@pytest.mark.routines("iamax")
def test_iamax(forced):
    for n in (forced.n, 40 * forced.n):
        x = whole_numbers(forced, n)  # with many ties
        x[0], x[1, n // 2 :], x[1, 0] = 0, np.nan, np.inf
        x[1, -1] = -x[1, -1]
        expected = (abs(x.real) + abs(x.imag)).argmax(1) + 1
        for after in forced.runs(x):
            np.testing.assert_array_equal(after["position"], expected)
