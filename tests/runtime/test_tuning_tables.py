"""Tuning tables: how they are found, read and refused. test_tune.py has how they are made."""

import numpy as np
import pytest

import manymat
from manymat import _backends
from manymat._bench.devices import copy_in
from manymat._cli import main
from manymat._runtime import tuning
from support import devices
from support.processes import INVERSE, python
from support.routines import ROUTINES
from support.specs import Folder

TABLE = """\
format: 1
targets: [cpu]
doc: Mesuré à Genève.
routines:
  inv:
    - {dtype: float64, n: 2..3, kernel: small}
    - {n: 4, kernel: blocked}
  elsewhere.kalman:
    - {anything: 1}
"""


@pytest.fixture
def table(tmp_path, tables_in):
    (folder := tmp_path / "my tables (é)").mkdir()
    tables_in(folder)
    return folder / "mine.yaml"


def kernel_for(n, dtype=np.float64):
    """The instance that inv really starts."""
    started, bind = [], _backends.host.bind
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_backends.host, "bind", lambda job: started.append(job) or bind(job))
        devices.forget_plans()
        np.testing.assert_array_equal(manymat.inv(2 * np.eye(n, dtype=dtype)), np.eye(n) / 2)
    return started[0].instance.symbol.removeprefix("manymat_")


def test_rows_come_before_the_specs(table):
    table.write_text(TABLE, encoding="utf-8")
    assert kernel_for(3) == "dinv_small_n3_0"
    assert kernel_for(4) == "dinv_blocked_0"
    assert kernel_for(3, np.float32) == "sinv_small_n3_1"


def test_table_for_another_device_is_left_alone(table):
    table.write_text(TABLE.replace("[cpu]", "[sm_90, gfx90a]"), encoding="utf-8")
    assert kernel_for(3) == "dinv_small_n3_1"


def test_users_rows_come_before_the_packages(table):
    table.write_text(TABLE.replace("[cpu]", "[sm_90]").replace("small}", "small, block: 96}"))
    table.write_text(table.read_text().replace("blocked}", "small, block: 32}"))
    rows = tuning.rows_for(ROUTINES["inv"], "sm_90")
    assert [row.knobs[2] for row in rows[:2]] == [96, 32]
    assert rows[2:] == ROUTINES["inv"].tuned_rows("sm_90") != ()


@pytest.mark.devices("wave32", "gpu")
def test_row_for_one_layout(device, table, monkeypatch):
    table.write_text(
        f"format: 1\ntargets: [{tuning.plain_target(device.backend.architecture)}]\n"
        "routines:\n  inv:\n"
        "    - {layout: columns, n: 2, kernel: small, block: 32}\n"
        "    - {layout: batch_last, n: 2, kernel: small, block: 64}\n"
        "    - {n: 2, kernel: small, block: 96}\n"
    )
    started, bind = [], device.backend.bind
    monkeypatch.setattr(device.backend, "bind", lambda job: started.append(job) or bind(job))
    devices.forget_plans()
    for layout, block in (("columns", 32), ("batch_last", 64), ("rows", 96)):
        x = manymat.inv(copy_in(layout, device.put([[[1, 2], [0, 1]]] * 3, "f4")))
        assert device.get(x).tolist() == [[[1, -2], [0, 1]]] * 3
        assert f"_1x1x{block}x0" in started[-1].instance.symbol


def test_amds_features_are_no_part_of_its_target():
    routine = ROUTINES["solve_triangular"]
    assert tuning.rows_for(routine, "gfx942:sramecc+:xnack-") == routine.tuned_rows("gfx942") != ()


def test_usual_place_needs_no_setting(tmp_path):
    (folder := tmp_path / "manymat/tuning").mkdir(parents=True)
    code = "import sys, manymat; print(manymat.inv([[2., 1], [1, 1]]).tolist()); "
    code += "print('pydantic' in sys.modules, *manymat._backends.host._entries, file=sys.stderr)"
    without = python(code, XDG_CONFIG_HOME=str(tmp_path), MANYMAT_TUNING="")
    assert without.stderr.startswith("False Instance(symbol='manymat_dinv_small_n2_1'")
    (folder / "cpu.yaml").write_text(TABLE, encoding="utf-8")
    tuned = python(code, XDG_CONFIG_HOME=str(tmp_path), MANYMAT_TUNING="")
    assert "manymat_dinv_small_n2_0" in tuned.stderr
    assert tuned.stdout == without.stdout == INVERSE


SAME = {
    "BOM": TABLE.encode("utf-8-sig"),
    "CRLF": TABLE.replace("\n", "\r\n").encode(),
    "UTF-16": TABLE.replace("\n", "\r\n").encode("utf-16"),
    "spaces in a range": TABLE.replace("2..3", "2 .. 3").encode(),
    "no-break spaces": TABLE.replace(" ", "\xa0").encode(),
}


