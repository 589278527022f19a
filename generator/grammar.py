"""The small languages inside a spec's values: names, ranges and operand types."""

from __future__ import annotations

import keyword
import re

from .errors import BadValueError, suggest
from .model import ArrayType, Extent, Limit, Span

MAX_SIZE = 2**31 - 1
INTENTS = ("in", "out", "inout")
ELEMENTS = ("T", "real", "int32")

_CXX_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char
char8_t char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval
constexpr constinit continue decltype default delete do double dynamic_cast else enum explicit
export extern false float for friend goto if inline int long mutable namespace new noexcept not
not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires
restrict return short signed sizeof static static_assert static_cast struct switch template this
thread_local throw true try typedef typeid typename union unsigned using virtual void volatile
wchar_t while xor xor_eq"""
_GENERATED_NAMES = "args crews int64 manymat operand range results stream t team"
_RESERVED = frozenset([*keyword.kwlist, *_CXX_KEYWORDS.split(), *_GENERATED_NAMES.split()])

_NUMBER = r"[0-9]{1,10}"
_SPAN = re.compile(rf"({_NUMBER})(\s*\.\.\s*({_NUMBER})?)?")
_TYPE = re.compile(r"(?:(\w+)\s+)?(\w+)\s*(?:\[(.*?)(\?)?\s*\])?")
_COMMA_OUTSIDE_PARENTHESES = re.compile(r",(?![^()]*\))")


def text(value: object) -> str:
    if not isinstance(value, str):
        raise BadValueError("expected text, not a list or mapping", "put the text in quotes")
    return " ".join(value.split())


def name(value: object) -> str:
    word = text(value)
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,47}", word):
        fix = "use up to 48 lower-case letters, digits and _, starting with a letter"
        raise BadValueError(f"{word!r} is not a name", fix)
    if word in _RESERVED:
        raise BadValueError(f"'{word}' is reserved in Python, C++ or generated code", "rename it")
    return word


def span(value: object) -> Span:
    written = text(value)
    if not (match := _SPAN.fullmatch(written)):
        raise BadValueError(f"{written!r} is not a range", "write first..last, such as 1..32")
    first, last = int(match[1]), int(match[3] or (MAX_SIZE if match[2] else match[1]))
    if first > last and match[3]:
        raise BadValueError(f"the range {written} is empty", f"write {last}..{first}")
    if max(first, last) > MAX_SIZE:
        raise BadValueError(
            f"{max(first, last)} is too large a size", f"end at {MAX_SIZE} or before"
        )
    return Span(first, last)


def borrowed_rows(value: object) -> tuple[str, str]:
    """A routine, and the kernel whose rows are meant."""
    routine, dot, kernel = text(value).partition(".")
    if not dot:
        fix = "write it in braces, or borrow a routine's rows for one kernel, as in getrf.small"
        raise BadValueError(f"{routine!r} is not a row", fix)
    return name(routine), name(kernel)


def span_or_dim(value: object) -> Span | str:
    return name(value) if text(value)[:1].isalpha() else span(value)


def limit(value: object) -> Limit:
    sides = text(value).split("<=")
    if len(sides) != 2:
        raise BadValueError(f"{text(value)!r} is not a limit", 'write it like "min(m, n) <= 512"')
    return Limit(*map(_extent, sides))


def operand_type(value: object) -> ArrayType:
    return _array_type(value, INTENTS)


def workspace_type(value: object) -> ArrayType:
    return _array_type(value, ())


def _array_type(value: object, intents: tuple[str, ...]) -> ArrayType:
    example = 'write it like "inout T[m, n]"' if intents else 'write it like "T[m, n]"'
    match = _TYPE.fullmatch(text(value))
    if not match or bool(match[1]) != bool(intents):
        raise BadValueError(f"{text(value)!r} is not a type", example)
    intent, element, axes, optional = match.groups()
    if intent and intent not in intents:
        raise BadValueError(f"'{intent}' is not an intent", suggest(intent, intents))
    if element not in ELEMENTS:
        raise BadValueError(f"'{element}' is not an element type", suggest(element, ELEMENTS))
    shape = tuple(map(_extent, _COMMA_OUTSIDE_PARENTHESES.split(axes))) if axes else ()
    if len(shape) > 2:
        raise BadValueError(f"{len(shape)} axes are too many", "describe one problem of the batch")
    if optional and (len(shape) != 2 or intent not in ("in", "inout")):
        raise BadValueError("only the columns of an input matrix can be optional", "remove the ?")
    return ArrayType(intent or "work", element, shape, bool(optional))


def _extent(written: str) -> Extent:
    match = re.fullmatch(r"(min|max)\s*\((.*)\)", written.strip())
    terms = [term.strip() for term in (match[2].split(",") if match else [written])]
    parsed = tuple(span(t).first if re.fullmatch(_NUMBER, t) else name(t) for t in terms)
    return Extent(parsed, match[1]) if match and len(terms) > 1 else Extent(parsed)
