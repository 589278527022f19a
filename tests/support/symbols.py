"""The functions of a build of the C library."""

import re

from elftools.elf.elffile import ELFFile


def exported(folder):
    with open(folder / "libmanymat.so", "rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        return {s.name for s in symbols if s["st_shndx"] != "SHN_UNDEF" and s.name}


def declared(folder):
    text = "".join(
        (folder / "include" / name).read_text() for name in ("manymat.h", "manymat/handle.h")
    )
    return {
        name: [word.split()[-1].rstrip("[]") for word in parameters.split(",")]
        for name, parameters in re.findall(r"\nMANYMAT_API [^(]*?(\w+)\((.*?)\);", text, re.DOTALL)
    }
