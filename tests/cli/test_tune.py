"""`manymat tune`. Its choices are tested on made-up times; the rest runs for real on the CPU."""

import itertools
import math
import multiprocessing
import random
import signal
import subprocess
import sys

import filelock
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manymat._backends.rtc import Resources
from manymat._bench.devices import Cpu
from manymat._cli import main
from manymat._commands.choices import Target, UsageError
from manymat._errors import BackendError
from manymat._generator.model import Row, Span
from manymat._runtime import tuning
from manymat._tune import search
from manymat._tune.case import Case
from manymat._tune.run import outcomes
from manymat._tune.table import Draft, merged
from manymat._tune.trial import Trial
from support import toolchains
from support.own_routine import own_routine
from support.routines import ROUTINES


class Card:
    """Stands in for the target, its compiler and the trials."""

    kind = "gpu"

    def __init__(self, seconds, spills=(), wrong=(), noise=0, name="sm_90", wave_size=32):
        self.seconds, self.spills, self.wrong, self.noise = seconds, spills, wrong, noise
        self.name, self.wave_size, self.random = name, wave_size, random.Random(0)

    def is_right(self, variant):
        return variant.lanes not in self.wrong

    def timer(self, variant):
        return lambda: self.seconds(variant) * (1 + self.noise * self.random.random())

    def compiled(self, instance):
        return Resources(100, 8 * any(part in instance.symbol for part in self.spills), 0)

    def run(self, how=None, name="inv", n=16, layout=None):
        case = Case(self, ROUTINES[name], "float32", n, {}, n - 3, (), layout)
        steps, reply = (how or (lambda c: search.by_timing(c, lambda _: self)))(case), None
        try:
            while True:
                reply = list(map(self.compiled, steps.send(reply)))
        except StopIteration as end:
            rows = end.value.rows
            return {
                n: tuple(r.knobs.values()) for r in rows for n in r.sizes["n"].values
            }, end.value


def far_away(variant):
    """Least at 32 lanes, a block of 32 and 96 registers. The spec has 8, 64 and no cap."""
    return (
        1 + 4 / variant.lanes + variant.groups + variant.block / 256 - (variant.registers == 96) / 4
    )


def test_climbs_to_the_fastest_and_spreads_it():
    assert Card(far_away).run()[0] == dict.fromkeys(range(13, 17), (32, 1, 32, 96))


def test_drops_what_spills_or_is_wrong():
    assert Card(far_away, spills=["_32x"]).run()[0][16][0] == 16
    rows, outcome = Card(far_away, wrong=[16]).run()
    assert rows[16][0] == 8
    assert "small 16x1x64x0 gave WRONG results" in outcome.summary


def test_smaller_order_that_spills_loses_the_cap_or_the_row():
    rows, _ = Card(far_away, spills=["n15_32x1x32x96", "n14_32x"]).run()
    assert rows == {13: (32, 1, 32, 96), 15: (32, 1, 32, 0), 16: (32, 1, 32, 96)}


def test_incumbent_that_spills_is_replaced_by_a_slower_one():
    rows, _ = Card(lambda v: 1 + (v.block != 64) + (v.lanes != 8), spills=["_8x1x64"]).run()
    assert rows[16][:3] != (8, 1, 64)


def test_incumbent_that_is_not_small_may_spill_if_it_is_fastest():
    def rows(seconds):
        return Card(seconds, spills=["_32x4x128x128"]).run(n=256)[0]

    assert rows(lambda v: 1 + (v.registers != 128)) == {}
    assert rows(lambda v: 1 + (v.registers != 0))[256][3] == 0


@pytest.mark.parametrize(
    ("gain", "noise", "is_kept"), [(0.02, 0, False), (0.05, 0, True), (0.05, 0.5, False)]
)
def test_gain_must_beat_the_noise(gain, noise, is_kept):
    rows, _ = Card(lambda v: 1 - gain * (v.block == 32), noise=noise).run()
    assert bool(rows) == is_kept


def test_bound_of_a_new_row_is_the_order_that_was_tried():
    rows, outcome = Card(lambda v: v.bounds[0][1]).run(name="geqrf", n=36)
    assert list(rows) == [33, 34, 35, 36]
    assert outcome.rows[0].sizes == {"m": Span(33, 36), "n": Span(33, 36)}


def test_figures_alone():
    amd = {"seconds": None, "name": "gfx90a", "wave_size": 64}
    assert Card(**amd).run(search.by_figures)[0] == {}
    assert Card(**amd).run(search.by_figures, "trsv")[0][16] == (1, 1, 64, 0)
    assert Card(**amd, spills=["_8x1x", "_4x2x"]).run(search.by_figures)[0][16] == (16, 1, 64, 0)


