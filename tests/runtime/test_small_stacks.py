"""CPU kernels in threads whose stacks are far smaller than the kernels' frames."""

import importlib.util
import os
import shutil
import subprocess

import numpy as np
import pytest

import manymat
from manymat._backends import cxx
from support.own_routine import own_routine
from support.processes import python

SPEC = """\
format: 1
name: NAME
doc: Adds 2 to a number, by way of large arrays.
dtypes: [float64]
header: NAME.hpp
operands:
  x: {type: "inout T[n]", doc: The number.}
kernels:
  any: {launch_bounds: 32}
dispatch:
  gpu: [{kernel: any, block: 32}]
  cpu: [{kernel: any}]
"""
HEADER = """#pragma once
namespace manymat {
template <class Team, class X>
void NAME_any(const Team& team, const X& x) {
  volatile char local[MIB << 20];
  for (unsigned i = 0; i < sizeof local; i += 1024) local[i] = 1;
  auto& scratch = team.template scratch<Array<volatile char, 1 << 20>>();
  scratch[5] = 1;
  x[0] += local[2048] + scratch[5];
}
}
"""
IN_THREAD = """
import os, resource, threading, numpy, manymat
def in_thread(function):
    threading.stack_size(64 * 1024)
    thread = threading.Thread(target=function)
    thread.start(), thread.join()
"""


def greedy(folder, name, mib):
    header = HEADER.replace("NAME", name).replace("MIB", str(mib))
    return getattr(own_routine(folder, name, SPEC.replace("NAME", name), header), name)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("greedy")
    greedy(folder, "greedy", 5)
    return folder


def with_greedy(folder, code, **variables):
    start = "from own_greedy import greedy\nx = numpy.zeros(1)\ngreedy(x)\n"
    done = python(IN_THREAD + start + code, PYTHONPATH=str(folder), **variables)
    assert done.stderr == ""
    return done.stdout


@pytest.mark.parametrize(
    ("function", "dtype", "n"), [("svd", "D", 64), ("inv", "d", 64), ("inv", "d", 150)]
)
def test_same_bits_in_a_small_thread_and_in_the_pool(function, dtype, n):
    code = f"""
a = numpy.random.default_rng(0).standard_normal((32, {n}, {n})).astype("{dtype}")
call = lambda a: manymat.{function}(a)[{1 if function == "svd" else ...}]
expected = call(a[:2])
in_thread(lambda: print((call(a[:2]) == expected).all(), (call(a)[:2] == expected).all()))"""
    assert python(IN_THREAD + code, MANYMAT_NUM_THREADS="2").stdout == "True True\n"


@pytest.mark.parametrize("compiler", ["g++", "clang++", "zig"])
def test_own_routine(folder, compiler):
    if compiler == "zig":
        chosen = importlib.util.find_spec("ziglang") and {"PATH": ""}
    else:
        found = shutil.which(compiler) or shutil.which(f"{compiler}-15")
        chosen = found and {"CXX": found}
    if not chosen:
        pytest.skip(f"{compiler} is missing")
    assert with_greedy(folder, "in_thread(lambda: greedy(x)); print(x)", **chosen) == "[4.]\n"


def test_after_a_fork_in_a_small_thread(folder):
    code = """
import warnings; warnings.simplefilter("ignore", DeprecationWarning)
def fork():
    greedy(x)
    if os.fork() == 0:
        greedy(x)
        os._exit(int(x[0]))
    print(os.waitstatus_to_exitcode(os.wait()[1]))
in_thread(fork)"""
    assert with_greedy(folder, code) == "6\n"


def test_threads_that_end_leave_nothing(folder):
    code = """
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for _ in range(20): in_thread(lambda: greedy(x))
before = peak()
for _ in range(200): in_thread(lambda: greedy(x))
print(x[0], peak() / before < 2)"""
    assert with_greedy(folder, code) == "442.0 True\n"


def test_no_memory_for_a_stack(folder):
    code = """
def starved():
    greedy(x)
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (1, limits[1]))
    try:
        greedy(x)
    except MemoryError as error:
        resource.setrlimit(resource.RLIMIT_AS, limits)
        greedy(x)
        print(error, x)
in_thread(starved)"""
    expected = "manymat could not allocate a stack for its kernel [6.]\n"
    assert with_greedy(folder, code, MALLOC_ARENA_MAX="1") == expected


def test_routine_too_large_for_any_stack(tmp_path):
    with pytest.raises(manymat.BackendError, match=r"over 6 MiB of stack; declare .* workspace"):
        greedy(tmp_path, "greedier", 9)(np.zeros(1))


MAIN = """#include <pthread.h>
#include "own_greedy/launchers/greedy.cpp"
#include "own_greedy/instances/greedy.cpp"

double x;
void* call(void*) {
  manymat::GreedyArgs<double> args = {};
  args.n = 1;
  args.x = {&x, 0, 1, 1, 1};
  if (manymat::launch(args, 1)) x = -100;
  return nullptr;
}
int main() {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 * 1024);
  for (int i = 0; i < 3; i++) {
    pthread_t thread;
    if (pthread_create(&thread, &small, call, nullptr) || pthread_join(thread, nullptr)) return 1;
  }
  call(nullptr);
  return x == 8 ? 0 : 2;
}
"""


@pytest.mark.parametrize("flags", ["-O2", "-O0 -fsanitize=address,undefined"])
def test_launcher(folder, tmp_path, flags):
    """ASan also looks for leaks."""
    (tmp_path / "main.cpp").write_text(MAIN)
    command = [*cxx.compiler(), "-std=c++17", "-pthread", *flags.split(), "main.cpp"]
    subprocess.run(
        [*command, f"-I{folder}", f"-I{manymat.get_include()}"], cwd=tmp_path, check=True
    )
    environment = os.environ | {"UBSAN_OPTIONS": "halt_on_error=1"}
    assert subprocess.run([tmp_path / "a.out"], env=environment).returncode == 0
