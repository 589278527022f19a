"""Matrix, and the functions that take and return one, as a user's header calls them."""

import functools

import numpy as np
import pytest

from manymat._ops import residuals
from manymat._ops.residuals import adjoint
from support.own_routine import own_routine, resources_on
from support.pages import blocks_of
from support.zoo import assert_stable, random

SPEC = """
format: 1
name: NAME
doc: Calls the functions that `which` stands for.
dtypes: [float32, float64, complex64, complex128]
header: NAME.hpp
options:
  which: {letters: [P, R, S, I, C, Q, E, V], doc: See the header.}
operands:
  a: {type: "in T[m, n]", doc: Any shape.}
  s: {type: "in T[m, m]", doc: Square.}
  like_a: {type: "out T[m, n]", doc: A result.}
  like_s: {type: "out T[m, m]", doc: Another.}
  gram: {type: "out T[n, n]", doc: A third.}
  line: {type: "out T[m]", doc: A fourth.}
  number: {type: out T, doc: A fifth.}
  info: {type: out int32, doc: Why it failed.}
limits: ["1 <= n", "n <= m", "m <= 64", "n <= 16", "1 <= m"]
kernels:
  one: {dim: {m: 1..64, n: 1..16}, staged: false, launch_bounds: 128}
dispatch:
  gpu:
    - {m: 1..4, n: 1..16, kernel: one, block: 32}
    - {m: 5..16, n: 1..16, kernel: one, lanes: 4, groups: 2, block: 32}
    - {m: 17..64, n: 1..16, kernel: one, lanes: 16, groups: 6, block: 96}
  cpu:
    - {m: 1..64, n: 1..16, kernel: one, simd: true}
"""
HEADER = """
#include <manymat/linalg.hpp>
#include <manymat/maths.hpp>
#include <manymat/trsm.hpp>
namespace manymat {
template <class Team, class A, class S, class LikeA, class LikeS, class Gram, class Line,
          class Number, class Info>
MANYMAT_FN void NAME_one(const Team& team, char which, A a_, S s_, LikeA like_a, LikeS like_s,
                         Gram gram, Line line, Number number, Info info) {
  using T = typename A::Value;
  constexpr int M = A::fixed_rows, N = A::fixed_columns;
  const auto a = load(team, a_);
  const auto s = load(team, s_);
  const auto as_t = [](const auto& x) { return map([](auto e) { return from_real<T>(e); }, x); };
  const auto report = [&](T x) { if (team.rank() == Team::size - 1) *number = x; };
  if (team.leads()) *info = Index<T>{};
  BODY
}
}
"""
ALGEBRA = """
  if (which == 'P') {
    store(like_a, s * a - constant<T>(2) * a);
    store(like_s, regrouped(Regrouped<Team, 1>{}, -transposed(s) + identity<T, M>(team)));
    store(gram, adjoint(a) * a);
    store(line, diagonal(s));
    report(entry(a, M - 1, N / 2));
  } else {
    const auto grown = map([](T x, T y) { return exp(x) + y; }, a, a);
    const auto ones = matrix_of<M, 1>(team, [](int, int) { return constant<T>(1); });
    store(like_a, ones * column_sums(grown));
    store(like_s, diagonal_matrix(row_sums(grown)));
    const auto sizes = map([](T x) { return -1 - modulus(x); }, a);
    const auto greater = [](auto x, auto y) { return larger(x, y); };
    const auto most = reduce(sizes, constant<Real<T>>(-9), greater);
    report(sum(grown) + trace(s) + from_real<T>(most));
  }
"""
SOLVES = """
  if (which == 'S') store(like_a, solve(s, a, info));
  if (which == 'I') store(like_s, inv(s, info)), report(det(s));
  if (which == 'C') store(like_s, cholesky(s, info));
"""
DECOMPOSITIONS = """
  if (which == 'Q') {
    const auto [q, r] = qr(a);
    store(like_a, q), store(gram, r);
    const auto [wide_q, wide_r] = qr(adjoint(a));
    store(like_s, a * (wide_q * wide_r));
  }
  if (which == 'E') {
    const auto [w, v] = eigh(s, info);
    store(line, as_t(w)), store(like_s, v);
  }
  if (which == 'V') {
    const auto [u, values, vh] = svd(adjoint(a), info);
    store(like_a, adjoint(vh)), store(gram, adjoint(u));
    store(like_s, adjoint(vh) * diagonal_matrix(as_t(values)) * vh);
  }
"""
BODIES = {"algebra": ALGEBRA, "solves": SOLVES, "decompositions": DECOMPOSITIONS}
OTHER_BODIES = {
    "chain": "store(like_s, solve(s * adjoint(s) + identity<T, M>(team), s, info));",
    "views": """
      Matrix<T, M, N, Team> x{};
      x = x + a;
      trsm_small(team, 'L', 'U', 'N', 'N', constant<T>(1), s.view(), x.view());
      store(like_a, x);""",
}
RESULTS = ("like_a", "like_s", "gram", "line", "number", "info")

