"""What needs the optional packages, other than their arrays."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from manymat._cli import main
from support.pages import blocks_of, follow_the_guide, run_examples
from support.scalars import affine_in
from support.toolchains import ROOT


def python(*arguments, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "CXX"} | variables
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_page_runs():
    run_examples("docs/arrays.md")


def test_guides_function_has_every_transform(tmp_path):
    tests = [f"interop/test_{name}.py" for name in ("torch", "torch_derivatives", "jax", "dask")]
    report = follow_the_guide(tmp_path, *tests)
    assert int(re.search(r"(\d+) passed", report)[1]) >= 9, report
    assert "failed" not in report


def test_own_routine_under_jax_and_dask(tmp_path):
    (specs := tmp_path / "specs").mkdir()
    spec, header = (blocks_of("docs/adding-a-routine.md", kind)[0] for kind in ("yaml", "cpp"))
    (specs / "trace.yaml").write_text(spec.replace("public: false\n", "").replace("manymat/", ""))
    (specs / "trace.hpp").write_text(header)
    assert main(["generate", str(specs), "-o", str(tmp_path / "mine")]) == 0
    code = """
import dask.array as da, jax, numpy as np, torch
from mine import trace
a = np.arange(12, dtype="f4").reshape(3, 2, 2)
print(jax.jit(jax.vmap(trace))(a).tolist(), torch.func.vmap(trace)(torch.tensor(a)).tolist())
print(trace(da.from_array(a, 2)).compute(scheduler="processes", num_workers=1).tolist())
"""
    paths = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    assert python("-c", code, PYTHONPATH=paths).count("[3.0, 11.0, 19.0]") == 3


def test_numbers_under_every_transform(tmp_path):
    import dask.array as da
    import jax
    import torch

    affine, x = affine_in(tmp_path), np.array([[1, 2], [3, 4]], "f4")

    def call(x):
        return affine(2, x, 25_000, cap=7.5)

    compiled = torch.compile(call, backend="aot_eager", fullgraph=True)
    found = [f(torch.tensor(x)) for f in (call, torch.func.vmap(call), compiled)]
    found += [jax.jit(call)(x), call(da.from_array(x, (1, 2))).compute()]
    assert [each.tolist() for each in found] == [[[2, 4], [6, 7.5]]] * 5


def test_tutorial_agrees_with_pytorch(tmp_path):
    assert (
        main(["generate", str(ROOT / "examples/kalman/specs"), "-o", str(tmp_path / "filters")])
        == 0
    )
    paths = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    output = python(ROOT / "examples/kalman/compare.py", "--filters", "100", PYTHONPATH=paths)
    assert "The results agree." in output


def test_compiler_extra_serves_where_there_is_none():
    assert "zig cc" in python("-m", "manymat", "doctor", PATH="")


def test_compiler_extra_serves_jax():
    code = "import jax, manymat; print(jax.jit(manymat.det)(2 * jax.numpy.eye(2)))"
    assert python("-c", code, PATH="", JAX_PLATFORMS="cpu") == "4.0\n"


@pytest.mark.parametrize("name", ["rotations.py", "robertson.py"])
def test_example(name):
    assert "The results agree." in python(ROOT / "examples" / name, "--count", "200")