@pytest.mark.parametrize("form", SAME)
def test_as_people_save_it(table, form):
    table.with_name("MINE.YML").write_bytes(SAME[form])
    assert [(row.kernel, row.sizes) for row in tuning.rows_for(ROUTINES["inv"], "cpu")] == [
        ("small", {"n": (2, 3)}),
        ("blocked", {"n": (4, 4)}),
    ]


BOMB = "a: &a [x, x]\n" + "".join(f"a{n}: &a [*a, *a]\n" for n in range(99))
WRONG = {
    "later format": ("format: 1", "format: 2\nnew: key", ":1: this manymat does not read format"),
    "no format": ("format: 1\n", "", "'format' is missing"),
    "key's case": ("routines:", "Routines:", "did you mean 'routines'"),
    "target's case": ("[cpu]", "[CPU]", ":2: 'CPU' is not a target"),
    "two kinds of target": ("[cpu]", "[cpu, sm_90]", "for the CPU or for GPUs"),
    "routine": ("  inv:", "  invv:", ":5: there is no routine 'invv'"),
    "manymat's name": ("  inv:", "  manymat.inv:", "did you mean 'inv'"),
    "package": ("elsewhere.", "../x.", "is not a package's name"),
    "repeated": ("  elsewhere.kalman:", "  inv:", ":8: 'inv' is repeated"),
    "dtype's case": ("float64", "Float64", "did you mean 'float64'"),
    "kernel": ("blocked", "block", ":7: inv has no kernel 'block'"),
    "a GPU's knob": ("small}", "small, lanes: 4}", "'lanes' is neither a dim of inv nor a knob"),
    "layout on a CPU": ("small}", "small, layout: rows}", "'layout' is neither a dim of inv"),
    "outside the DIMs": ("2..3", "1..1000000000", "exists only for n in 1..128"),
    "no bounds": ("n: 2..3, ", "", "exists only for n in 1..128"),
    "crew": ("blocked}", "blocked, simd: true}", "has a crew"),
    "code": ("kernel: small", "kernel: 'small>); abort('", ":6: "),
    "too many rows": (
        "    - {n: 4",
        "    - {kernel: blocked}\n" * 256 + "    - {n: 4",
        "at most 256",
    ),
    "aliases": ("doc:", BOMB + "doc:", "aliases are not supported"),
    "too large": ("doc:", "#" * 2**18 + "\ndoc:", "over 256 KiB"),
}


@pytest.mark.parametrize("fault", WRONG)
def test_wrong_table_stops_the_call(table, fault):
    old, new, message = WRONG[fault]
    table.write_text(TABLE.replace(old, new), encoding="utf-8")
    out = np.zeros((3, 3))
    with pytest.raises(manymat.BackendError) as error:
        manymat.inv(np.eye(3), out=out)
    assert f"{table}:" in str(error.value)
    assert message in str(error.value)
    assert not out.any()


def test_one_table_would_hide_another(table):
    for name in ("a.yaml", "b.yaml"):
        table.with_name(name).write_text(TABLE, encoding="utf-8")
    with pytest.raises(manymat.BackendError, match=r"b.yaml:2: a.yaml is for cpu too"):
        manymat.inv(np.eye(3))


def test_missing_table(tmp_path, tables_in, capsys):
    tables_in(tmp_path / "gone.yaml")
    assert main(["show", "inv", "-n", "3", "--target", "cpu"]) == 2
    assert "MANYMAT_TUNING names" in capsys.readouterr().err


def test_table_beside_the_specs_goes_into_the_package(tmp_path):
    folder = Folder(tmp_path)
    (folder.specs / "tuning").mkdir()
    text = "format: 1\ntargets: [sm_80, sm_90]\nroutines:\n  package.scale:\n"
    text += "    - {n: 3, kernel: small, block: 32}\n"
    (folder.specs / "tuning/a.yaml").write_text(text)
    binding = folder.generated()["bindings/scale.py"].decode()
    assert (
        '("sm_80", "sm_90"): (\n            Row("small", (1, 1, 32, 0), {"n": (3, 3)}),' in binding
    )

    (folder.specs / "tuning/b.yaml").write_text(text.replace("sm_80, ", ""))
    assert "b.yaml:2: a.yaml is for sm_90 too" in folder.complaint()
    (folder.specs / "tuning/b.yaml").write_text(text.replace("sm_80, sm_90", "cpu"))
    assert "b.yaml:5: 'block' is neither a dim" in folder.complaint()