# A lone thread or a pack, a part of a wave, and a block whose groups are no power of two.
CASES = [("float32", 4, 3), ("complex128", 7, 5), ("float64", 19, 9), ("complex64", 3, 3)]
CASES += [("float32", 64, 2)]
SHARES = {
    "cpu": (CASES[:1], CASES[3:4]),
    "wave32": (CASES[1:2], CASES[::4]),
    "wave64": ([], CASES[2:3]),
}


@pytest.fixture(scope="module")
def bindings(tmp_path_factory):
    @functools.cache
    def binding(name):
        spec, header = (text.replace("NAME", name) for text in (SPEC, HEADER))
        folder = tmp_path_factory.mktemp(name)
        return own_routine(
            folder, name, spec, header.replace("BODY", (BODIES | OTHER_BODIES)[name])
        )

    return binding


@pytest.fixture(params=CASES, ids=lambda case: "-".join(map(str, case)))
def operands(request, device):
    """A card takes every case. The others take one or none, and more with --every-target."""
    plain, more = SHARES.get(device.name, (CASES, []))
    if request.param not in plain + more * request.config.getoption("every_target"):
        pytest.skip("not in this run's sample")
    dtype, m, n = request.param
    rng, count = np.random.default_rng(m), 3 if m > 16 else 11
    return random(rng, (count, m, n), dtype), random(rng, (count, m, m), dtype)


@pytest.fixture
def call(device, bindings):
    def call(name, which, a, s):
        bindings(name).ROUTINE.plans.clear()
        found = getattr(bindings(name), name)(device.put(a), device.put(s), which=which)
        return dict(zip(RESULTS, device.get(found), strict=True))

    return call


