"""Negligible pivots, rows of far-apart scales and exact quotients, in every kernel."""

import numpy as np
import pytest

from manymat._ops.residuals import lu_residual
from support.zoo import assert_stable, random


def in_corner(block, n):
    """With the rows reversed, so that each step exchanges two."""
    a = np.eye(n, dtype=block.dtype)
    a[-len(block) :, -len(block) :] = block
    return a[::-1]


def regular(forced, count):
    rng, n = np.random.default_rng(forced.n), forced.n
    return np.linalg.qr(random(rng, (count, n, n), forced.dtype))[0]


@pytest.mark.routines(
    "inv", "solve", "det", "slogdet", "lu_factor", kernels=["small", "sides", "slabs", "blocked"]
)
def test_negligible_pivot(forced):
    n, limits = forced.n, np.finfo(forced.dtype)
    blocks = [[[1, 2], [3, 6]], [[49, 98], [49, 98]], np.arange(1, 10).reshape(3, 3)]
    singular = [in_corner(np.array(b, forced.dtype), n) for b in blocks if len(b) <= n]
    singular += [a * 2.0**exponent for a in singular[:1] for exponent in (-60, 60)]
    singular += [a * 2.0 ** (30 * (np.arange(n) == n - 1)) for a in singular[:1]]
    plain, rows, columns, near = regular(forced, 4)
    grades = np.geomspace(1, limits.eps**1.5, n, dtype=limits.dtype)
    near = near * np.geomspace(1, 10 * limits.eps, n, dtype=limits.dtype) @ plain
    a = np.array(
        [plain, grades[:, None] * rows, columns * grades, near, *singular, plain], plain.dtype
    )
    after = forced.run(*[a, np.ones_like(a[..., :1])][: 1 + (forced.name == "solve")])

    assert after["info"].tolist() == [0] * 4 + [n] * len(singular) + [0]
    result = after[{"slogdet": "sign", "lu_factor": "lu"}.get(forced.name, "out")]
    assert result[0].tobytes() == result[-1].tobytes()
    assert np.isfinite(result[:4]).all()
    if forced.name == "lu_factor":
        assert not result[4:-1, -1, -1].any()
        assert_stable(lu_residual(a, result, after["piv"]))
    else:
        np.testing.assert_array_equal(result[4:-1], 0 if "det" in forced.name else np.nan)


@pytest.mark.routines("inv", "solve", "det", "slogdet")
def test_rows_of_far_apart_scales(forced):
    n, limits = forced.n, np.finfo(forced.dtype)
    plain = regular(forced, 3)
    exponents = np.zeros((3, n), int)
    exponents[1, 0], exponents[1, -1] = limits.maxexp - 20, 20 - limits.maxexp
    exponents[2, n // 2] = 12 - limits.maxexp
    scales = np.ldexp(limits.dtype.type(1), exponents)[..., None]
    a, tolerance = scales * plain, 30 * n * limits.eps
    wide = (a / scales).astype(complex)
    if forced.name == "solve":
        for count in [n] if forced.kernel == "square" else (1, 2):
            after = forced.run(a, a[..., [0] * count])
            np.testing.assert_allclose(after["out"] - np.eye(n, 1), 0, atol=tolerance)
    elif forced.name == "inv":
        after = forced.run(a)
        found = after["out"] * scales.swapaxes(1, 2)
        np.testing.assert_allclose(found, np.linalg.inv(wide), atol=tolerance)
    elif forced.name == "det":
        after = forced.run(a)
        expected = np.linalg.det(wide) * 2.0 ** exponents.sum(1)
        np.testing.assert_allclose(after["out"], expected, rtol=tolerance)
    else:
        after = forced.run(a)
        expected = np.linalg.slogdet(wide)[1] + np.log(2) * exponents.sum(1)
        np.testing.assert_allclose(after["logabsdet"], expected, 2 * limits.eps, tolerance)
    assert not after["info"].any()


@pytest.mark.routines(
    "solve", "gesv", "getrs", "solve_triangular", "trsv", "trsm", "cho_solve", "posv"
)
def test_exact_quotients(forced):
    n = forced.orders([forced.n])[-1]
    k = np.array([49, 41, 47, 55, 107, 161], forced.dtype)[:, None, None]
    a = np.eye(n, dtype=forced.dtype) * (k * k if forced.name == "posv" else k)
    shape = (len(k), n, n if forced.kernel == "square" else 1)
    x = np.broadcast_to(np.arange(n)[:, None] % 13 + 1, shape).astype(forced.dtype)
    b = x * (k * k if forced.name in ("cho_solve", "posv") else k)
    pivots = [np.tile(np.arange(1, n + 1, dtype=np.int32), (len(k), 1))] * (forced.name == "getrs")
    after = forced.run(a, *pivots, b[..., 0] if forced.name == "trsv" else b)
    solution = next(after[name] for name in ("out", "b", "x") if name in after)
    np.testing.assert_array_equal(solution.reshape(x.shape), x)


@pytest.mark.routines("cholesky")
def test_negligible_root(forced):
    eps = np.finfo(forced.dtype).eps
    # Between its blocks, that kernel divides by a rounded root.
    values = (2401, 49, 9, 225, 0.25) if forced.kernel == "blocked" else (2401, 2, 7, 19, 1e-3)
    for n in forced.orders([37, 100]):
        blocks = [[[1, 1], [1, 1 + eps]], *(np.full((2, 2), k) for k in values)]
        a = np.tile(np.eye(n, dtype=forced.dtype), (len(blocks), 1, 1))
        corners = np.array([0, n - 1])
        a[:, corners[:, None], corners] = blocks
        info = forced.run(a)["info"]
        assert info.tolist() == [0] + [n * (n > 1)] * 5
