"""A back end that runs the GPU kernels, from the GPU's dispatch tables, on NumPy arrays."""

import ctypes
import functools
import itertools
from pathlib import Path

from manymat._backends import cxx, gpu
from manymat._backends.cpu import CpuBackend
from manymat._backends.source import expanded, source_of

HERE = Path(__file__).parent
_QUICK = ("-O0", "-fvisibility-inlines-hidden")


class EmulatorError(AssertionError):
    pass


@functools.cache
def _library():
    path = cxx.shared_library("emulator", expanded(HERE / "emulator.cpp"), ["-O2"])
    library = ctypes.PyDLL(str(path))  # keeps the GIL, as there is only one machine
    library.emulator_start.restype = ctypes.c_void_p
    library.emulator_launch.restype = ctypes.c_char_p
    library.emulator_launch.argtypes = [ctypes.c_void_p, ctypes.c_char_p, *[ctypes.c_uint] * 4]
    return library


class Emulator(CpuBackend):
    target = "gpu"
    reuses_workspace = False
    resident_blocks = 6  # more than the machine has, so that some must wait their turn

    def __init__(self, wave, edit=lambda source: source):
        """`edit` may change the kernels' source, to see whether a fault is caught."""
        super().__init__()
        self.name, self.wave, self.edit = f"the wave-{wave} emulator", wave, edit
        self.architecture = "sm_90" if wave == 32 else "gfx90a"
        self.seeds = itertools.count(1)

    def outline(self, array):
        found = super().outline(array)
        return found._replace(
            is_aligned=found.is_aligned and not self.address(array) % array.itemsize
        )

    def build(self, instance):
        source = expanded(HERE / "intrinsics.hpp") + self.edit(source_of(instance))
        return cxx.shared_library(
            instance.symbol, source, [*_QUICK, f"-DEMULATOR_WAVE={self.wave}"]
        )

    def entry(self, instance):
        """The instance as a function of its grid, its block and its Args."""
        kernel = ctypes.CDLL(str(self.build(instance)))
        ctypes.c_void_p.in_dll(kernel, "emulator_machine").value = _library().emulator_start()
        function = ctypes.cast(getattr(kernel, instance.symbol), ctypes.c_void_p)

        def run(blocks, block, packed):
            seed = next(self.seeds)
            if error := _library().emulator_launch(
                function, packed, blocks, block, self.wave, seed
            ):
                raise EmulatorError(f"{instance.symbol}, seed {seed}: {error.decode()}")

        return run

    def bind(self, job):
        run = self.entry(job.instance)

        def start(arrays, count):
            for launch in gpu.launches(job, count, self.resident_blocks):
                words, _workspace = self.filler(job, launch)(arrays)
                run(launch.blocks, launch.block, words.tobytes())

        return start
