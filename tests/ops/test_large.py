"""Matrices past the reach of the kernel tests: tall panels, crews, and the trsv pipeline."""

import numpy as np
import pytest

import manymat
from manymat import lapack
from manymat._backends import gpu
from manymat._ops.residuals import THRESHOLD, inverse_residual, lu_residual, solve_residual
from support.devices import edited_emulator
from support.emulator import Emulator, EmulatorError
from support.own_routine import own_routine
from support.triangles import hidden, ill_conditioned, meant, well_conditioned
from support.zoo import assert_stable, random


def matrices(count, m, n, dtype="float64"):
    return random(np.random.default_rng([m, n]), (count, m, n), dtype)


def check_inverse_and_solve(device, a, nrhs):
    b = matrices(len(a), a.shape[1], nrhs, a.dtype)
    assert_stable(inverse_residual(a, device.get(manymat.inv(device.put(a)))))
    x = device.get(manymat.solve(device.put(a), device.put(b)))
    assert_stable(solve_residual(a, b, x))


def check_factors(device, a):
    lu, piv = device.get(manymat.lu_factor(device.put(a)))
    assert_stable(lu_residual(a, lu, piv))
    assert abs(np.tril(lu, -1)).max() <= (1.42 if a.dtype.kind == "c" else 1)


@pytest.mark.devices("wave32", "gpu")
def test_matrix_passes_through_shared_memory_in_strips(device):
    a = matrices(1, 93, 93)
    check_inverse_and_solve(device, a, 1)
    check_factors(device, a.swapaxes(1, 2))


@pytest.mark.devices("cpu", "wave64", "gpu")
def test_one_matrix_shared_by_a_crew(device):
    check_inverse_and_solve(device, matrices(1, 257, 257), 70)


@pytest.mark.devices("wave32", "gpu")
def test_slabs_of_many_registers(device):
    a = matrices(1, 163, 163, "float32")
    check_inverse_and_solve(device, a, 3)
    check_factors(device, a.swapaxes(1, 2))


@pytest.mark.devices("cpu", "wave32", "gpu")
@pytest.mark.parametrize(("m", "n"), [(600, 20), (1100, 40), (20, 600)])
def test_panels_of_every_height(device, m, n):
    check_factors(device, matrices(1, m, n))


@pytest.mark.devices("gpu")
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize(("count", "n"), [(1, 1100), (5, 300), (300, 130)])
def test_bits_depend_on_neither_the_crew_nor_the_run(device, dtype, count, n):
    a = matrices(count, n, n, dtype)
    check_factors(device, a)
    check_inverse_and_solve(device, a, 3)
    first = manymat.inv(device.put(a[0]))
    for _ in range(5):
        assert (manymat.inv(device.put(a))[0] == first).all()