CHOICES = tuning.choices_of(ROUTINES["inv"])
ROWS = st.builds(
    lambda dtypes, first, length, simd: Row(
        CHOICES.kernels["small"], dtypes, {"n": Span(first, first + length)}, {"simd": simd}
    ),
    st.sampled_from([("float32",), ("float64",), ("float32", "float64")]),
    *(st.integers(*bounds) for bounds in ((1, 8), (0, 3), (0, 1))),
)


@given(st.lists(ROWS, max_size=8))
def test_newest_row_wins_however_they_are_merged(added):
    def choices(rows):
        return [
            next((r.knobs for r in rows if dtype in r.dtypes and n in r.sizes["n"]), None)
            for dtype, n in itertools.product(CHOICES.dtypes, range(13))
        ]

    rows = []
    for row in added:
        rows = merged(rows, row, CHOICES.dtypes)
    assert choices(rows) == choices(added[::-1])


def test_neighbouring_orders_become_a_range():
    rows, kernel = [], CHOICES.kernels["small"]
    for n in (5, 3, 7, 4):
        rows = merged(rows, Row(kernel, ("float32",), {"n": Span(n, n)}, {}), CHOICES.dtypes)
    assert [row.sizes["n"] for row in rows] == [Span(3, 5), Span(7, 7)]


def test_row_for_one_layout_is_neither_hidden_nor_joined():
    def row(n, layout):
        return Row(CHOICES.kernels["small"], ("float32",), {"n": Span(n, n)}, {}, layout)

    rows = []
    for new in (row(3, "columns"), row(3, None), row(4, "batch_last")):
        rows = merged(rows, new, CHOICES.dtypes)
    assert rows == [row(3, "columns"), row(4, "batch_last"), row(3, None)]


def test_rows_are_for_the_layout_that_was_timed():
    _, outcome = Card(far_away).run(layout="batch_last")
    assert {row.layout for row in outcome.rows} == {"batch_last"}


def test_joined_row_has_no_shape_that_was_not_tried():
    kernel = tuning.choices_of(ROUTINES["geqrf"]).kernels["small"]
    first, second = (Row(kernel, ("float32",), dict.fromkeys("mn", Span(n, n)), {}) for n in (3, 4))
    assert merged([first], second, CHOICES.dtypes) == [first, second]


def test_progress_goes_with_its_table(tmp_path):
    arguments = (tmp_path / "t.yaml", "cpu", "Zoë 🚀", [ROUTINES["inv"]])
    Draft(*arguments).add("a case", ROUTINES["inv"], [])
    assert Draft(*arguments).finished == {"a case"}
    assert 'doc: "Zoë 🚀"\n' in arguments[0].read_text("utf-8")
    arguments[0].unlink()
    Draft(*arguments).save()
    assert Draft(*arguments).finished == set()


def test_table_never_outgrows_its_limit(tmp_path):
    draft, kernel = (
        Draft(tmp_path / "t.yaml", "cpu", "", [ROUTINES["inv"]]),
        CHOICES.kernels["blocked"],
    )
    rows = [Row(kernel, ("float32",), {"n": Span(n, n)}, {"simd": 0}) for n in range(2, 516, 2)]
    draft.add("", ROUTINES["inv"], rows[:256])
    with pytest.raises(UsageError, match="as large as a table may be"):
        draft.add("", ROUTINES["inv"], rows[256:])
    assert len(Draft(draft.path, "cpu", "", [ROUTINES["inv"]]).rows(ROUTINES["inv"])) == 256


SPEC = """
format: 1
name: twice
doc: Doubles a vector.
dtypes: [float32]
header: twice.hpp
operands:
  x: {type: "inout T[n]", doc: The vector.}
limits: ["1 <= n", "n <= 3"]
kernels:
  small: {dim: {n: 1..3}, launch_bounds: 64, knobs: {simd: [false, true]}}
dispatch:
  gpu: [{n: 1..3, kernel: small, block: 64}]
  cpu: [{n: 1..3, kernel: small}]
"""
# Without SIMD it dawdles. With it, it is wrong at order 2.
HEADER = """#include <manymat/core/number.hpp>
namespace manymat {
template <class Team, class X> void twice_small(const Team&, const X& x) {
  using T = typename X::Value;
  constexpr bool is_pack = pack_width<T> > 1;
  for (volatile int i = 0; i < (is_pack ? 0 : 300); i = i + 1) {}
  for (int i = 0; i < x.rows; i++) x[i] = T(x[i]) * (is_pack && X::fixed_rows == 2 ? 3.f : 2.f);
}}"""


