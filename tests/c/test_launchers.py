"""The C library chooses kernels, and splits a batch into launches, as Python does."""

import ctypes
import itertools
import re
import subprocess

import pytest

from manymat._backends import cxx, gpu
from manymat._backends.job import Instance, Job
from support.c_library import specs
from support.routines import ROUTINES
from support.toolchains import ROOT

# The emulator's headers give g++ the GPU's tables. No kernel is compiled.
AS_GPU = ("-DEMULATOR_WAVE=32", "-include", ROOT / "tests/support/emulator/intrinsics.hpp")
TYPES = {"float32": "float", "float64": "double"}
TYPES |= {"complex64": "Complex<float>", "complex128": "Complex<double>"}


def build(folder, source, *flags):
    (folder / "unit.cpp").write_text(source)
    includes = (
        "templates/include",
        "generated",
        "generated/launchers",
        "src",
        "src/libmanymat/include",
    )
    command = [*cxx.compiler(), "-std=c++17", "-fPIC", "-shared", *flags]
    command += [*(f"-I{ROOT / name}" for name in includes), "unit.cpp", "-o", "unit.so"]
    subprocess.run(command, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "unit.so"))


def launchers(folder, target, chosen, table):
    source = "".join(f"#include <{table}launchers/{spec.name}.cpp>\n" for spec in chosen)
    source += """using namespace manymat;
        template <class K> int Instance<K>::start(const void*, const Share&, void*) { return 0; }
    """
    for spec in chosen:
        args = spec.name.title().replace("_", "") + "Args"
        dims = "".join(f"args.{dim} = sizes[{n}];" for n, dim in enumerate(spec.dims))
        for dtype in spec.dtypes:
            source += f"""extern "C" const char* {spec.name}_{dtype}(const int* sizes) {{
                {args}<{TYPES[dtype]}> args = {{}}; {dims} return choose(args).name; }}\n"""
    return build(folder, source, *(AS_GPU if target == "gpu" else ()))


def edges(routine, rows, dim):
    spans = [row.sizes[dim] for row in rows if dim in row.sizes]
    tied = [kernel.ties[dim] for kernel in routine.kernels.values() if dim in kernel.ties]
    found = {n for first, last in spans for n in (first - 1, first, last, last + 1)}
    found = found.union({0, 1, 2}, *(edges(routine, rows, other) for other in tied))
    return {n for n in found if 0 <= n < 2**31}


def without_padding(name, spec, sizes):
    """The instance with the real sizes for its DIMs, which must not be smaller than those."""
    match = re.fullmatch(r"(\w+)<(\S+), (.*), With\w+<(?:\d+, )?(.*)>>", name)
    if not match:
        return name
    template, dtype, numbers, schedule = match.groups()
    kernel = next(k for k in spec.kernels if template.lower().endswith(k.name))
    real, numbers = [sizes[dim] for dim in kernel.dims], numbers.split(", ")
    assert all(size <= int(bucket) for size, bucket in zip(real, numbers, strict=False))
    return f"{template}<{', '.join([dtype, *map(str, real), *numbers[len(real) :], schedule])}>"


TABLES = sorted(path.name for path in (ROOT / "generated/tuned").iterdir())


@pytest.mark.parametrize(
    ("target", "table"),
    [
        pytest.param("gpu", "", marks=pytest.mark.slow),
        ("cpu", ""),
        *(("gpu", table) for table in TABLES),
    ],
)
def test_both_choose_alike_at_every_edge(tmp_path, target, table):
    chosen = [spec for spec in specs().values() if spec.has_launcher]
    if table:
        chosen = [spec for spec in chosen if spec.c and ROUTINES[spec.name].tuned_rows(table)]
    library, padded = launchers(tmp_path, target, chosen, table and f"tuned/{table}/"), 0
    for spec in chosen:
        routine = ROUTINES[spec.name]
        tuned = routine.tuned_rows(table)
        rows = (*tuned, *routine.dispatch[target])
        for dtype in spec.dtypes:
            choose = getattr(library, f"{spec.name}_{dtype}")
            choose.restype = ctypes.c_char_p
            for values in itertools.product(*(edges(routine, rows, dim) for dim in spec.dims)):
                sizes = dict(zip(spec.dims, values, strict=True))
                name = choose((ctypes.c_int * len(values))(*values))
                if routine.broken_limit(sizes):
                    assert name is None
                    continue
                row, name = routine.choose(target, dtype, sizes, tuned, "columns"), name.decode()
                expected = routine.instance(target, row, dtype, sizes).cxx_type
                assert without_padding(name, spec, sizes) == expected, sizes
                padded += name != expected
    assert padded or table


PLANNER = """#include <libmanymat/job_gpu.cpp>
#include <libmanymat/device_cpu.cpp>
using namespace manymat;
static int64* next;
static char ledgers[1 << 16];
extern "C" int64 plan(int64* given, int64* found) {
  manymat_handle_ handle;
  handle.resident_blocks = given[0];
  const auto note = [](const void*, const Share& share, void*) {
    *next++ = share.range.first, *next++ = share.range.end, *next++ = share.crews.size;
    return 0;
  };
  next = found;
  start(handle, {nullptr, {"", 256, 1, true, given[1], note}, given[2], given[3]}, ledgers);
  return next - found;
}"""


def test_both_split_a_batch_alike(tmp_path):
    library, resident = build(tmp_path, PLANNER), 264
    counts = (1, 2, 132, 133, 264, 265, 396, 397, 7 * 264 + 1, 8 * 264 + 1, 5_000_000)
    for workspace, count, entries in itertools.product((0, 2**19), counts, (4096, 4097, 10**7)):
        instance = Instance("", ROOT, "", (32, 8, 256, 0))
        job = Job(instance, None, (), (), ((0, workspace),), entries, has_crew=True)
        found = (ctypes.c_int64 * 10_000)()
        length = library.plan((ctypes.c_int64 * 4)(resident, workspace, count, entries), found)
        assert found[:length] == [
            n for launch in gpu.launches(job, count, resident) for n in launch[:3]
        ]


# The CPU's runtime, with any stream but the null one being captured. No kernel is compiled.
CAPTURING = """#include <libmanymat/device.hpp>
#define is_captured never_captured
#define release free_memory
#include <libmanymat/device_cpu.cpp>
#undef is_captured
#undef release
#include <c/getri.cpp>
#include <launchers/getri.cpp>
#include <libmanymat/call.cpp>
#include <libmanymat/handle.cpp>
#include <libmanymat/job_cpu.cpp>
#include <libmanymat/scan.cpp>
static int released;
bool device::is_captured(void* stream) { return stream; }
void device::release(void* address) { released++, free_memory(address); }
template <class K> int Instance<K>::start(const void*, const Share&, void*) { return 0; }
extern "C" void grow(int* counts) {
  manymat_handle handle;
  manymat_create_handle(&handle);
  double a;
  int number;
  for (int n : {100, 200, 200, 300, 400}) {
    manymat_set_stream(handle, n == 200 ? &a : nullptr);
    *counts++ = manymat_dgetri(handle, n, &a, n, &number, &number) ? -1 : released;
  }
  manymat_destroy_handle(handle);
  *counts = released;
}"""


def test_workspace_of_a_graph_outlasts_growth(tmp_path):
    released = (ctypes.c_int * 6)()
    build(tmp_path, CAPTURING, f"-I{ROOT}/generated/c/include").grow(released)
    assert released[:] == [0, 1, 1, 1, 2, 4]
