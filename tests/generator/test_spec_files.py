"""Files and folders as people save and name them, and an output folder that cannot be filled."""

import errno
import itertools
import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

from support.specs import HEADER, SPEC, Folder, contents
from support.toolchains import ROOT

ACCENTED = SPEC.replace("The factors", "Les échelles")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "my files (é)")


SAME = {
    "BOM": ACCENTED.encode("utf-8-sig"),
    "CRLF": ACCENTED.replace("\n", "\r\n").encode(),
    "CR": ACCENTED.replace("\n", "\r").encode(),
    "UTF-16 LE": f"\ufeff{ACCENTED}".replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 BE": f"\ufeff{ACCENTED}".encode("utf-16-be"),
    "UTF-16 without a BOM": ACCENTED.encode("utf-16-le"),
    "UTF-32": ACCENTED.encode("utf-32"),
    "form feed": f"{ACCENTED}\f\n".encode(),
    "separate accents": unicodedata.normalize("NFD", ACCENTED).encode(),
    "spaces in a range": ACCENTED.replace("1..4", "1 .. 4").encode(),
    "no-break spaces": ACCENTED.replace(" ", "\xa0").encode(),
    "line separator in a doc": ACCENTED.replace("Scales a", "Scales\u2028a").encode(),
    "line separator in a comment": f"{ACCENTED}# not\u2028public: false\n".encode(),
    "YAML's own tag": ACCENTED.replace("name: ", "name: !!str ").encode(),
}


@pytest.mark.parametrize("form", SAME)
def test_same_output(folder, form):
    folder.spec.write_bytes(ACCENTED.encode())
    expected = folder.generated()
    folder.spec.write_bytes(SAME[form])
    assert folder.generated() == expected


UNREADABLE = {
    "Latin-1": (ACCENTED.encode("latin-1"), ":10: this line is not UTF-8"),
    "Latin-1 after a BOM": (b"\xef\xbb\xbf\n\n\xe9", ":3: this line is not UTF-8"),
    "cut UTF-16": (SPEC.encode("utf-16")[:-1], ":20: this line is not UTF-16"),
    "control character": (f"# {'é' * 99}\n\n\a".encode(), ":3: this line holds the control"),
    "syntax": (SPEC.replace("  x:", "\tx:").encode("utf-16"), ":10: not valid YAML"),
    "empty": (b"", "the file is empty"),
    "two documents": (f"{SPEC}---\n{SPEC}".encode(), ":21: a second document"),
}


@pytest.mark.parametrize("form", UNREADABLE)
def test_message_names_the_cause(folder, form):
    saved, message = UNREADABLE[form]
    folder.spec.write_bytes(saved)
    assert message in folder.complaint()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_header_saved_on_windows(folder, encoding):
    expected = folder.generated()
    folder.header.write_bytes(HEADER.replace("\n", "\r\n").encode(encoding))
    assert folder.generated() == expected


def test_header_in_a_legacy_encoding(folder):
    folder.header.write_bytes(HEADER.encode("latin-1"))
    assert b"#pragma once\n// D" in folder.generated()["kernels/scale.hpp"]


@pytest.mark.parametrize("name", ["scale.yml", "Scale.YAML", "scale (2).Yml"])
def test_every_yaml_file_is_read(folder, name):
    folder.spec.rename(folder.specs / name)
    assert f"from {name}.".encode() in folder.generated()["bindings/scale.py"]


def test_hidden_files_are_not_specs(folder):
    folder.spec.rename(folder.specs / "._scale.yaml")
    assert "there is no .yaml or .yml file" in folder.complaint()


def test_ascii_locale(folder):
    folder.spec.unlink()
    (folder.specs / "é.yaml").write_bytes(ACCENTED.encode())
    folder.output = folder.output.parents[1] / "à"  # so that the header's #line has an accent
    folder.generated()
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    environment = os.environ | locale | {"PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-m", "generator", folder.specs, "-o", folder.output]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True)
    assert done.stdout.endswith(b" 0 changed\n"), done.stderr


def test_wrong_spec_makes_no_folder(folder):
    folder.write({"format: 1": "format: 2"})
    assert folder.complaint()
    assert not folder.output.exists()


def test_output_is_a_file(folder):
    folder.output.write_text("mine")
    assert folder.complaint().startswith(f"{folder.output}: ")
    assert folder.output.read_text() == "mine"


def test_folder_in_the_place_of_a_file(folder):
    (folder.output / "reference.md").mkdir(parents=True)
    assert "reference.md: Is a directory" in folder.complaint()
    assert contents(folder.output) == {}


def test_foreign_file_behind_a_link(folder, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/scale.hip").write_text("mine")
    folder.output.mkdir()
    (folder.output / "kernels").symlink_to(tmp_path / "mine")
    assert "scale.hip: this file was not generated" in folder.complaint()


@pytest.mark.parametrize("step", ["write_bytes", "replace"])
@pytest.mark.parametrize("failing", [0, 3, 7])
def test_failed_write_is_undone(folder, monkeypatch, step, failing):
    before = folder.generated(), sorted(folder.output.rglob("*"))
    (folder.specs / "parts").mkdir()
    folder.header.rename(folder.specs / "parts/other.hpp")
    folder.write({"name: scale": "name: other", "scale.hpp": "parts/other.hpp"})
    real, calls = getattr(Path, step), itertools.count()

    def on_a_full_disk(path, argument):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left")
        return real(path, argument)

    monkeypatch.setattr(Path, step, on_a_full_disk)
    assert "No space left" in folder.complaint()
    assert (contents(folder.output), sorted(folder.output.rglob("*"))) == before
