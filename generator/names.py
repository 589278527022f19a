"""The names that a spec cannot use, because C++, Python or the generated code has them."""

from __future__ import annotations

import keyword
from collections.abc import Iterable, Iterator
from pathlib import Path

from .document import Document, Location
from .headers import library_types
from .model import Routine

_CXX_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char
char8_t char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval
constexpr constinit continue contract_assert decltype default delete do double dynamic_cast else
enum explicit export extern false float for friend goto if inline int long mutable namespace new
noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
requires restrict return short signed sizeof static static_assert static_cast struct switch template
this thread_local throw true try typedef typeid typename union unsigned using virtual void volatile
wchar_t while xor xor_eq"""
_GENERATED_NAMES = "args crews int64 manymat operand range results stream t team"
RESERVED = frozenset([*keyword.kwlist, *_CXX_KEYWORDS.split(), *_GENERATED_NAMES.split()])

# Compilers' own words, and those of the C library's macros that could pass for a name in a spec.
_MACROS = """errno linux math_errhandling typeof typeof_unqual unix BUFSIZ EDOM EOF ERANGE INFINITY
INT_MAX INT_MIN M_E M_PI NAN NDEBUG NULL SIZE_MAX"""
_TAKEN_IN_CXX = frozenset([*_CXX_KEYWORDS.split(), *_MACROS.split(), "DYNAMIC"])

# An identifier in the generated code, and the place in the spec that it comes from.
_Use = tuple[str, Location]


def camel(name: str) -> str:
    return "".join(part.capitalize() for part in name.split("_"))


def is_taken_in_cxx(identifier: str) -> bool:
    return identifier in _TAKEN_IN_CXX or identifier.startswith("MANYMAT_")


def check_identifiers(routines: Iterable[tuple[Document, Routine]], include: Path) -> None:
    """Names that differ in specs can meet in C++, once they are joined or in capitals."""
    owners: dict[str, str] = {}
    for document, routine in routines:
        in_library = dict.fromkeys(library_types(routine, include), "the device library")
        _claim(document, routine, _types(routine), in_library)
        _claim(document, routine, _types(routine), owners)
        _claim(document, routine, _members(routine), {})
        for kernel in routine.kernels:
            own = [dim.upper() for dim in (*kernel.dims, *kernel.special)]
            own += [f"MOST_{dim.upper()}" for dim in kernel.up_to]
            if not kernel.calls:
                own.append(f"{routine.name}_{kernel.name}")
            _claim(document, routine, [(name, ("kernels", kernel.name)) for name in own], {})


def _claim(
    document: Document, routine: Routine, uses: Iterable[_Use], owners: dict[str, str]
) -> None:
    for identifier, location in uses:
        owner = "a keyword or macro" if is_taken_in_cxx(identifier) else owners.get(identifier)
        if owner:
            cause = f"this makes the C++ name {identifier}, which is taken by {owner}"
            document.fail(location, cause, "rename what it is made from")
        owners[identifier] = routine.spec.name


def _types(routine: Routine) -> Iterator[_Use]:
    yield f"{camel(routine.name)}Args", ("name",)
    for kernel in routine.kernels:
        yield camel(f"{routine.name}_{kernel.name}"), ("kernels", kernel.name)


def _members(routine: Routine) -> Iterator[_Use]:
    yield from ((dim, ("operands",)) for dim in routine.dims or ["no_dims"])
    yield from ((option.name, ("options", option.name)) for option in routine.options)
    yield from ((operand.name, ("operands", operand.name)) for operand in routine.operands)
    yield from ((work.name, ("kernels",)) for work in routine.workspace)
