"""lartg, lae2, laev2, lasr and lasrt, each on its own, against wider arithmetic."""

import itertools
from decimal import Decimal

import numpy as np
import pytest

from support.own_routine import own_routine
from support.zoo import random

SPEC = """
format: 1
name: part
doc: Calls one device function on x, and leaves its results there.
dtypes: [float32, float64, complex64]
header: part.hpp
options:
  which: {letters: [G, E, V, S, O, R], doc: "lartg, lae2, laev2, lasrt, its order, or lasr."}
  side: {letters: [L, R], doc: For lasr.}
  direct: {letters: [F, B], doc: For lasr.}
operands:
  x: {type: "inout T[m, n]", doc: Arguments and results.}
  cs: {type: "in real[2, k]", doc: The cosines and sines for lasr.}
kernels:
  one: {launch_bounds: 32}
dispatch:
  gpu: [{kernel: one, lanes: 4, block: 32}]
  cpu: [{kernel: one}]
"""
HEADER = """
#include <manymat/lasrt.hpp>
#include <manymat/rotations.hpp>
namespace manymat {
template <class Team, class T, class Cs>
MANYMAT_FN void part_one(Team team, char which, char side, char direct, View<T> x, Cs cs) {
  const auto pairs = cs.transposed();
  if (which == 'R') lasr(team, side, direct, pairs.column(0), pairs.column(1), x);
  if constexpr (!Traits<T>::is_complex) {
    if (!team.leads()) return;
    const auto put = [&](auto results) {
      const auto values = bit_cast<Array<T, sizeof results / sizeof(T)>>(results);
      for (int i = 0; i < int(sizeof results / sizeof(T)); i++) x[i] = values[i];
    };
    if (which == 'G') put(lartg(x[0], x[1]));
    if (which == 'E') put(lae2(x[0], x[1], x[2]));
    if (which == 'V') put(laev2(x[0], x[1], x[2]));
    if (which == 'S') lasrt(x.rows, x);
    if (which == 'O' && x.rows <= 64) {
      int order[64];
      lasrt(x.rows, x, order);
      for (int i = 0; i < x.rows; i++) x[i] = order[i];
    }
  }
}
}
"""

each_real = pytest.mark.parametrize("dtype", ["float32", "float64"])


@pytest.fixture(scope="module")
def binding(tmp_path_factory):
    return own_routine(tmp_path_factory.mktemp("part"), "part", SPEC, HEADER)


@pytest.fixture
def call(device, binding):
    def call(which, x, cs=((), ()), **options):
        binding.ROUTINE.plans.clear()
        placed = device.put(x if x.ndim == 3 else x[..., None])
        binding.part(placed, device.put(cs, x.real.dtype), which=which, **options)
        return device.get(placed).reshape(x.shape)

    return call


def whole_range(dtype, count, spare):
    """Every choice of `count` signed values, from 0 and the least subnormal to the largest."""
    limits = np.finfo(dtype)
    roots = [np.sqrt(limits.tiny) / 3, np.sqrt(limits.max) * 3]
    sizes = [0, limits.smallest_subnormal, limits.tiny * 1.3, limits.eps, 1, 1 + limits.eps, *roots]
    sizes += [limits.max / 3] if count == 3 else [0.7, 1e9, limits.max / 1.5, limits.max]
    values = sizes + [-size for size in sizes[1 :: count - 1]]
    rows = [(*chosen, *[0] * spare) for chosen in itertools.product(values, repeat=count)]
    return np.array(rows, dtype)


def exact(array):
    return [[Decimal(float(x)) for x in row] for row in array]


def assert_near(found, expected, dtype, scale=None):
    """Within a few roundings of `scale`, or of a subnormal. Infinite only if it has to be."""
    limits = np.finfo(dtype)
    eps, least, most = (
        Decimal(float(x)) for x in (limits.eps, limits.smallest_subnormal, limits.max)
    )
    if found.is_infinite():
        assert expected / Decimal(1).copy_sign(found) > most * (1 - eps)
    else:
        assert (
            abs(found - expected) <= 4 * eps * abs(expected if scale is None else scale) + 4 * least
        )


@each_real
def test_lartg(call, dtype):
    known = call("G", np.array([[3, 4, 0], [-3, 4, 0], [0, -2, 0], [0, 0, 0], [-7, 0, 0]], dtype))
    expected = [[0.6, 0.8, 5], [0.6, -0.8, -5], [0, -1, 2], [1, 0, 0], [1, 0, -7]]
    np.testing.assert_array_equal(known, np.array(expected, dtype))
    assert np.isnan(call("G", np.array([[np.nan, 1, 0], [1, np.nan, 0]], dtype))).all()

    given = whole_range(dtype, 2, spare=1)[1:]
    for (f, g, _), found in zip(exact(given), exact(call("G", given)), strict=True):
        r = (f * f + g * g).sqrt() * (-1 if f < 0 else 1)
        for value, wanted in zip(found, (f / r, g / r, r), strict=True):
            assert_near(value, wanted, dtype)


@each_real
@pytest.mark.parametrize("which", "EV")
def test_lae2_and_laev2(call, dtype, which):
    given = whole_range(dtype, 3, spare=1)[1:]
    for (a, b, c, _), found in zip(exact(given), exact(call(which, given)), strict=True):
        rt1, rt2, cs1, sn1 = found
        # With a trace of 0 to rounding, either eigenvalue may come first.
        first = (a + c) / 2 + ((a - c) ** 2 / 4 + b * b).sqrt().copy_sign(rt1)
        assert abs(rt1) >= abs(rt2) * (1 - 4 * Decimal(float(np.finfo(dtype).eps)))
        assert_near(rt1, first, dtype)
        # Only cancellation in the determinant may cost the smaller one its relative accuracy.
        assert_near(rt2, (a * c - b * b) / first, dtype, (abs(a * c) + b * b) / first)
        if which == "V":
            assert_near(cs1 * cs1 + sn1 * sn1, 1, dtype)
            assert_near((a * cs1 + b * sn1) / first, cs1, dtype, 1)
            assert_near((b * cs1 + c * sn1) / first, sn1, dtype, 1)


@each_real
def test_lasrt(call, dtype):
    rng, everything = np.random.default_rng(0), whole_range(dtype, 2, spare=0)[:, 0]
    pool = np.array([*everything, np.inf, -np.inf, *[np.nan] * 40], dtype)
    for n in (0, 1, 2, 3, 22, 44, 500):
        x = np.array([np.ones(n), range(n), range(n, 0, -1), *rng.choice(pool, (5, n))], dtype)
        np.testing.assert_array_equal(call("S", x), np.sort(x))
        if n <= 64:
            np.testing.assert_array_equal(call("O", x), np.argsort(x, kind="stable"))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_lasr(call, dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    scales = np.array([limits.tiny, 1, limits.max / 64])[:, None, None]
    for side, direct, (m, n) in itertools.product("LR", "FB", [(6, 9), (1, 1)]):
        a, order = random(rng, (3, m, n), dtype) * scales.astype(dtype), m if side == "L" else n
        angles = rng.uniform(0, 7, order - 1)
        c, s = np.array([np.cos(angles), np.sin(angles)], limits.dtype)
        product = np.eye(order)
        for k in range(order - 1)[:: 1 if direct == "F" else -1]:
            product[k : k + 2] = [[c[k], s[k]], [-s[k], c[k]]] @ product[k : k + 2]
        expected = product @ (a / scales) if side == "L" else (a / scales) @ product.T
        found = call("R", a, (c, s), side=side, direct=direct) / scales
        np.testing.assert_allclose(found, expected, atol=4 * order * limits.eps)
