"""From a graph to a kernel: any op in any team, the real compilers, and `export`."""

import importlib
import subprocess
import sys

import numpy as np
import pytest

import manymat
from manymat._arrays.interpreter import outline_of
from manymat._backends import cxx
from manymat._cli import main
from manymat._fuse.lowering import placement
from manymat._ops.op import OPS
from manymat._ops.residuals import THRESHOLD
from support.calls import CALLS, inputs_for, leaves
from support.fusing import in_several_calls, random_arrays
from support.toolchains import runtime_compiler, without_card

# An order, a dtype, and the entries of one more input, whose size decides the team's.
CASES = [
    (5, "float64", 200),
    (12, "complex64", 1),
    (32, "float32", 4500),
    (3, "complex128", 1),
    (32, "complex128", 1),
    (20, "float64", 9000),
]


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.devices("wave32", "wave64", "gpu")
def test_op_in_any_team(request, device, name):
    turn = list(CALLS).index(name)
    if (
        not request.config.getoption("sweep")
        and device.name != "gpu"
        and (turn + len(name)) % 2 != (device.name == "wave32")
    ):
        pytest.skip("the other emulator has it")
    for n, dtype, ballast in CASES if request.config.getoption("sweep") else [CASES[turn % 6]]:
        inputs = inputs_for(name, (3,), dtype, n, n if "lu" in name else n - turn % 3)
        numbers, arrays = (
            [x for x in inputs if hasattr(x, "ndim") == flag] for flag in (False, True)
        )
        arrays = [x if x.dtype.kind != "i" else x.astype(np.finfo(dtype).dtype) for x in arrays]

        def function(weights, *arrays, numbers=numbers):
            given = [
                x.astype(int) if o.element == "int32" else x
                for o, x in zip(OPS[name].inputs[len(numbers) :], arrays, strict=True)
            ]
            return *leaves(CALLS[name](*numbers, *given)), np.sum(weights**2)

        arrays = [np.ones((3, ballast), np.finfo(dtype).dtype), *arrays]
        op, given = OPS[name], [outline_of(x) if hasattr(x, "ndim") else x for x in inputs]
        outlines = op.outlines(given, tuple(op.first_letters.values()))[
            : len(op.outputs) - op.has_info
        ]
        shapes = [x.shape[1:] for x in arrays], [*(x.shape[1:] for x in outlines), ()]
        fused = manymat.fuse("->".join(",".join(map(str, x)).replace(",)", ")") for x in shapes))(
            function
        )
        *results, total = device.get(fused(*map(device.put, arrays)))
        needs_workspace = name in ("solve_banded", "solve_tridiagonal") and n > 7
        assert ("one kernel" in fused.explain(*arrays, target="cpu")) != needs_workspace
        assert OPS[name].residual(*inputs, *results).max() < THRESHOLD
        assert (total == ballast).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "target", "names"),
    [
        ("nvrtc", "sm_90", ["kalman 6x3", "likelihood 32", "filter"]),
        ("hiprtc5", "gfx90a", ["stress 3", "gauss-newton 64x6"]),
        ("hiprtc6", "gfx942", ["kalman 16x8", "filter"]),
    ],
)
def test_programs_compile_and_fit(compiler, target, names):
    spills = without_card("fused", compiler, target, *names)
    assert len(spills) == len(names)
    assert compiler == "hiprtc5" or set(spills) == {"0"}  # ROCm 5 keeps an LU's copy of A in memory


@pytest.mark.slow
def test_what_the_compiler_refuses_leaves_shared_memory(tmp_path, monkeypatch):
    """As if the estimate were too low."""
    monkeypatch.setattr(placement, "_SHARED_BYTES", 2**20)
    runtime_compiler("nvrtc")
    both = manymat.fuse("(n,n)->(n,n),(n)")
    vectors, a = both(lambda a: (np.linalg.eig(a + a.T)[1], np.linalg.eigvals(a))), np.eye(31)
    assert "staged: false" not in vectors.export(tmp_path, a).read_text()
    assert "one kernel" in vectors.explain(a, target="sm_90")
    assert "staged: false" in vectors.export(tmp_path, a).read_text()


@manymat.fuse("(n,n),(n),()->(n)")
def damped(a, b, weight):
    """A damped solve."""
    return np.linalg.solve(a + weight * np.eye(len(a)), b)  # the only line


@pytest.fixture
def generated(tmp_path, monkeypatch):
    """Call it with the name of a routine that has been exported to `specs`."""

    def load(name):
        assert main(["generate", str(tmp_path / "specs"), "-o", str(tmp_path / "exported")]) == 0
        return getattr(importlib.import_module("exported"), name)

    monkeypatch.syspath_prepend(tmp_path)
    yield load
    for name in [name for name in sys.modules if name.split(".")[0] == "exported"]:
        del sys.modules[name]


MAIN = """#include "exported/launchers/damped.hpp"
int main() {
  double a[] = {1, 0, 0, 3}, b[] = {2, 8}, x[2];
  manymat::DampedArgs<double> args = {};
  args.a = {a, 0, 0, 2, 1}, args.b = {b, 0, 0, 1, 1}, args.out0 = {x, 0, 0, 1, 1};
  args.weight.re = 1;
  return manymat::launch(args, 1) != 0 || x[0] != 1 || x[1] != 2;
}"""


def test_export(tmp_path, generated):
    a, b = np.diag([1.0, 3]), np.array([2.0, 8])
    spec = damped.export(tmp_path / "specs", a, b, 1.0)
    assert "# the only line" in spec.with_suffix(".hpp").read_text()
    x, info = generated("damped")(a, b, 1.0)
    assert (x.tolist(), info) == ([1, 2], 0)

    (tmp_path / "main.cpp").write_text(MAIN)
    units = ["main.cpp", "exported/launchers/damped.cpp", "exported/instances/damped.cpp"]
    command = [*cxx.compiler(), "-std=c++17", f"-I{manymat.get_include()}", *units, "-o", "main"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"]).returncode == 0
    assert main(["tune", "exported.damped", "-o", str(tmp_path / "table.yaml")]) == 0


def test_export_keeps_what_it_did_not_write(tmp_path):
    (tmp_path / "damped.hpp").write_text("mine")
    with pytest.raises(FileExistsError, match="was not generated, so nothing was changed"):
        damped.export(tmp_path, np.eye(2), np.ones(2), 1.0)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    with in_several_calls(), pytest.raises(ValueError, match="only one kernel can be exported"):
        manymat.fuse("()->()")(np.sin).export(tmp_path, 1.0)


def test_names_and_text_stay_text(tmp_path, generated):
    def switch(team, double, π, info, at, errno, out0):
        'Says "*/ {{ x }}: #error \\'
        return team + double + π + info + at + errno + out0, "*/ ??/ \\" and at  # \

    fused, (x,) = manymat.fuse("(n)" + ",()" * 6 + "->(n),()")(switch), random_arrays("f8", (2,))
    assert fused.export(tmp_path / "specs", x, *range(6)).name == "fused.yaml"
    total, at, _ = generated("fused")(x, *range(6))
    np.testing.assert_allclose(total, x + 15)
    assert at.tolist() == [3] * 5
