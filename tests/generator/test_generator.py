import os
import re
import shutil
import subprocess
import sys

import pytest

from generator.__main__ import main
from support.pages import follow_the_guide
from support.specs import Folder, contents
from support.toolchains import ROOT

GETRS = (ROOT / "specs/getrs.yaml").read_text()


class Project:
    def __init__(self, folder):
        self.specs, self.output = folder / "specs", folder / "generated"
        self.spec = self.specs / "getrs.yaml"

    def generate(self, *flags):
        return main([str(self.specs), "-o", str(self.output), *flags])


@pytest.fixture(scope="session")
def generated_once(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"))
    project.specs.mkdir()
    shutil.copy(ROOT / "specs/getrf.yaml", project.specs)  # lends its CPU rows
    project.spec.write_text(GETRS)
    assert project.generate() == 0
    return project.specs.parent


@pytest.fixture
def project(tmp_path, generated_once):
    return Project(shutil.copytree(generated_once, tmp_path, dirs_exist_ok=True))


@pytest.mark.parametrize("seed", ["1", "2"])
def test_committed_output_is_what_the_specs_give(tmp_path, seed):
    command = [sys.executable, "-m", "generator", "specs", "-o", tmp_path]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    assert contents(tmp_path) == contents(ROOT / "generated"), "run `make generate`"


def test_check_finds_drift_and_orphans(project, capsys):
    clean = contents(project.output)
    assert project.generate("--check") == 0
    kernels = project.output / "kernels"
    (kernels / "getrf.hip").rename(kernels / "old.hip")
    (kernels / "getrs.hip").write_bytes(clean["kernels/getrs.hip"] + b"// edited")
    stale, untouched = contents(project.output), (project.output / "__init__.py").stat()

    assert project.generate("--check") == 1
    reported = re.findall(r"(\w+\.hip): (\w+)", capsys.readouterr().err)
    assert reported == [("getrf.hip", "missing"), ("getrs.hip", "outdated"), ("old.hip", "orphan")]
    assert contents(project.output) == stale

    assert project.generate() == 0
    assert contents(project.output) == clean
    assert (project.output / "__init__.py").stat().st_mtime_ns == untouched.st_mtime_ns


def test_foreign_file_is_never_removed(project, capsys):
    (project.output / "notes.txt").write_text("mine")
    project.spec.unlink()
    before = contents(project.output)
    assert project.generate() == 1
    assert "notes.txt: this file was not generated" in capsys.readouterr().err
    assert contents(project.output) == before


FIRST_ROW = "{dtype: float32, n: 1..8, kernel: small, block: 64}"
LAST_ROW = "{kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}"

# Text, its replacement, and parts of the cause and the fix. The error must be on the edited line.
MISTAKES = [
    ("format: 1", "format: 2", "does not read format '2'", "upgrade manymat"),
    ("name: getrs", "name: class", "'class' is reserved", "rename"),
    ("name: getrs", "name: ../x", "not a name", "lower-case"),
    ("name: getrs", "name: getrf", "getrf.yaml defines 'getrf' too", "rename"),
    ("dtypes:", "dtyps:", "unknown key 'dtyps'", "did you mean 'dtypes'?"),
    ("float32, float64", "float32, flaot64", "not a dtype", "did you mean 'float64'?"),
    ("header: manymat/getrs", "header: manymat/getrss", "there is no", "'manymat/getrs.hpp'?"),
    ("header:", "name:", "'name' is repeated", "line 2"),
    ("header: manymat", "header: *manymat", "not valid YAML", "quote"),
    ("[N, T, C]", "[N, T, CC]", "'CC' is not a letter", "one capital"),
    ("in T[n, n]", "input T[n, n]", "not an intent", "did you mean"),
    ("in T[n, n]", "T[n, n]", "not a type", "inout T[m, n]"),
    ("in int32[n]", "in int[n]", "not an element type", "did you mean 'int32'?"),
    ("n: 1..64}", "n: 1..1000000000}", "cannot be compiled in", "within 1..256"),
    ("special: {nrhs: 1}", "special: {nrsh: 1}", "no input has an axis", "'nrhs'?"),
    ("launch_bounds: 256", "launch_bound: 256", "unknown key", "'launch_bounds'?"),
    ("launch_bounds: 256", "launch_bounds: many", "cannot be 'many'", "integer"),
    ("n: 1..8,", "n: 1:8,", "'1:8' is not a range", "first..last"),
    ("n: 1..8,", "n: 8..1,", "is empty", "write 1..8"),
    (
        "n: 33..64, kernel: small",
        "n: 33..65, kernel: small",
        "exists only for n in 1..64",
        "within 1..64",
    ),
    ("n: 9..16, kernel: small", "n: 2..8, kernel: small", "never chosen for float32", "move it up"),
    ("lanes: 8", "lane: 8", "neither a dim", "did you mean 'lanes'?"),
    ("lanes: 8", "lanes: 6", "do not divide a wave", "1, 2, 4"),
    ("lanes: 8, block", "lanes: 8, groups: 3, block", "neither a part of a wave", "divide 32"),
    (FIRST_ROW, FIRST_ROW.replace("64", "1024"), "exceeds the launch_bounds", "at most 512"),
    (FIRST_ROW, FIRST_ROW.replace("small", "smal"), "no kernel 'smal'", "'small'?"),
    (FIRST_ROW, FIRST_ROW.replace(", block: 64", ""), "'block' is missing", "add 'block"),
    (LAST_ROW, LAST_ROW.replace("{", "{n: 65..999, "), "some sizes or dtypes", "end with a row"),
    (LAST_ROW, LAST_ROW.replace("{", "{layout: rows, "), "has a condition", "end with a row"),
    (FIRST_ROW, FIRST_ROW.replace("{", "{layout: column, "), "cannot be 'column'", "'columns'"),
    (FIRST_ROW, FIRST_ROW.replace("block", "blok"), "'block' is missing", "is 'blok' meant"),
    ("    doc: The factors", "   doc: The factors", "not valid YAML", "indentation"),
    (FIRST_ROW, FIRST_ROW[:-1], "not valid YAML", "brackets"),
    ("cpu: getrf", "cpu: {kernel: general}", "not a dispatch table", "list rows"),
    ("cpu: getrf", "cpu: getfr", "no spec 'getfr'", "did you mean 'getrf'?"),
    (FIRST_ROW, "getrf", "'getrf' is not a row", "as in getrf.small"),
    (FIRST_ROW, "getrf.smal", "no gpu rows of its own for a kernel 'smal'", "'small'?"),
    (LAST_ROW, LAST_ROW.replace("groups: 8", "groups: 1"), "has a crew", "equal the block"),
    ("special: {nrhs: 1}", "thread_each: rhs", "no input has an axis", "'nrhs'?"),
    ("kernels:", "limits: [n < 9]\nkernels:", "'n < 9' is not a limit", "<= 512"),
    ("kernels:", "limits: [nrsh <= n]\nkernels:", "no input has an axis", "'nrhs'?"),
    ("doc: Solves", "complex_name: getrf\ndoc: Solves", "already means something", "rename"),
    ("special: {nrhs: 1}", "up_to: [n]", "'n' already means something", "rename"),
    ("special: {nrhs: 1}", "calls: blocked", "not a kernel whose up_to", "use one of: sides"),
    ("doc: The factors from getrf.", "default: 1\n    doc: A.", "only a scalar", '"in T"'),
    ("doc: The factors", "transposed_if: {tran: [T]}\n    doc: A", "no option 'tran'", "'trans'?"),
    ("doc: The factors", "transposed_if: {trans: [H]}\n    doc: A", "not a letter", "N"),
    ("doc: The row", "shape_if: {trans: {T: '[n]'}}\n    doc: A", "only an output", "remove"),
    ("doc: The row", "shape_if: {trans: {T: n}}\n    doc: A", "not a shape", "[m, n]"),
    ("operands:", "refuses: [{trans: H}]\noperands:", "not a letter", "N"),
    ("doc: The row", "transposed_if: {trans: [T]}\n    doc: A", "not always a matrix", "remove"),
    ("doc: The factors", "triangle: [trans]\n    doc: A", "to have the letters LU", "remove"),
    ("doc: The factors", "ignored_if_zero: b\n    doc: A", "not an operand with a", "remove"),
    ("streamed: {", "streamed: {pad: bound, ", "only a kernel with DIMs", "remove"),
    (
        "identity\n    special: {nrhs: 1}",
        "identity\n    special: {nrhs: 2}",
        "no special size but 1",
        "use 'bound'",
    ),
    ("buckets: getrf", "buckets: getfr", "no spec 'getfr' has buckets", "'getrf'?"),
    ("buckets: getrf", "buckets: {cpu: {smal: [4]}}", "not a kernel with `pad`", "'small'?"),
    ("buckets: getrf", "buckets: {cpus: {small: [4]}}", "unknown key 'cpus'", "'cpu'?"),
    ("buckets: getrf", "buckets: {cpu: {small: [4-8]}}", "not a range", "first..last"),
    ("buckets: getrf", "buckets: {cpu: {small: [65]}}", "only from 1 to 64", "remove"),
    ("follows: rocsolver", 'follows: rocblas, names: ["?a", "?a_batched"]', "already", "rename"),
    ("follows: rocsolver", "follows: cublas", "cannot be 'cublas'", "'rocblas'"),
    ("follows: rocsolver", "follows: rocblas, size: [n]", "unknown key 'size'", "'sizes'?"),
    ("follows: rocsolver", "follows: rocblas, sizes: [n, n]", "each of n, nrhs once", "list n"),
    ("follows: rocsolver", "follows: rocblas, idle_if_zero: [m]", "not one of the sizes", "nrhs"),
    ("follows: rocsolver", "follows: rocblas, shape_of: b", "not a matrix with", "remove"),
    ("follows: rocsolver", 'follows: rocblas, names: ["?getrf"]', "'sgetrf' already", "rename"),
    ("  trans:\n    letters: [N, T, C]", "  trans:\n    letters: [N, H]", "no C enum", "NTC"),
]


def test_row_must_bound_what_is_compiled_in(project, capsys):
    project.spec.write_text(GETRS.replace("blocked: {", "blocked: {up_to: [nrhs], "))
    assert project.generate() == 1
    assert "compiles the largest nrhs in" in capsys.readouterr().err


@pytest.mark.parametrize(("old", "new", "cause", "fix"), MISTAKES, ids=[m[1] for m in MISTAKES])
def test_wrong_spec(project, capsys, old, new, cause, fix):
    before, line = contents(project.output), GETRS[: GETRS.index(old)].count("\n") + 1
    project.spec.write_text(GETRS.replace(old, new, 1))
    assert project.generate() == 1
    first, second = capsys.readouterr().err.splitlines()
    assert first.startswith(f"{project.spec}:{line}: ")
    assert cause in first
    assert fix in second
    assert contents(project.output) == before


def test_row_with_too_few_threads(project, capsys):
    getrf = project.specs / "getrf.yaml"
    getrf.write_text(getrf.read_text().replace("m: 1..8, n", "m: 1..9, n"))
    assert project.generate() == 1
    assert "needs a thread for each of m, but has 8" in capsys.readouterr().err


def test_borrowed_rows_for_other_dtypes_are_left_out(project):
    spec = (ROOT / "specs/slogdet.yaml").read_text()
    (project.specs / "slogdet.yaml").write_text(spec.replace(", complex64, complex128", ""))
    shutil.copy(ROOT / "specs/det.yaml", project.specs)
    assert project.generate() == 0
    binding = (project.output / "bindings/slogdet.py").read_text()
    assert '("float64",)' in binding
    assert "complex" not in binding


def test_own_row_names_only_its_routines_dtypes(project, capsys):
    project.spec.write_text(GETRS.replace("complex64, complex128]", "complex128]", 1))
    assert project.generate() == 1
    assert "getrs is not built for complex64" in capsys.readouterr().err


def test_tie_leaves_the_other_shapes_to_later_rows(tmp_path):
    folder, first = Folder(tmp_path), "    - {n: 1..4, kernel: small, block: 64}\n"
    oblong = "    - {m: 1..4, n: 1..4, kernel: general, block: 64}\n"
    folder.write({"dim: {n: 1..4}": "dim: {n: 1..4, m: n}", first: first + oblong})
    assert folder.complaint() == ""


def instances_of(project, folder, schedule):
    """The DIMs, and any padding, of getrs's float instances for one right-hand side."""
    text = (project.output / folder / "getrs.cpp").read_text()
    pattern = rf"(?:DIMS_(\w+)\(.*float|<float, (\d+)), 1, (With)?\S* ?{schedule}"
    return ["".join(groups) for groups in re.findall(pattern, text)]


def test_rows_that_share_an_instance_compile_it_once(project):
    narrower = FIRST_ROW.replace("n: 1..8", "n: 3..4, nrhs: 1..9")
    project.spec.write_text(GETRS.replace(FIRST_ROW, f"{narrower}\n    - {FIRST_ROW}"))
    assert project.generate() == 0
    assert instances_of(project, "launchers", "GpuSchedule<float, 1,") == ["3_4", "1_8"]
    assert instances_of(project, "instances", "GpuSchedule<float, 1,") == ["3_4", "1_2", "5_8"]


def test_sizes_between_buckets_are_padded(project):
    project.spec.write_text(
        GETRS.replace("buckets: getrf", "buckets: {cpu: {small: [1..3, 9, 10]}}")
    )
    assert project.generate() == 0
    assert instances_of(project, "launchers", "CpuSchedule") == ["1_3", "9With", "10", "64With"]


def test_guide_adds_a_function(tmp_path):
    tests = ["kernels/test_trace.py", "ops/test_every_op.py", "--devices", "cpu,wave32,wave64"]
    assert " 6 passed" in follow_the_guide(tmp_path, *tests, "--every-target")
