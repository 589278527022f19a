"""Jobs for the GPU back end on a fake CuPy. Each needs a process of its own, because two ROCm
releases can't share one. Run as: python -m support.without_card JOB ARCHITECTURE VERSION ...
"""

import ctypes
import importlib
import re
import sys

import numpy as np

import manymat
from manymat._backends import gpu, libraries
from manymat._backends.source import source_of
from manymat._bench.devices import Cpu
from manymat._cli import main
from manymat._commands.choices import Target

from . import amd_code, routines, toolchains, traced_subset
from .emulator import Emulator
from .fake_cupy import fake_cupy


def compile_and_load(architecture, version, name, turn):
    """Every kernel of a routine in one dtype, or with a turn of 'all' every instance."""
    sys.modules["cupy"] = fake_cupy(architecture, version, emulate=None)
    routine = routines.ROUTINES[name]
    if turn == "all":
        chosen = [(c, other) for c in routines.everything(routine, "gpu") for other in (1, 2)]
    else:
        dtype = routine.dtypes[int(turn) % len(routine.dtypes)]
        sample = routines.sample(routine, "gpu", int(turn))
        chosen = [(c, 1 + int(turn) % 2) for c in sample if c.dtype == dtype]
    for instance in dict.fromkeys(choice.instance(other) for choice, other in chosen):
        gpu.backend_of_device(0).kernel(instance)
        print(instance.symbol, gpu.backend_of_device(0).build(instance))


def misfits(architecture, version, names, how_many):
    """Of the kernels that these routines choose up to order 64, those that spill or do not compile,
    as for want of shared memory. Unless `how_many` is 'all', only the most crowded one
    of one of the two widest dtypes, which the routines take in turn."""
    sys.modules["cupy"] = fake_cupy(architecture, version, emulate=None)
    backend = gpu.backend_of_device(0)
    for routine in map(routines.ROUTINES.get, names.split(",")):
        wide = routine.dtypes[-1 - list(routines.ROUTINES).index(routine.name) // 2 % 2]
        for dtype in routine.dtypes if how_many == "all" else [wide]:
            crowding = routines.small_instances(routine, architecture, dtype)
            chosen = sorted(crowding, key=crowding.get)
            for instance in chosen if how_many == "all" else chosen[-1:]:
                try:
                    spills = backend.compiler.resources(backend.build(instance).read_bytes()).spills
                except manymat.BackendError as error:
                    spills = repr(str(error)[-200:])
                print(instance.symbol, spills)


def spills(architecture, version, name, n):
    """Of a float32 kernel as it is first compiled, and as it is kept."""
    target, routine = Target(architecture), routines.ROUTINES[name]
    _, instance = target.choose(routine, "float32", routines.sizes_for(routine, int(n), {}))
    first = target.compiler.compile(source_of(instance), target.compiler.flags(architecture))
    print(target.compiler.resources(first).spills)
    print(target.resources(instance).spills)


def write_backs(architecture, version, name, dtype, *removed):
    """Of the kernel for a large order, less any removed text: its write-backs, and waiting ones."""
    target, routine = Target(architecture), routines.ROUTINES[name]
    order = 1000 if routine.limits else 2000
    _, instance = target.choose(routine, dtype, dict.fromkeys(routine.dims, order))
    if removed:
        source = source_of(instance).replace(*removed, "")
        code = target.compiler.compile(source, target.compiler.flags(architecture))
    else:
        code = target.build(instance).read_bytes()
    comgr = toolchains.FOLDER / "rocm6/lib/libamd_comgr.so.2"
    waits = amd_code.write_backs(amd_code.instructions(code, architecture.partition(":")[0], comgr))
    print(len(waits), sum(waits), sep="\n")


def fused(architecture, version, *names):
    """The spills of the benchmark's programs, or of a filter that has every kind of step."""
    sys.path.append(str(toolchains.ROOT / "benchmarks"))
    programs = importlib.import_module("programs")
    sys.modules["cupy"] = fake_cupy(architecture, version, emulate=None)
    for name in names:
        if program := programs.PROGRAMS.get(name):
            function, inputs = programs.fused(program), programs.inputs_for(program, Cpu(), 0)
        else:
            function, inputs = (
                manymat.fuse(traced_subset.FILTER)(traced_subset.robust_filter),
                [np.eye(3), np.ones((99, 3))],
            )
        print(re.search(r"spills: +(\d+)", function.explain(*inputs, target=architecture))[1])


def crew_size(architecture, version, name):
    """The blocks that one float64 matrix of order 600 gets, on two multiprocessors."""
    cupy = sys.modules["cupy"] = fake_cupy(
        architecture, version, lambda symbol: lambda blocks, *_: print(blocks)
    )
    getattr(manymat.lapack, name)(cupy.ndarray((600, 600), "f8"))


def refusal(architecture, version):
    cupy = sys.modules["cupy"] = fake_cupy(architecture, version, emulate=None)
    try:
        manymat.inv(cupy.asarray(np.eye(2)))
    except manymat.BackendError as error:
        print(error)


def doctor(architecture, version):
    sys.modules["cupy"] = fake_cupy(architecture, version, emulate=None)
    print(main(["doctor"]))


def show(architecture, version, folder, *arguments):
    sys.path.append(folder)
    sys.modules["cupy"] = fake_cupy(architecture, version, emulate=None)
    sys.exit(main(["show", *arguments]))


def hiprtc_file(architecture, version, *loaded):
    for file in loaded:
        ctypes.CDLL(file)
    sys.modules["cupy"] = fake_cupy(architecture, version, emulate=None)
    print(libraries.file_of(gpu.backend_of_device(0).compiler._library.hiprtcVersion))


def emulated_card(architecture, version):
    """Installs a fake CuPy that launches on the emulator. Returns it, and the back end."""
    emulator, instances = Emulator(32 if architecture.startswith("sm_") else 64), {}
    cupy = fake_cupy(architecture, version, lambda symbol: emulator.entry(instances[symbol]))
    sys.modules["cupy"] = cupy
    backend = gpu.backend_of_device(0)

    def build(instance, real_build=backend.build):
        instances[instance.symbol] = instance
        return real_build(instance)

    backend.build = build
    return cupy, backend


def solve(architecture, version):
    """The public functions, all the way through the loader."""
    cupy, backend = emulated_card(architecture, version)
    a, b = np.array([[2.0, 1], [1, 1]]), np.array([[3.0], [2]])
    # These batch axes can't be flattened, so a is copied.
    print(
        manymat.solve(cupy.asarray(np.array([[a], [2 * a]])), cupy.asarray(np.array([b, b])))
        .get()
        .tolist()
    )
    batch = manymat.PointerBatch([cupy.asarray(a)])
    manymat.lapack.getrf(batch)
    print(batch[0].get().tolist())
    print(backend.any(cupy.asarray(np.arange(20_000, dtype="i4") // 19_999)))


if __name__ == "__main__":
    job, architecture, version, *rest = sys.argv[1:]
    jobs = {"compile": compile_and_load, "misfits": misfits, "spills": spills, "solve": solve}
    jobs |= {
        f.__name__: f for f in (write_backs, fused, crew_size, refusal, doctor, show, hiprtc_file)
    }
    jobs[job](architecture, int(version), *rest)
