"""The small languages inside a spec's values: names, paths, ranges and operand types."""

from __future__ import annotations

import cmath
import contextlib
import re
import unicodedata

from .errors import BadValueError, suggest
from .model import ArrayType, Extent, Limit, Span
from .names import RESERVED

MAX_SIZE = 2**31 - 1
MAX_LENGTH = 256
MAX_TERMS = 16
INTENTS = ("in", "out", "inout")
ELEMENTS = ("T", "real", "complex", "int32")
LETTER = "[A-Z]"
HEADER = r"(\w[\w-]*/)*\w[\w-]*\.(hpp|h)"

_NUMBER = r"[0-9]+"
_SPAN = re.compile(rf"({_NUMBER})(\s*\.\.\s*({_NUMBER})?)?")
_TYPE = re.compile(r"(?:(\w+)\s+)?(\w+)\s*(?:\[(.*?)(\?)?\s*\])?")
_COMMA_OUTSIDE_PARENTHESES = re.compile(r",(?![^()]*\))")


def text(value: object) -> str:
    if not isinstance(value, str):
        raise BadValueError("expected text, not a list or mapping", "put the text in quotes")
    return unicodedata.normalize("NFC", " ".join(value.split()))


def _phrase(value: object) -> str:
    """Text to be parsed, which is short so that no pattern or number takes long."""
    if len(written := text(value)) > MAX_LENGTH:
        raise BadValueError(f"this value is over {MAX_LENGTH} characters long", "shorten it")
    return written


def name(value: object) -> str:
    word = _phrase(value)
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,47}", word):
        fix = "use up to 48 lower-case letters, digits and _, starting with a letter"
        raise BadValueError(f"{word!r} is not a name", fix)
    if word in RESERVED:
        raise BadValueError(f"'{word}' is reserved in Python, C++ or generated code", "rename it")
    return word


def number(value: object) -> complex:
    """As Python writes one, or YAML's .inf."""
    written = _phrase(value).lower().replace(" ", "").replace(".inf", "inf")
    for kind in (int, float, complex):
        with contextlib.suppress(ValueError):
            if not cmath.isnan(found := kind(written)):
                return found
    raise BadValueError(f"{_phrase(value)!r} is not a number", "write one such as 3, 1e-6 or 2j")


def letter(value: object) -> str:
    if not re.fullmatch(LETTER, written := _phrase(value)):
        raise BadValueError(f"{written!r} is not a letter", "use one capital, from A to Z")
    return written


def header(value: object) -> str:
    if not re.fullmatch(HEADER, written := _phrase(value)):
        fix = "name a .hpp or .h file from the spec's folder down, in letters, digits, _, - and /"
        raise BadValueError(f"{written!r} is not a header's path", fix)
    return written


def span(value: object) -> Span:
    written = _phrase(value)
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
    routine, dot, kernel = _phrase(value).partition(".")
    if not dot:
        fix = "write it in braces, or borrow a routine's rows for one kernel, as in getrf.small"
        raise BadValueError(f"{routine!r} is not a row", fix)
    return name(routine), name(kernel)


def qualified_name(value: object) -> str:
    """A routine's name, perhaps after its package's."""
    package, dot, own = _phrase(value).rpartition(".")
    if dot and not package.isidentifier():
        raise BadValueError(f"{package!r} is not a package's name", "write package.routine")
    return package + dot + name(own)


def target(value: object) -> str:
    if not re.fullmatch(r"cpu|sm_[0-9]+[a-z]?|gfx[0-9a-f]+", written := _phrase(value)):
        fix = "write cpu, or a GPU's architecture in lower case, such as sm_90 or gfx90a"
        raise BadValueError(f"{written!r} is not a target", fix)
    return written


def span_or_dim(value: object) -> Span | str:
    return name(value) if text(value)[:1].isalpha() else span(value)


def limit(value: object) -> Limit:
    sides = _phrase(value).split("<=")
    if len(sides) != 2:
        raise BadValueError(f"{text(value)!r} is not a limit", 'write it like "min(m, n) <= 512"')
    return Limit(*map(_extent, sides))


def operand_type(value: object) -> ArrayType:
    return _array_type(value, INTENTS)


def workspace_type(value: object) -> ArrayType:
    return _array_type(value, ())


def shape(value: object) -> tuple[Extent, ...]:
    if not re.fullmatch(r"\[.*[^?\s]\s*\]", written := _phrase(value)):
        raise BadValueError(f"{written!r} is not a shape", 'write it like "[m, n]"')
    return _array_type(f"T{written}", ()).shape


def _array_type(value: object, intents: tuple[str, ...]) -> ArrayType:
    example = 'write it like "inout T[m, n]"' if intents else 'write it like "T[m, n]"'
    match = _TYPE.fullmatch(_phrase(value))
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
    if len(terms) > MAX_TERMS:
        raise BadValueError(f"{len(terms)} terms are too many", f"give at most {MAX_TERMS}")
    parsed = tuple(span(t).first if re.fullmatch(_NUMBER, t) else name(t) for t in terms)
    return Extent(parsed, match[1]) if match and len(terms) > 1 else Extent(parsed)