def assert_close(found, expected):
    tolerance = 30 * np.finfo(found.dtype).eps * abs(expected).max()
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def test_products_and_layouts(call, operands):
    a, s = (np.round(3 * x) for x in operands)
    found = call("algebra", "P", a, s)
    expected = {
        "like_a": s @ a - 2 * a,
        "like_s": np.eye(len(s[0])) - s.swapaxes(1, 2),
        "gram": adjoint(a) @ a,
        "line": np.diagonal(s, axis1=1, axis2=2),
        "number": a[:, -1, a.shape[2] // 2],
    }
    for name, values in expected.items():
        np.testing.assert_array_equal(found[name], values, name)


def test_maps_and_reductions_leave_out_the_padding(call, operands):
    a, s = operands
    found, grown = call("algebra", "R", a, s), np.exp(a) + a
    assert_close(found["like_a"], np.broadcast_to(grown.sum(1, keepdims=True), a.shape))
    assert_close(found["like_s"], grown.sum(2, keepdims=True) * np.eye(len(s[0])))
    most = -1 - abs(a).min((1, 2))
    assert_close(found["number"], grown.sum((1, 2)) + np.trace(s, axis1=1, axis2=2) + most)


def test_solves(call, operands):
    a, s = operands
    # Rows so far apart that they must be balanced.
    scales = np.ones((*s.shape[:2], 1), s.real.dtype)
    scales[1, :2, 0] = 2.0 ** (np.finfo(s.dtype).maxexp * np.array([0.75, -0.75]))
    s[0, :2] = np.round(4 * s[0, 0]) * np.array([[1], [3]])

    found = call("solves", "S", a * scales, s * scales)
    assert_stable(residuals.solve_residual(s[1:], a[1:], found["like_a"][1:]))
    assert np.isnan(found["like_a"][0]).all()
    assert (found["info"] != 0).tolist() == [True] + [False] * (len(a) - 1)

    s /= 4  # or the largest determinants would overflow
    found = call("solves", "I", a, s)
    assert_stable(residuals.inverse_residual(s[1:], found["like_s"][1:]))
    assert np.isnan(found["like_s"][0]).all()
    assert found["number"][0] == 0
    error = abs(found["number"][1:] / np.linalg.det(s[1:]) - 1) / np.linalg.cond(s[1:])
    assert_stable(error / np.finfo(s.dtype).eps / len(s[0]))


def test_cholesky(call, operands):
    a, s = operands
    definite = s @ adjoint(s) + np.eye(len(s[0]), dtype=s.dtype)
    definite[0, 1, 1] = -1
    found = call("solves", "C", a, np.tril(definite))
    lower = found["like_s"]
    assert_stable(residuals.factors_residual(definite[1:], lower[1:], adjoint(lower[1:])))
    assert np.isnan(lower[0]).all()
    assert found["info"].tolist() == [2] + [0] * (len(a) - 1)


def test_qr(call, operands):
    a, s = operands
    found = call("decompositions", "Q", a, s)
    assert_stable(residuals.factors_residual(a, found["like_a"], found["gram"]))
    assert_stable(residuals.orthogonality_residual(found["like_a"]))
    assert not np.tril(found["gram"], -1).any()
    assert_stable(residuals.factors_residual(found["like_s"], a, adjoint(a)))


def test_eigh(call, operands):
    a, s = operands
    hermitian = s + adjoint(s)
    found = call("decompositions", "E", a, np.tril(hermitian))
    assert_stable(residuals.eigh_residual(hermitian, found["line"].real, found["like_s"]))
    assert (np.diff(found["line"].real) >= 0).all()


def test_svd(call, operands):
    a, s = operands
    a[0, 0, 0], a[1, :, 0] = np.nan, a[1, :, 1]
    found = call("decompositions", "V", a, s)
    assert np.isnan(found["like_a"][0]).all()
    u, vh, modulus = (found[name][1:] for name in ("like_a", "gram", "like_s"))
    values = np.linalg.svdvals(a[1:])
    assert_stable(residuals.svd_residual(a[1:], u, values, vh))
    assert_stable(residuals.factors_residual(modulus, u * values[:, None], adjoint(u)))


@pytest.mark.devices("cpu", "wave64", "gpu")
def test_example_on_the_page(device, tmp_path):
    spec = """
format: 1
name: ridge
doc: A ridge regression.
dtypes: [float64]
header: ridge.hpp
operands:
  a: {type: "in T[m, n]", doc: A.}
  b: {type: "in T[m]", doc: b.}
  weight: {type: in T, doc: Of the penalty.}
  x: {type: "out T[n]", doc: x.}
limits: ["1 <= m", "m <= 9", "1 <= n", "n <= 3"]
kernels:
  fit: {dim: {m: 1..9, n: 1..3}, launch_bounds: 64}
dispatch:
  gpu: [{m: 1..9, n: 1..3, kernel: fit, lanes: 4, groups: 2, block: 64}]
  cpu: [{m: 1..9, n: 1..3, kernel: fit, simd: true}]
"""
    ridge = own_routine(tmp_path, "ridge", spec, blocks_of("docs/device-library.md", "cpp")[1])
    ridge.ROUTINE.plans.clear()
    a, b = random(np.random.default_rng(0), (2, 10, 9, 3), "float64")
    x = device.get(ridge.ridge(device.put(a), device.put(b[..., 0]), 0.5))
    gram, sides = adjoint(a) @ a + np.eye(3) / 2, adjoint(a) @ b[..., :1]
    assert_stable(residuals.solve_residual(gram, sides, x[..., None]))


@pytest.mark.devices("cpu", "wave32", "gpu")
def test_view_of_a_whole_matrix_suits_the_device_functions(call):
    s = random(np.random.default_rng(0), (9, 3, 3), "float32") + 4 * np.eye(3, dtype="f4")
    found = call("views", "P", s[..., :2], s)["like_a"]
    assert_stable(residuals.solve_residual(np.triu(s), s[..., :2], found))


@pytest.mark.slow
@pytest.mark.devices("wave32", "gpu")
def test_chain_at_order_64_in_double(call):
    s = random(np.random.default_rng(0), (2, 64, 64), "float64")
    x = call("chain", "P", s[..., :1], s)["like_s"]
    assert_stable(residuals.solve_residual(s @ adjoint(s) + np.eye(64), s, x))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "target", "m"),
    [("nvrtc", "sm_90", 4), ("nvrtc", "sm_90", 64), ("hiprtc5", "gfx90a", 9)],
)
@pytest.mark.parametrize("name", BODIES)
def test_compiles_for_cards(bindings, name, compiler, target, m):
    sizes = ["-n", "3", "--size", f"m={m}", "--dtype", "float32"]
    shown = resources_on(compiler, target, bindings(name), *sizes)
    assert f"{name}_one_m{m}_n3" in shown
