"""The keys of a spec file, and the form of each value. docs/specs.md explains them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError, WithJsonSchema

from . import grammar
from .document import Document, Location
from .errors import BadValueError, closest, suggest
from .model import DTYPES, ArrayType, Extent, Limit, Span

FORMAT = 1
MAX_PARTS = 64
MAX_BUCKETS = 256
MAX_REGISTERS = 255


def _dtypes(value: object) -> tuple[str, ...]:
    names = [grammar.text(item) for item in (value if isinstance(value, list) else [value])]
    for name in names or [""]:
        if name not in DTYPES:
            raise BadValueError(f"{name!r} is not a dtype", suggest(name, DTYPES))
    return tuple(dtype for dtype in DTYPES if dtype in names)


def _matching(pattern: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "string", "pattern": f"^({pattern})$"})


_NAME, _RANGE = "[a-z][a-z0-9_]*", r"[0-9]+( *\.\. *[0-9]*)?"
_ARRAY = rf"({'|'.join(grammar.ELEMENTS)}) *(\[.*\])?"
_DTYPE = {"enum": list(DTYPES)}
SPAN_SCHEMA = {"type": ["integer", "string"], "pattern": f"^({_RANGE})$"}

Name = Annotated[str, PlainValidator(grammar.name), _matching(_NAME)]
Text = Annotated[str, PlainValidator(grammar.text), WithJsonSchema({"type": "string"})]
Number = Annotated[
    complex, PlainValidator(grammar.number), WithJsonSchema({"type": ["number", "string"]})
]
Dtypes = Annotated[
    tuple[str, ...],
    PlainValidator(_dtypes),
    WithJsonSchema({"anyOf": [_DTYPE, {"type": "array", "items": _DTYPE}]}),
]
Sizes = Annotated[Span, PlainValidator(grammar.span), WithJsonSchema(SPAN_SCHEMA)]
SizesOrDim = Annotated[
    Span | str,
    PlainValidator(grammar.span_or_dim),
    WithJsonSchema(SPAN_SCHEMA | {"pattern": f"^({_RANGE}|{_NAME})$"}),
]
OperandType = Annotated[
    ArrayType,
    PlainValidator(grammar.operand_type),
    _matching(f"({'|'.join(grammar.INTENTS)}) +{_ARRAY}"),
]
WorkspaceType = Annotated[ArrayType, PlainValidator(grammar.workspace_type), _matching(_ARRAY)]
Shape = Annotated[tuple[Extent, ...], PlainValidator(grammar.shape), _matching(r"\[.*\]")]
Count = Annotated[int, Field(ge=1, le=1024)]
Registers = Annotated[int, Field(ge=0, le=MAX_REGISTERS)]
Letter = Annotated[str, PlainValidator(grammar.letter), _matching(grammar.LETTER)]
Buckets = Annotated[list[Sizes], Field(max_length=MAX_BUCKETS)]
Limits = list[Annotated[Limit, PlainValidator(grammar.limit), _matching(".*<=.*")]]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class OperandEntry(Entry):
    type: OperandType
    doc: Text
    may_be: Name | None = None
    default: Number | None = None
    transposed_if: Annotated[dict[Name, list[Letter]], Field(max_length=1)] = {}
    shape_if: Annotated[dict[Name, dict[Letter, Shape]], Field(max_length=1)] = {}
    triangle: Annotated[list[Name], Field(max_length=2)] = []
    ignored_if_zero: Name | None = None


class OptionEntry(Entry):
    letters: Annotated[list[Letter], Field(min_length=1)]
    doc: Text


class KnobsEntry(Entry):
    lanes: Annotated[list[Count], Field(max_length=MAX_PARTS)] = []
    groups: Annotated[list[Count], Field(max_length=MAX_PARTS)] = []
    block: Annotated[list[Count], Field(max_length=MAX_PARTS)] = []
    registers: Annotated[list[Registers], Field(max_length=MAX_PARTS)] = []
    simd: Annotated[list[bool], Field(max_length=2)] = []


class KernelEntry(Entry):
    launch_bounds: Count
    knobs: KnobsEntry | None = None
    dim: dict[Name, SizesOrDim] = {}
    special: dict[Name, Count] = {}
    workspace: Annotated[dict[Name, WorkspaceType], Field(max_length=MAX_PARTS)] = {}
    workspace_of: Name | None = None
    crew: bool = False
    staged: bool = True
    thread_each: Name | None = None
    up_to: list[Name] = []
    calls: Name | None = None
    pad: Literal["identity", "bound"] | None = None


class RowEntry(Entry):
    """Any key that is not declared is a condition on the dim of that name."""

    model_config = ConfigDict(extra="allow")
    kernel: Name
    dtype: Dtypes | None = None


class GpuRowEntry(RowEntry):
    layout: Literal["rows", "columns", "batch_last"] | None = None
    lanes: Count = 1
    groups: Count = 1
    block: Count
    registers: Registers = 0


class CpuRowEntry(RowEntry):
    simd: bool = False


ROW_ENTRIES: dict[str, type[RowEntry]] = {"gpu": GpuRowEntry, "cpu": CpuRowEntry}


def _table(value: object) -> str | list[object]:
    if not value or isinstance(value, dict):
        fix = "list rows, each starting with '-', or name the routine whose rows to use"
        raise BadValueError("this is not a dispatch table", fix)
    return value if isinstance(value, list) else grammar.name(value)


class DispatchEntry(Entry):
    """Each table is a list of rows, or the name of the routine whose rows to use."""

    gpu: Annotated[str | list[object], PlainValidator(_table)]
    cpu: Annotated[str | list[object], PlainValidator(_table)]


class BucketsEntry(Entry):
    """By kernel: the sizes that the C library compiles."""

    gpu: dict[Name, Buckets] = {}
    cpu: dict[Name, Buckets] = {}


class CEntry(Entry):
    follows: Literal["rocsolver", "rocblas"]
    names: list[Annotated[str, Field(pattern=r"^[a-z0-9_]{0,24}\?[a-z0-9_]{1,47}$")]] = []
    sizes: list[Name] = []
    shape_of: Name | None = None
    without: list[Name] = []
    limits: Limits = []
    least_ld: Annotated[int, Field(ge=0, le=1)] = 0
    idle_if_zero: list[Name] = []
    empty_unless_positive: list[Name] = []
    adjoint_only: Name | None = None
    ptr_batched: bool = False
    strided: list[Name] = []
    unused: list[Literal["e", "fast_alg"]] = []


class SpecEntry(Entry):
    format: int
    name: Name
    complex_name: Name | None = None
    doc: Text
    public: bool = True
    dtypes: Dtypes
    header: Annotated[str, PlainValidator(grammar.header), _matching(grammar.HEADER)]
    options: Annotated[dict[Name, OptionEntry], Field(max_length=MAX_PARTS)] = {}
    refuses: Annotated[
        list[Annotated[dict[Name, Letter], Field(min_length=1)]], Field(max_length=MAX_PARTS)
    ] = []
    operands: Annotated[dict[Name, OperandEntry], Field(min_length=1, max_length=MAX_PARTS)]
    limits: Limits = []
    kernels: Annotated[dict[Name, KernelEntry], Field(min_length=1, max_length=MAX_PARTS)]
    dispatch: DispatchEntry
    buckets: Any = {}  # a BucketsEntry, or the name of the routine whose buckets to use
    c: CEntry | None = None


E = TypeVar("E", bound=Entry)
V = TypeVar("V")

_NESTED: dict[str | int, type[Entry]] = {
    "options": OptionEntry,
    "operands": OperandEntry,
    "kernels": KernelEntry,
    "dispatch": DispatchEntry,
    "c": CEntry,
}


def require_format(document: Document, known: int) -> None:
    """This comes first, because a later format may have any keys."""
    found = document.data.get("format", known) if isinstance(document.data, dict) else known
    if str(found) != str(known):
        fix = f"upgrade manymat, or write 'format: {known}'"
        document.fail(("format",), f"this manymat does not read format {found!r}", fix)


def parse_spec(document: Document) -> SpecEntry:
    require_format(document, FORMAT)
    return parse(SpecEntry, document, document.data, ())


def parse(entry: type[E], document: Document, data: object, location: Location) -> E:
    try:
        return entry.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the better report.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        document.fail((*location, *fault["loc"]), *_explain(entry, dict(fault)))


def parse_value(
    parser: Callable[[object], V], document: Document, value: object, location: Location
) -> V:
    try:
        return parser(value)
    except BadValueError as error:
        document.fail(location, error.cause, error.fix)


def _explain(entry: type[Entry], fault: dict[str, Any]) -> tuple[str, str]:
    location = fault["loc"]
    key = next((part for part in reversed(location) if isinstance(part, str)), "this")
    if isinstance(error := fault.get("ctx", {}).get("error"), BadValueError):
        return error.cause, error.fix
    if fault["type"] == "extra_forbidden":
        owner = _NESTED[location[0]] if len(location) > 1 else entry
        owner = KnobsEntry if location[0] == "kernels" and len(location) > 3 else owner
        if fault["input"] == "":
            return f"unknown key {key!r}", "if it is part of a text with a comma, quote that text"
        return f"unknown key {key!r}", suggest(key, owner.model_fields)
    if fault["type"] == "missing":
        if misspelt := closest(key, fault["input"]):
            return f"'{key}' is missing", f"is '{misspelt}' meant to be it?"
        return f"'{key}' is missing", f"add '{key}: {FORMAT if key == 'format' else '...'}'"
    if fault["type"] in ("model_type", "dict_type"):
        return f"{key} must be a mapping", "write it as 'key: value' entries"
    if fault["type"] == "too_long":
        return f"{key} has too many entries", f"give at most {fault['ctx']['max_length']}"
    return f"{key} cannot be {fault['input']!r}", fault["msg"].replace("Input", "it", 1)