@pytest.mark.devices("wave64", "gpu")
def test_workspace_is_reused_between_launches(device, monkeypatch):
    shapes, empty = [], device.backend.empty
    monkeypatch.setattr(device.backend, "empty", lambda s, t: shapes.append(s) or empty(s, t))
    monkeypatch.setattr(gpu, "MOST_WORKSPACE_BYTES", 3 * 8 * 66 * 80)  # rows are padded
    a, b = matrices(5, 66, 66), matrices(5, 66, 20)
    assert_stable(solve_residual(a, b, device.get(manymat.solve(device.put(a), device.put(b)))))
    assert [4 * shape[0] // (8 * 66 * 80) for shape in shapes[2:]] == [3, 2]


@pytest.mark.devices("cpu", "gpu")
def test_shared_matrix_is_factored_once(device, monkeypatch):
    shapes, empty = [], device.backend.empty
    monkeypatch.setattr(device.backend, "empty", lambda s, t: shapes.append(s) or empty(s, t))
    a, b = matrices(1, 130, 130), matrices(6, 130, 1)
    repeated = device.xp.broadcast_to(device.put(a), (6, 130, 130))
    for matrix, sides in ((device.put(a[0]), b), (repeated, b), (repeated, b[:1])):
        x = device.get(manymat.solve(matrix, device.put(sides)))
        assert x.shape == b.shape
        assert_stable(solve_residual(a, sides, x))
    assert max(map(np.prod, shapes)) == a.size


@pytest.mark.devices("cpu", "gpu")
def test_shared_matrix_with_rows_of_far_apart_scales(device):
    a = np.eye(70, dtype="f4")
    a[:2, :2] = [[1e30, 1e30], [1e-30, 2e-30]]
    x = manymat.solve(device.put(a), device.put([a[:, :1], a[:, 1:2]]))
    np.testing.assert_allclose(device.get(x)[..., 0], np.eye(2, 70), atol=1e-6)


@pytest.mark.devices("cpu", "wave32", "gpu")
@pytest.mark.parametrize("n", [6, 40, 470])
def test_infinity_does_not_climb(device, n):
    """As in BLAS, a row of the result depends on no later row."""
    a, row = device.put(well_conditioned(np.random.default_rng(n), 1, n, "f8")[0]), n - n // 15 - 1
    for routine, shape in ((lapack.trsv, n), (lapack.trmm, (n, 1))):
        x = device.xp.ones(shape)
        x[row] = np.inf
        routine(a, x)
        assert np.isfinite(device.get(x)).ravel().tolist() == [True] * row + [False] * (n - row)


@pytest.mark.devices("cpu", "wave32", "gpu")
def test_nan_leaves_finished_columns_of_a_panel_alone(device):
    a = matrices(1, 12, 6)
    a[0, 11, 5] = np.nan
    assert np.isfinite(device.get(manymat.lu_factor(device.put(a))[0])[..., :5]).all()


def trsv_residual(device, kind, count, n, dtype="float64", uplo="L", trans="N", diag="N"):
    rng = np.random.default_rng(n)
    a = kind(rng, count, n, dtype)
    t = meant(a, uplo, trans, diag)
    b = t @ random(rng, (count, n, 1), dtype)
    x = device.put(b[..., 0])
    lapack.trsv(device.put(hidden(a, uplo, diag)), x, uplo=uplo, trans=trans, diag=diag)
    return solve_residual(t, b, device.get(x)[..., None])


@pytest.mark.devices("wave32", "wave64", "gpu")
@pytest.mark.parametrize("kind", [well_conditioned, ill_conditioned])
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_pipeline(device, kind, dtype):
    for uplo, trans, diag in ("LNN", "UNN", "LCN", "UTU"):
        assert_stable(trsv_residual(device, kind, 1, 470, dtype, uplo, trans, diag))


@pytest.mark.devices("wave32", "gpu")
def test_problem_left_over_gets_a_crew_and_the_same_bits(device, monkeypatch):
    monkeypatch.setattr(device.backend, "resident_blocks", 2)
    ledgers, zeros = [], device.backend.zeros
    monkeypatch.setattr(device.backend, "zeros", lambda s, t: ledgers.append(s[0]) or zeros(s, t))
    a = well_conditioned(np.random.default_rng(0), 1, 400, "f8")
    x = device.get(manymat.solve_triangular(device.put(a), device.xp.ones((3, 400, 1))))
    assert len(ledgers) == 1
    assert_stable(solve_residual(np.triu(a), 1, x))
    np.testing.assert_array_equal(x[0], x[2])


@pytest.mark.devices("wave32", "wave64", "gpu")
@pytest.mark.parametrize("count", [1, 3])
def test_pipeline_with_more_blocks_than_fit(device, monkeypatch, count):
    """On the emulator they also start in a new order each time."""
    monkeypatch.setattr(device.backend, "resident_blocks", 30_000 if device.name == "gpu" else 30)
    for _ in range(3):
        n = 4000 if device.name == "gpu" else 260
        assert_stable(trsv_residual(device, well_conditioned, count, n))


@pytest.mark.devices("gpu")
def test_pipeline_with_more_block_rows_than_blocks(device):
    cupy, n = device.xp, 64 * 600
    row = cupy.zeros(2 * n, "f4")
    row[n - 100] = -1  # x[i] = b[i] + x[i - 100], from a Toeplitz view
    a = cupy.lib.stride_tricks.as_strided(row[n:], (n, n), (-4, 4))
    x = cupy.ones(n, "f4")
    lapack.trsv(a, x, diag="U")
    np.testing.assert_array_equal(x.get(), np.arange(n) // 100 + 1)


def test_inverting_every_diagonal_block_would_be_caught():
    with edited_emulator(
        32, {"return size * norm(inverse.piece) <=": "return true || 0 <="}
    ) as device:
        assert trsv_residual(device, well_conditioned, 1, 470) < THRESHOLD
        assert trsv_residual(device, ill_conditioned, 2, 470).max() > THRESHOLD


def test_well_conditioned_blocks_are_inverted():
    with edited_emulator(32, {"y = times(inverse.piece,": "y = times(Piece{},"}) as device:
        assert trsv_residual(device, well_conditioned, 1, 470) > THRESHOLD
        assert trsv_residual(device, ill_conditioned, 1, 470) < THRESHOLD


def test_trusting_the_order_of_blocks_would_deadlock():
    crew = Emulator.resident_blocks
    by_position = {
        "next_ticket(ledger_, false)": "platform::block_index()",
        "= next_ticket(ledger_, true)": f"+= (next_ticket(ledger_, true), {crew})",
    }
    with edited_emulator(32, by_position) as device, pytest.raises(EmulatorError, match="deadlock"):
        trsv_residual(device, well_conditioned, 1, 470)


PANEL_SPEC = """
format: 1
name: continued
doc: getf2 on the part of a matrix that starts at row and column 5.
dtypes: [float64]
header: continued.hpp
operands:
  a: {type: "inout T[m, n]", doc: The panel.}
  order: {type: "inout int32[m]", doc: The permutation.}
  info: {type: inout int32, doc: Kept.}
  ipiv: {type: "out int32[min(m, n)]", doc: From 6.}
kernels:
  small: {dim: {n: 9, m: n}, launch_bounds: 64}
  tall: {dim: {n: 9}, launch_bounds: 64}
  panel: {launch_bounds: 256}
  columns: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    - {n: 9, kernel: small, lanes: 4, block: 64}
    - {m: 1..64, n: 9, kernel: tall, lanes: 32, groups: 2, block: 64}
    - {m: 1..100, kernel: panel, lanes: 32, groups: 8, block: 256}
    - {kernel: columns, lanes: 32, groups: 8, block: 256}
  cpu: [{m: 1..100, kernel: panel}, {kernel: columns}]
"""
PANEL_FUNCTION = """
template <class Team, class A, class Order, class Info, class Ipiv>
MANYMAT_FN void continued_{0}(Team& team, A a, Order order, Info info, Ipiv ipiv) {{
  getf2_{0}{1}(team, a, ipiv, info, Within{{5, order.column(0)}});
}}"""


@pytest.fixture(scope="module")
def continued(tmp_path_factory):
    bounds = {"small": "", "tall": "<A::fixed_columns>", "panel": "", "columns": ""}
    functions = "".join(PANEL_FUNCTION.format(*pair) for pair in bounds.items())
    header = f"#include <manymat/getf2.hpp>\nnamespace manymat {{{functions}}}\n"
    return own_routine(tmp_path_factory.mktemp("continued"), "continued", PANEL_SPEC, header)


@pytest.mark.devices("cpu", "wave32", "gpu")
@pytest.mark.parametrize("m", [9, 40, 90, 500])
def test_getf2_within_a_larger_factorization(device, continued, m):
    continued.ROUTINE.plans.clear()
    a = matrices(3, m, 9)
    a[1:, :, 2] = 0
    lu, order = device.put(a), device.put([range(100, 100 + m)] * 3, "i4")
    info = device.put([0, 0, 4], "i4")
    ipiv = device.get(continued.continued(lu, order, info))
    assert device.get(info).tolist() == [0, 5 + 3, 4]
    assert_stable(lu_residual(a, device.get(lu), ipiv - 6))
    permuted = np.take_along_axis(a, device.get(order)[..., None] - 100, 1)
    assert_stable(lu_residual(permuted, device.get(lu), np.tile(np.arange(9), (3, 1))))
