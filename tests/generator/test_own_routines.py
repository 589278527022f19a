"""The tutorial's package, and the device library in a user's own kernel."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys

import jsonschema
import numpy as np
import pytest
import yaml

import manymat
from manymat._backends import compiler_log, cxx
from manymat._cli import main
from support import toolchains
from support.pages import blocks_of, run_examples
from support.processes import python
from support.toolchains import ROOT

PAGE = "docs/own-routines.md"


class Package:
    def __init__(self, folder):
        self.specs = shutil.copytree(ROOT / "examples/kalman/specs", folder / "my specs")
        self.folder, self.header = folder / "filters", self.specs / "kalman.hpp"

    def generate(self, *flags):
        return main(["generate", str(self.specs), "-o", str(self.folder), *flags])

    def load(self):
        assert self.generate() == 0
        return importlib.import_module("filters").kalman


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield Package(tmp_path)
    for name in [name for name in sys.modules if name.split(".")[0] == "filters"]:
        del sys.modules[name]


def test_page_shows_the_files_and_runs(package):
    assert blocks_of(PAGE, "yaml") == [(package.specs / "kalman.yaml").read_text()]
    assert blocks_of(PAGE, "cpp")[0] == package.header.read_text()
    package.load()
    run_examples(PAGE)


@pytest.mark.devices("cpu", "wave64", "gpu")
@pytest.mark.parametrize(("dtype", "n", "m"), [("float32", 6, 3), ("float64", 8, 4)])
def test_update(package, device, dtype, n, m):
    rng = np.random.default_rng(n)
    x, p, z, h, r = (rng.standard_normal((41, *s)) for s in ([n], [n, n], [m], [m, n], [m, m]))
    p, r = (a @ a.swapaxes(1, 2) / 8 + np.eye(a.shape[1]) for a in (p, r))
    # The information form, which shares no step with the kernel's.
    weighted = h.swapaxes(1, 2) @ np.linalg.inv(r)
    covariance = np.linalg.inv(np.linalg.inv(p) + weighted @ h)
    mean = covariance @ (np.linalg.solve(p, x[..., None]) + weighted @ z[..., None])
    h[-1] = r[-1] = 0

    arrays = [device.put(array, dtype) for array in (x, p, z, h, r)]
    assert device.get(package.load()(*arrays)).tolist() == [0] * 40 + [1]
    for found, expected in zip(map(device.get, arrays), (mean[..., 0], covariance), strict=False):
        np.testing.assert_allclose(found[:-1], expected[:-1], atol=30 * n * np.finfo(dtype).eps)
        assert np.isnan(found[-1]).all()


def test_sizes_beyond_the_limits(package):
    kalman = package.load()
    for n, limit in ((9, "n <= 8"), (0, "1 <= n")):
        with pytest.raises(ValueError, match=f"kalman needs {limit}"):
            kalman(*map(np.ones, ((n,), (n, n), (1,), (1, n), (1, 1))))


def test_limits_must_cover_what_no_row_serves(package, capsys):
    spec = package.specs / "kalman.yaml"
    spec.write_text(spec.read_text().replace('"1 <= m", ', ""))
    assert package.generate() == 1
    assert "some sizes or dtypes have no kernel" in capsys.readouterr().err


def test_package_uses_only_the_versioned_runtime(package):
    package.generate()
    made = [p for p in package.folder.rglob("*") if p.is_file() and p.name != "kalman.hpp"]
    text = "".join(path.read_text() for path in [*made, package.folder / "launchers/kalman.hpp"])
    assert {*re.findall(r"(?:from|import) (manymat\S*)", text)} == {"manymat.runtime.v1"}
    assert {*re.findall(r"#include <(.*)/", text)} == {"manymat/runtime/v1"}


def test_compile_error_names_the_users_file_and_line(package):
    (package.specs / "parts").mkdir()
    (package.specs / "parts/helper.hpp").write_text("\n\nint helper = first_mistake;\n")
    lines = ['#include "parts/helper.hpp"', *package.header.read_text().splitlines()]
    lines[11] += " second_mistake;"
    package.header.write_text("\n".join(lines))
    with pytest.raises(manymat.BackendError) as caught:
        package.load()(*map(np.ones, ((1,), (1, 1), (1,), (1, 1), (1, 1))))
    assert re.match(r".*my specs/parts/helper.hpp:3:.*first_mistake", str(caught.value))
    assert not re.search("second_mistake|GCC 9", str(caught.value))


LOGS = """if True:
    import sys
    from pathlib import Path
    from manymat._backends import compiler_log, rtc, source
    from manymat._backends.job import Instance
    kernel = "KalmanUpdate<float, 2, 1, GpuSchedule<float, 1, 1, 32, 0>>"
    text = source.source_of(Instance("k", Path(%r), kernel, ()))
    compiler = rtc.compiler_for(target := %r)
    try:
        compiler.compile(text, compiler.flags(target))
    except RuntimeError as error:
        print(compiler_log.first_error(str(error)))"""


@pytest.mark.parametrize("compiler", ["cpu", "nvrtc", "hiprtc5"])
@pytest.mark.parametrize(
    ("right", "wrong", "place"),
    [
        ("load(h);", "lode(h);", r"\A.*my specs/kalman.hpp[:(]14\b.*lode"),
        ("store(x, X +", "store(team, X +", r"my specs/kalman.hpp[:(]25\b"),
    ],
    ids=["own line", "inside the library"],
)
def test_compile_error_is_short(package, compiler, right, wrong, place):
    package.header.write_text(package.header.read_text().replace(right, wrong))
    kalman = package.load()
    if compiler == "cpu":
        with pytest.raises(manymat.BackendError) as caught:
            kalman(*map(np.ones, ((2,), (2, 2), (1,), (1, 2), (1, 1))))
        message = str(caught.value)
    else:
        target = "sm_90" if compiler == "nvrtc" else "gfx90a"
        code = LOGS % (str(package.folder / "kernels/kalman.hip"), target)
        message = python(code, **toolchains.runtime_compiler(compiler)[1]).stdout
    assert re.search(place, message), message
    assert "error" in message.splitlines()[0]
    assert len(message) < 1200


def test_assemblers_error_is_not_hidden_by_a_warning():
    cause = "ptxas error   : Entry function 'k' uses too much shared data"
    log = "k.hpp(1): warning #177-D: variable was never referenced\n" * 9 + cause
    assert compiler_log.first_error(log) == cause


def test_edited_or_missing_header(package, capsys):
    assert package.generate() == package.generate("--check") == 0
    package.header.write_text(f"{package.header.read_text()}// edited\n")
    assert package.generate("--check") == 1
    package.header.write_text('\n#include "../elsewhere.hpp"\n')
    assert package.generate() == 1
    assert f"{package.header}:2: there is no ../elsewhere.hpp" in capsys.readouterr().err


def test_launcher_from_cxx(package, tmp_path):
    spec = package.specs / "kalman.yaml"  # fewer instances
    spec.write_text(re.sub(r"(1\.\.|<= )[48]", r"\g<1>2", spec.read_text()))
    package.generate()
    (tmp_path / "main.cpp").write_text(blocks_of(PAGE, "cpp")[1])
    units = ["main.cpp", "filters/launchers/kalman.cpp", "filters/instances/kalman.cpp"]
    command = [*cxx.compiler(), "-std=c++17", f"-I{manymat.get_include()}", *units, "-o", "main"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"]).returncode == 0


def test_json_schema():
    checker = jsonschema.Draft202012Validator(
        json.loads((ROOT / "generated/spec.schema.json").read_text())
    )
    checker.check_schema(checker.schema)
    for path in [*ROOT.glob("specs/*.yaml"), ROOT / "examples/kalman/specs/kalman.yaml"]:
        checker.validate(yaml.safe_load(path.read_text()))
    text = (ROOT / "specs/getrs.yaml").read_text()
    mistakes = {"dtypes": "dtyps", "float64": "double", "in T": "input T", "block: 64": "blok: 64"}
    mistakes |= {"n: 1..8": "n: 1-8", "format: 1": "format: 2", "launch_bounds: 32": "crew: true"}
    for old, new in mistakes.items():
        assert not checker.is_valid(yaml.safe_load(text.replace(old, new, 1))), new


def own_kernel():
    return "#include <manymat/device.hpp>\n" + blocks_of("docs/device-library.md", "cpp")[0]


def test_device_header_has_every_algorithm():
    folder = ROOT / "templates/include/manymat"
    included = re.findall(r"<manymat/(.*)>", (folder / "device.hpp").read_text())
    apart = {"device.hpp", "entrywise.hpp", "fused.hpp", "linalg.hpp", "maths.hpp"}
    assert {*included, *apart} == {path.name for path in folder.glob("*.hpp")}


@pytest.mark.parametrize("name", ["hipcc", "nvcc"])
def test_own_kernel_compiles(tmp_path, name):
    if name == "nvcc" and not shutil.which(name):
        pytest.skip("nvcc is missing")
    command = (
        [name, "-arch=sm_90"] if name == "nvcc" else [toolchains.hipcc(), "--offload-arch=gfx90a"]
    )
    (tmp_path / "own.cu").write_text(own_kernel())
    command += ["-std=c++17", f"-I{manymat.get_include()}", "-c", "own.cu"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"HIP_PLATFORM": "amd"}, check=True)
    assert b"invert" in (tmp_path / "own.o").read_bytes()


@pytest.mark.devices("gpu")
def test_own_raw_kernel_runs(device):
    run_examples("docs/device-library.md", cupy=device.xp, source=own_kernel())
