"""The library as people get it: built without Python, installed, and linked from C and C++."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from generator import c_interface
from support import toolchains
from support.c_library import make, sample_folder
from support.symbols import declared, exported
from support.toolchains import ROOT

STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")
# A = [[1, 1], [2, 4]] has U = [[2, 4], [0, -1]]. x runs backwards, so b is (3, 5).
PORTED_OUTPUT = "2 2; 0 2; -5 11.5; -7.5 -62; 2\n"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def prefix(tmp_path):
    """An installed copy, since moved to a path with a space."""
    make("install", f"BUILD={sample_folder().relative_to(ROOT)}", f"PREFIX={tmp_path}/it's first")
    return (tmp_path / "it's first").rename(tmp_path / "my prefix")


def test_example_with_pkg_config(prefix, tmp_path):
    toolchains.require(shutil.which("pkg-config"), "pkg-config")
    environment = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    environment["LD_LIBRARY_PATH"] = str(prefix / "lib")

    def output_of(compiler, source, package):
        flags = shlex.split(run("pkg-config", "--cflags", "--libs", package, env=environment))
        run(*compiler, *STRICT, source, *flags, "-o", tmp_path / "program")
        return run(tmp_path / "program", env=environment)

    as_c, as_cxx = ("cc", "-std=c99"), ("c++", "-std=c++11", "-x", "c++")
    assert output_of(as_c, ROOT / "examples/solve.c", "manymat") == "solved 1000 of 1000 systems\n"
    for compiler in (as_c, as_cxx):
        assert output_of(compiler, ROOT / "tests/c/ported.c", "manymat-rocsolver") == PORTED_OUTPUT


def test_example_with_cmake(prefix, tmp_path):
    cmake = toolchains.require(shutil.which("cmake"), "cmake")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(manymat 0.1 REQUIRED)
        add_executable(solve "{ROOT}/examples/solve.c")
        target_link_libraries(solve manymat::manymat)
        add_executable(ported "{ROOT}/tests/c/ported.c")
        target_link_libraries(ported manymat::rocsolver)""")
    run(cmake, "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run(cmake, "--build", tmp_path / "build")
    assert run(tmp_path / "build/solve") == "solved 1000 of 1000 systems\n"
    assert run(tmp_path / "build/ported") == PORTED_OUTPUT


def test_build_is_incremental_and_needs_no_python(tmp_path):
    for name in ("generated", "templates/include", "src/libmanymat"):
        shutil.copytree(
            ROOT / name, tmp_path / "a b" / name, ignore=shutil.ignore_patterns("*.py*")
        )
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path / "a b")

    def compiled(*settings):
        output = make("-C", tmp_path / "a b", "lib", "PYTHON=false", "OPTIMISE=-O0", *settings)
        return set(re.findall(r"compile build/cpu/(.*)\.o", output))

    assert {"instances/axpy.s1", "c/axpy", "runtime/call"} <= compiled("ROUTINES=axpy", "DTYPES=s")
    assert compiled("ROUTINES=axpy", "DTYPES=s") == set()
    glue = {"c/axpy", "launchers/axpy"}
    assert compiled("ROUTINES=axpy", "DTYPES=sd") == {"instances/axpy.d1", *glue}
    (tmp_path / "a b/templates/include/manymat/axpy.hpp").touch()
    assert compiled("ROUTINES=axpy", "DTYPES=d") == {"instances/axpy.d1", *glue}
    assert {name for name in exported(tmp_path / "a b/build/cpu") if "axpy" in name} == {
        f"manymat_daxpy{suffix}" for suffix in c_interface.FORMS
    }
    install = ("make", "-C", tmp_path / "a b", "install", f"DESTDIR={tmp_path}", "PREFIX=~/opt")
    assert "compile" not in run(*install, "HOME=/home", umask=0o077)
    installed = list((tmp_path / "home/opt").rglob("*"))
    assert tmp_path / "home/opt/lib/libmanymat.so" in installed
    assert all(path.stat().st_mode & 0o004 for path in installed)


@pytest.mark.slow
def test_build_with_a_tuning_table(tmp_path):
    table, folder = tmp_path / "it's mine.yaml", tmp_path / "build"
    text = "format: 1\ntargets: [cpu]\nroutines:\n  trsv: [{n: 2..16, kernel: streamed}]\n"
    table.write_text(text)
    settings = ("ROUTINES=trsv", "DTYPES=s", "OPTIMISE=-O0", f"BUILD={folder}")

    def has_order_5(*more):
        make("lib", *settings, *more, f"PY={sys.executable}")
        return b"TrsvSmall<float, 5, " in (folder / "libmanymat.so").read_bytes()

    assert not has_order_5(f"TUNING={table}")
    table.write_text(text.replace("2..16", "6..16"))
    assert has_order_5(f"TUNING={table}")
    table.write_text(text.replace("cpu", "sm_90"))
    complaint = make("lib", *settings, f"TUNING={table}", f"PY={sys.executable}", succeeds=False)
    assert "this table is for sm_90, and the build for cpu" in complaint


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("TARGET=gpu", "use hip, cuda or cpu"),
        ("ROUTINES=getrf,gertf", "ROUTINES has gertf; choose from"),
        ("DTYPES=float", "use some of the letters sdcz"),
        ("CXX=no-such-compiler", "needs no-such-compiler"),
    ],
)
def test_bad_setting(tmp_path, setting, message):
    assert message in make("lib", f"BUILD={tmp_path}/build", setting, succeeds=False)
    assert not (tmp_path / "build").exists()


@pytest.mark.parametrize(
    ("target", "arch", "routines"), [("hip", "gfx90a", "potrf,geqrf"), ("cuda", "sm_90", "geqrf")]
)
def test_gpu_library_compiles_and_links(request, target, arch, routines):
    """A subset; HIP's has both kinds of padding. A sweep builds it all."""
    if not (request.config.getoption("every_target") or request.config.getoption("sweep")):
        pytest.skip("needs --every-target")
    if target == "hip":
        toolchains.hipcc()
    elif not shutil.which("nvcc"):
        pytest.skip("nvcc is missing")
    subset = () if request.config.getoption("sweep") else (f"ROUTINES={routines}", "DTYPES=s")
    folder = ROOT / "build/sample" / target
    make("lib", f"TARGET={target}", f"ARCH={arch}", f"BUILD={folder.relative_to(ROOT)}", *subset)
    assert "manymat_sgeqrf_ptr_batched" in exported(folder)
    assert exported(folder) <= declared(folder).keys()
    assert arch.encode() in (folder / "libmanymat.so").read_bytes()
