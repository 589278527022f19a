"""The generated C++ launchers and instantiation macros."""

import collections
import ctypes
import os
import subprocess

import numpy as np
import pytest

from manymat._backends import cxx
from support import toolchains
from support.routines import ROUTINES

GENERATED = toolchains.ROOT / "generated"
LETTERS = "SDCZ"


def build(compiler, folder, names, letter, dims, extra=""):
    """Links the routines' launchers to their instances, for one dtype and some DIMs."""
    units = []
    for kind in ("launchers", "instances"):
        includes = "".join(f'#include "{GENERATED / kind / name}.cpp"\n' for name in names)
        units.append(folder / f"{kind}.cpp")
        units[-1].write_text(includes + (extra if kind == "launchers" else ""))
    library = folder / "library.so"
    command = [
        *compiler,
        *("-std=c++17", "-O1", "-fPIC", "-shared", "-Wl,--no-undefined", "-o", library),
        f"-I{toolchains.ROOT / 'templates/include'}",
        *(f"-DMANYMAT_WITHOUT_{other}" for other in LETTERS if other != letter),
        *("-include", folder / "dims.h", *units),
    ]
    (folder / "dims.h").write_text(f"#define MANYMAT_BUILDS_DIM(n) ({dims})\n")
    done = subprocess.run(
        command, env=os.environ | {"HIP_PLATFORM": "amd"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return library


@pytest.mark.parametrize("turn", range(len(LETTERS)))
def test_hipcc_compiles_and_links(tmp_path, request, turn):
    step = 4 if request.config.getoption("every_target") else 16
    names = list(ROUTINES) if request.config.getoption("sweep") else list(ROUTINES)[turn::step]
    compiler, n = [toolchains.hipcc(), "--offload-arch=gfx90a"], (3, 12, 33, 5)[turn]
    library = build(compiler, tmp_path, names, LETTERS[turn], f"n == {n}").read_bytes()
    dtype, sizes = ROUTINES["getrf"].dtypes[turn], collections.defaultdict(lambda: n)
    assert b"amdgcn-amd-amdhsa--gfx90a" in library
    for routine in map(ROUTINES.get, names):
        for row in routine.dispatch["gpu"]:
            if not routine.kernels[row.kernel].dims or routine.matches(row, dtype, sizes):
                assert routine.kernels[row.kernel].template.encode() in library


def test_launcher_runs_on_the_cpu(tmp_path):
    caller = """extern "C" int invert(int n, double* a, double* lu, int* piv) {
      manymat::InvArgs<double> args = {{0, 2}, {}, n, {a, 0, n * n, n, 1}, {a, 0, n * n, n, 1}, {},
                                       {lu, 0, 0, n, 1}, {piv, 0, 0, 1, 0}};
      return manymat::launch(args, nullptr);
    }"""
    library = ctypes.CDLL(str(build(cxx.compiler(), tmp_path, ["inv"], "D", "n == 2", caller)))

    def invert(n, with_workspace):
        a, workspace = np.array([2 * np.eye(n)] * 2), (np.empty((n, n)), np.empty(n, np.int32))
        pointers = [array.ctypes if with_workspace else None for array in workspace]
        return library.invert(n, a.ctypes, *pointers), a[1, -1, -1]

    assert invert(2, with_workspace=False) == (0, 0.5)
    assert invert(3, with_workspace=False) == (-1, 2)  # not built, so the blocked kernel is next
    assert invert(3, with_workspace=True) == (0, 0.5)
