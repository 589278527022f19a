"""The emulator is worth having only if it fails on kernels that a GPU could get wrong."""

import numpy as np
import pytest

import manymat
from manymat._ops.residuals import THRESHOLD, solve_residual
from support.devices import edited_emulator
from support.emulator import EmulatorError


def worst_residual(wave, n, old="", new=""):
    rng, count = np.random.default_rng(n), 1 if n > 64 else 4 if n > 32 else 64
    a, b = rng.standard_normal((count, n, n)), rng.standard_normal((count, n, 1))
    with edited_emulator(wave, {old: new}):
        return solve_residual(a, b, manymat.solve(a, b, check=False)).max()


@pytest.mark.parametrize(
    ("wave", "n", "barrier", "without"),
    [
        (32, 64, "if (passes) team.sync();", ""),
        (32, 12, "finish_copies();\n    platform::sync_block();", "finish_copies();"),
        (64, 12, "= u[i];\n      }\n    }\n    platform::sync_wave();", "= u[i];}}"),
        (64, 130, "finish_copies();\n    team_.sync();", "finish_copies();"),
    ],
)
def test_removed_barrier_is_caught(wave, n, barrier, without):
    assert worst_residual(wave, n) < THRESHOLD
    assert not worst_residual(wave, n, barrier, without) < THRESHOLD


def test_wide_wave_hides_a_race_that_a_narrow_one_shows():
    barrier = ("if (passes) team.sync();", "")
    assert worst_residual(64, 64, *barrier) < THRESHOLD
    assert not worst_residual(32, 64, *barrier) < THRESHOLD


@pytest.mark.parametrize(
    ("condition", "message"),
    [("% 32 == 5", "not all threads of a wave reach"), (">= 32", "not all waves reach")],
)
def test_early_return_is_caught(condition, message):
    leave = f"if (platform::thread_index() {condition}) return; const Team team;"
    with pytest.raises(EmulatorError, match=message):
        worst_residual(32, 12, "const Team team;", leave)


def test_asynchronous_copy_from_shared_memory_is_caught():
    solved = manymat.fuse("(n,n)->(n,n)")(lambda a: manymat.solve_triangular(a + 1, a))
    unguarded = edited_emulator(32, {"platform::can_start_copy(t.stored.data)": "true"})
    with unguarded, pytest.raises(EmulatorError, match="copy reads shared memory"):
        solved(np.eye(40))


def test_shared_memory_starts_as_nan():
    load = "(start_load<reads_directly>(operands, portion, range.end), ...);"
    assert np.isnan(worst_residual(32, 2, load, ""))
