"""Reads AMD machine code, with the disassembler of the ROCm release that compiled it."""

import ctypes
import io
import re
from ctypes import CFUNCTYPE, c_char_p, c_uint64, c_void_p

from elftools.elf.elffile import ELFFile


def instructions(code, architecture, comgr_file):
    """The text and size of each, by its offset."""
    text = ELFFile(io.BytesIO(code)).get_section_by_name(".text").data()
    comgr, lines = ctypes.CDLL(str(comgr_file)), []

    @CFUNCTYPE(c_uint64, c_uint64, c_void_p, c_uint64, c_void_p)
    def read(start, to, size, _):
        piece = text[start : start + size]
        ctypes.memmove(to, piece, len(piece))
        return len(piece)

    show = CFUNCTYPE(None, c_char_p, c_void_p)(lambda line, _: lines.append(line.decode().strip()))
    annotate = CFUNCTYPE(None, c_uint64, c_void_p)(lambda *_: None)
    isa, state, size = f"amdgcn-amd-amdhsa--{architecture}".encode(), c_uint64(), c_uint64()
    assert not comgr.amd_comgr_create_disassembly_info(
        isa, read, show, annotate, ctypes.byref(state)
    )
    found, offset = {}, 0
    while offset < len(text):
        assert not comgr.amd_comgr_disassemble_instruction(
            state, c_uint64(offset), None, ctypes.byref(size)
        )
        found[offset] = lines[-1], size.value
        offset += size.value
    return found


def write_backs(program):
    """For each `buffer_wbl2`, whether every path from it waits before it reaches an atomic."""
    starts = [at for at, (line, _) in program.items() if line.startswith("buffer_wbl2")]
    return [_always_waits(program, start) for start in starts]


def _always_waits(program, start):
    pending, seen = [start], set()
    while pending:
        if (at := pending.pop()) in seen:
            continue
        seen.add(at)
        line, size = program[at]
        # A jump through a register might lead to an atomic too.
        if re.match(r"(global|flat|buffer)_atomic|s_setpc|s_swappc|s_call", line):
            return False
        if re.match(r"s_waitcnt .*vmcnt\(0\)|s_endpgm", line):
            continue
        if branch := re.match(r"s_c?branch\w* (-?\d+)", line):
            pending.append(at + size + 4 * ctypes.c_int16(int(branch[1])).value)
        if not line.startswith("s_branch"):
            pending.append(at + size)
    return True
