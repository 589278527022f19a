"""NVRTC and hiprtc, the GPUs' run-time compilers, which differ in little but their prefix.

CuPy's own compile step is not used: it flushes float32 subnormals to zero.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib.metadata
import io
import math
import re
import struct
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from manymat._backends import cache, libraries
from manymat._backends.compiler_log import first_error
from manymat._backends.job import Instance
from manymat._backends.source import source_of
from manymat._errors import BackendError, SharedMemoryError

_REGISTER_COUNT, _STACK_SIZE = b"\x04\x2f\x08\x00", b"\x04\x12\x08\x00"
# Bytes. A kernel that spills more needs other knobs.
_MOST_SPILLS_WITH_CAP, _MOST_SPILLS_WITHOUT = 32, 128
# Longer code takes 5 s each time, so it keeps a small spill.
_LONGEST_RECOMPILED, _SMALL_SPILL = 160 * 1024, 64
_OLDEST_CARD_OF_CUDA_12 = 50
_ONE_COMPILATION = threading.Lock()


_TOO_MUCH_SHARED = re.compile(r"too much shared data|local memory.* exceeds limit")


class Resources(NamedTuple):
    registers: int  # a thread's
    spills: int  # bytes of a thread's memory off the chip
    shared_memory: int  # a block's bytes


class RuntimeCompiler:
    prefix: str
    code_name: str  # in the names of the functions that return the machine code
    suffix: str
    advice: str

    def __init__(self, candidates: Sequence[str]) -> None:
        """Loads the first of these libraries that has the compiler in it."""
        for candidate in candidates:
            try:
                self._library = ctypes.CDLL(candidate)
                major, minor = ctypes.c_int(), ctypes.c_int()
                self._call("Version", ctypes.byref(major), ctypes.byref(minor))
            except (OSError, AttributeError):
                continue
            # The file tells apart releases that report the same version.
            self._file = file = libraries.file_of(getattr(self._library, f"{self.prefix}Version"))
            self.major = major.value
            self.identity = f"{self.prefix} {major.value}.{minor.value}"
            self.identity += f" ({file.name}, {file.stat().st_size} bytes)"
            return
        raise BackendError(
            f"manymat needs {self.prefix} to compile its GPU kernels, and found none of "
            f"{', '.join(candidates)}. {self.advice}"
        )

    def flags(self, architecture: str) -> list[str]:
        raise NotImplementedError

    def check_target(self, architecture: str) -> None:
        """Refuses one that this compiler does not know, and says what to install for it."""
        raise NotImplementedError

    def resources(self, code: bytes) -> Resources:
        raise NotImplementedError

    def build(self, instance: Instance, architecture: str) -> Path:
        """The instance's machine code in the cache."""
        source, flags = source_of(instance), self.flags(architecture)
        inputs = [source, self.identity, *flags]
        return cache.fetch(
            instance.symbol, self.suffix, inputs, lambda: self.best_code(instance, source, flags)
        )

    def best_code(self, instance: Instance, source: str, flags: Sequence[str]) -> bytes:
        return self.compile(source, flags)

    def compile(self, source: str, flags: Sequence[str]) -> bytes:
        program = ctypes.c_void_p()
        self._require(
            "CreateProgram", ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None
        )
        try:
            options = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
            failed = self._call("CompileProgram", program, len(flags), options)
            if failed:
                log = self._result(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
                raise (SharedMemoryError if _TOO_MUCH_SHARED.search(log) else BackendError)(
                    f"{first_error(log)}\n{self.identity} failed, given {' '.join(flags)}."
                )
            return self._result(program, self.code_name)
        finally:
            self._call("DestroyProgram", ctypes.byref(program))

    def _call(self, function: str, *arguments: Any) -> int:
        status: int = getattr(self._library, self.prefix + function)(*arguments)
        return status

    def _require(self, function: str, *arguments: Any) -> None:
        if status := self._call(function, *arguments):
            raise BackendError(f"{self.prefix}{function} failed with status {status}")

    def _result(self, program: ctypes.c_void_p, name: str) -> bytes:
        size = ctypes.c_size_t()
        self._require(f"Get{name}Size", program, ctypes.byref(size))
        if not size.value:
            return b""
        buffer = ctypes.create_string_buffer(size.value + 1)
        self._require(f"Get{name}", program, buffer)
        return buffer.raw[: size.value]


class Nvrtc(RuntimeCompiler):
    prefix, code_name, suffix = "nvrtc", "CUBIN", ".cubin"
    advice = "Install the CUDA toolkit, or manymat's `cuda12` or `cuda13` extra."

    def __init__(self, major: int) -> None:
        paths = libraries.nvrtc_files(major)
        super().__init__([*map(str, paths), f"libnvrtc.so.{major}"])
        # NVRTC opens this by its bare name, which finds it in a wheel only if it is loaded.
        for path in paths[:1]:
            for builtins in path.parent.glob(f"libnvrtc-builtins.so.{major}.*"):
                ctypes.CDLL(str(builtins))

    def flags(self, architecture: str) -> list[str]:
        return [
            "--std=c++17",
            f"--gpu-architecture={architecture}",
            "--ftz=false",
            "-default-device",
        ]

    def check_target(self, architecture: str) -> None:
        count = ctypes.c_int()
        self._require("GetNumSupportedArchs", ctypes.byref(count))
        known = (ctypes.c_int * count.value)()
        self._require("GetSupportedArchs", known)
        if (number := int(re.sub(r"\D", "", architecture))) in known:
            return
        if number > min(known):
            advice = "Install a later NVRTC: manymat's `cuda13` extra, with `pip install -U`."
        elif number >= _OLDEST_CARD_OF_CUDA_12:
            advice = "It needs CUDA 12: uninstall CuPy, and install manymat's `cuda12` extra."
        else:
            advice = f"CUDA 12, the oldest that manymat takes, needs sm_{_OLDEST_CARD_OF_CUDA_12}."
        raise BackendError(f"{self.identity} does not know the target {architecture}. {advice}")

    def best_code(self, instance: Instance, source: str, flags: Sequence[str]) -> bytes:
        """NVRTC spills a register or two of about one small kernel in a hundred. Which ones depends
        on the size, the layout and the release, so no table could list them."""
        code = self.compile(source, flags)
        if not instance.is_small:
            return code
        registers, spills, _ = self.resources(code)
        *_, cap = instance.knobs
        if not 0 < spills <= (_MOST_SPILLS_WITH_CAP if cap else _MOST_SPILLS_WITHOUT):
            return code
        if len(code) > _LONGEST_RECOMPILED and spills <= _SMALL_SPILL:
            return code
        # With large blocks, some remedies come to the same flags.
        for remedy in dict.fromkeys(self._remedies(instance, registers)):
            with contextlib.suppress(BackendError):  # the first code is right, after all
                other = self.compile(source, [*flags, *remedy])
                if not self.resources(other).spills:
                    return other
        return code

    def _remedies(self, instance: Instance, registers: int) -> Iterator[tuple[str, ...]]:
        """Flags that make room for spilled registers, those that cost the least speed first."""
        to_shared = ("-DMANYMAT_SPILL_TO_SHARED",) if self.major >= 13 else ()
        if to_shared:
            yield to_shared
        _, _, block, cap = instance.knobs
        if not cap:
            # Each quarter of a multiprocessor has 512 registers a lane, and deals them in eights.
            waves = 512 // (8 * math.ceil(registers / 8))
            # To be told the number of blocks that it chose itself is often enough.
            for resident in waves, waves - 1:
                yield (f"-DMANYMAT_RESIDENT_BLOCKS={max(1, 4 * 32 * resident // block)}",)
            yield ("-DMANYMAT_RESIDENT_BLOCKS=1", *to_shared)

    def resources(self, code: bytes) -> Resources:
        """From the machine code, because NVRTC's log has no figures when its own cache answers."""
        from elftools.elf.elffile import ELFFile

        sections = {each.name: each for each in ELFFile(io.BytesIO(code)).iter_sections()}
        # Each note here is a tag, a length, a function's number and a value.
        notes = sections[".nv.info"].data()
        most = {_REGISTER_COUNT: 0, _STACK_SIZE: 0}
        for start in range(0, len(notes) - 11, 4):
            if (tag := notes[start : start + 4]) in most:
                most[tag] = max(most[tag], *struct.unpack_from("<I", notes, start + 8))
        shared = [s["sh_size"] for name, s in sections.items() if name.startswith(".nv.shared.m")]
        return Resources(most[_REGISTER_COUNT], most[_STACK_SIZE], sum(shared))


class Hiprtc(RuntimeCompiler):
    prefix, code_name, suffix = "hiprtc", "Code", ".hsaco"
    advice = "Install ROCm's HIP runtime, and set ROCM_HOME if it is not in /opt/rocm."

    def __init__(self, major: int) -> None:
        self._rocm = major  # hiprtc's own version need not be ROCm's
        super().__init__(libraries.hiprtc_candidates(major))

    def compile(self, source: str, flags: Sequence[str]) -> bytes:
        # ROCm 5 aborts the process if two threads set up LLVM's options at once.
        with _ONE_COMPILATION if self._rocm < 6 else contextlib.nullcontext():
            return super().compile(source, flags)

    def flags(self, architecture: str) -> list[str]:
        return [
            "-std=c++17",
            "-O3",
            f"--gpu-architecture={architecture}",
            "-fdenormal-fp-math=ieee",
        ]

    def check_target(self, architecture: str) -> None:
        """hiprtc would abort the process. The library that compiles for it can be asked first."""
        for path in sorted(self._file.parent.glob("libamd_comgr.so*"))[:1]:
            name, facts = f"amdgcn-amd-amdhsa--{architecture}".encode(), ctypes.c_uint64()
            if ctypes.CDLL(str(path)).amd_comgr_get_isa_metadata(name, ctypes.byref(facts)):
                later = "ROCm 7, and manymat's `rocm7` extra" if self._rocm < 7 else "a later ROCm"
                raise BackendError(
                    f"{self.identity} does not know the target {architecture}. Install {later}."
                )

    def resources(self, code: bytes) -> Resources:
        def noted(key: str) -> int:
            """The code object's notes are in MessagePack, and this key's value is unsigned."""
            start = code.index(key.encode()) + len(key)
            length = {0xCC: 1, 0xCD: 2, 0xCE: 4}.get(code[start], 0)
            return (
                int.from_bytes(code[start + 1 : start + 1 + length], "big")
                if length
                else code[start]
            )

        keys = (".vgpr_count", ".private_segment_fixed_size", ".group_segment_fixed_size")
        return Resources(*map(noted, keys))


def compiler_for(architecture: str) -> RuntimeCompiler:
    """Needs no GPU. It is of the release that CuPy is built for, or else the newest found."""
    kind, majors = (Nvrtc, [13, 12]) if architecture.startswith("sm_") else (Hiprtc, [7, 6, 5])
    builds = " ".join(package.name or "" for package in importlib.metadata.distributions())
    majors.sort(key=lambda n: f"cupy-cuda{n}x" not in builds and f"cupy-rocm-{n}-" not in builds)
    for major in majors[:-1]:
        with contextlib.suppress(BackendError):
            return kind(major)
    return kind(majors[-1])