def test_own_routine_from_end_to_end(tmp_path, tables_in, capsys, monkeypatch):
    module = own_routine(tmp_path, "twice", SPEC, HEADER)
    monkeypatch.setenv("MANYMAT_NUM_THREADS", "1")
    tables_in(tmp_path / "tables")
    command = ["tune", "own_twice.twice", "-n", "1", "2", "3", "4", "--target", "cpu", "--mib", "1"]
    table = tmp_path / "tables/cpu.yaml"

    assert main([*command, "--minutes", "1e-9"]) == 0
    assert "3 of 3 cases are left" in capsys.readouterr().out
    with monkeypatch.context() as stopped:
        stopped.setattr("builtins.print", interrupt_at("1/3"))
        assert main(command) == 0
    assert main(command) == 0
    resumed = capsys.readouterr().out
    assert [line[:3] for line in resumed.splitlines()] == ["2/3", "3/3", "Wro"]

    assert table.read_text().endswith(
        "  own_twice.twice:\n"
        "    - {n: 1, kernel: small, simd: true}\n"
        "    - {n: 3, kernel: small, simd: true}\n"
    )
    assert not any(table.parent.glob("*progress"))
    tables_in(table)
    assert [row.sizes for row in tuning.rows_for(module.ROUTINE, "cpu")] == [
        {"n": (1, 1)},
        {"n": (3, 3)},
    ]
    module.twice(x := np.ones((5, 3), np.float32))
    assert (x == 2).all()


def interrupt_at(start):
    def show(text, **_):
        if text.startswith(start):
            signal.raise_signal(signal.SIGTERM)

    return show


def test_compiler_that_is_killed():
    def killing(case):
        others = set(multiprocessing.active_children())
        yield [case.instance(case.incumbent)]
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
            worker.join()
        yield [case.instance(case.reference)]

    case = Case(Target("cpu"), ROUTINES["inv"], "float32", 3, {}, 3, ())
    with pytest.raises(BackendError, match="process died; if memory ran out"):
        list(outcomes([case], killing, 1, math.inf))


def test_edited_table_loses_nothing(tmp_path, capsys):
    table = tmp_path / "mine.yaml"
    text = "format: 1\ntargets: [cpu]\nroutines:\n  inv:\n    - {n: 9.., kernel: blocked}  # why\n"
    text += "  theirs.x:\n    - {dtype: [float32, float64], n: 1 .. 4, kernel: k}\n"
    (real := tmp_path / "real").write_text(text)
    real.chmod(0o600)
    table.symlink_to(real)
    command = f"tune inv -n 2 --target cpu --minutes 1e-9 -o {table}".split()
    assert main(command) == main(command) == 0
    assert [backup.read_text() for backup in tmp_path.glob("*~")] == [text]
    assert "    - {n: 9.., kernel: blocked}\n" in table.read_text()
    assert '{dtype: [float32, float64], n: "1 .. 4", kernel: k}' in table.read_text()

    assert (table.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)
    with filelock.FileLock(tmp_path / ".real.lock"):
        assert main(command) == 2
    assert "another `manymat tune` is writing" in capsys.readouterr().err

    table.write_text(text.replace("cpu", "sm_90"))
    assert main(command) == 2
    assert "is for sm_90, not cpu" in capsys.readouterr().err
    assert table.read_text() == text.replace("cpu", "sm_90")


@pytest.mark.parametrize("name", ["solve", "lu_solve", "qr_raw", "cholesky", "trsv"])
def test_trial_has_valid_input_for(name):
    case = Case(Target("cpu"), ROUTINES[name], "float32", 3, {}, 3, ())
    assert case.reference.kernel != case.incumbent.kernel
    assert Trial(Cpu(), case, 2**14).is_right(case.incumbent)


def test_for_an_absent_gpu(tmp_path):
    toolchains.runtime_compiler("hiprtc5")
    command = [sys.executable, "-m", "manymat", "tune", "trsv", "--dtypes", "float32", "-n", "300"]
    command += ["200", "--target", "gfx908", "-o", tmp_path / "t.yaml"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert "this machine has no gfx908 to time; add --untimed" in refused.stderr
    subprocess.run([*command, "--untimed"], check=True)
    assert "n: 200, kernel: streamed, lanes: 32, block: 64}" in (tmp_path / "t.yaml").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("iamax", "declares `knobs`"),
        ("eigh -n 2000", "eigh needs n <= 1024"),
        ("inv --untimed", "needs a GPU as its --target"),
        ("inv --layout columns", "--layout is for GPUs"),
        ("inv --size m=2", "no dim 'm'"),
        ("inv -o /dev/null/table.yaml", "/dev/null"),
    ],
)
def test_wrong_argument(tmp_path, tables_in, capsys, arguments, message):
    tables_in(tmp_path)
    assert main(["tune", "--target", "cpu", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
