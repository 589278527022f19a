"""Checks a dispatch table: every size is served, and every row is reachable and can be launched."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from . import grammar
from .document import Document, Location
from .errors import suggest
from .model import KNOBS, Choices, Limit, Row, Span
from .schema import ROW_ENTRIES, parse, parse_value

NARROWEST_WAVE = 32
MAX_ROWS = 256
MAX_INSTANCES_PER_ROW = 1024
MAX_INSTANCES_PER_TABLE = 32_768
MAX_SIZES_TRIED = 100_000
MAX_BOUND = 4096

Fault = tuple[str, str]  # its cause, and the likely fix


class WrittenRow(NamedTuple):
    document: Document
    location: Location
    data: object


def load_table(
    table: Iterable[WrittenRow],
    own: Document,
    target: str,
    choices: Choices,
    limits: Sequence[Limit],
) -> tuple[Row, ...]:
    """The rows as they apply to the spec in `own`, which may only have borrowed them."""
    rows: list[tuple[WrittenRow, Row]] = []
    for count, written in enumerate(table, start=1):
        if count > MAX_ROWS:
            own.fail(("dispatch", target), f"the table has over {MAX_ROWS} rows", "merge some rows")
        is_borrowed = written.document is not own
        if not (is_borrowed and _is_for_other_dtypes(written, target, choices)):
            rows.append((written, load_row(written, target, choices, is_borrowed)))
    if not rows:
        own.fail(("dispatch", target), "no row is for its dtypes", "add one without a condition")
    check_instances(own, ("dispatch", target), [row for _, row in rows])
    bounds = _bounds(limits)
    for dim in (dim for dim, span in bounds.items() if not span.values):
        own.fail(("limits",), f"no {dim} keeps to all the limits", "correct one of them")
    _check_coverage(rows, choices.dtypes, bounds)
    return tuple(row for _, row in rows)


def _is_for_other_dtypes(written: WrittenRow, target: str, choices: Choices) -> bool:
    dtypes = parse(ROW_ENTRIES[target], written.document, written.data, written.location).dtype
    return dtypes is not None and not {*dtypes} & {*choices.dtypes}


def load_row(written: WrittenRow, target: str, choices: Choices, is_borrowed: bool = False) -> Row:
    """A borrowed row loses the dtypes that only its owner has."""
    document, location, data = written
    entry = parse(ROW_ENTRIES[target], document, data, location)
    for dtype in () if is_borrowed else entry.dtype or ():
        if dtype not in choices.dtypes:
            cause = f"{choices.name} is not built for {dtype}"
            document.fail((*location, "dtype"), cause, "add it to dtypes, or remove it here")
    dtypes = tuple(dtype for dtype in entry.dtype or choices.dtypes if dtype in choices.dtypes)
    if entry.kernel not in choices.kernels:
        cause = f"{choices.name} has no kernel '{entry.kernel}'"
        document.fail((*location, "kernel"), cause, suggest(entry.kernel, choices.kernels))
    sizes = {}
    for key, value in (entry.model_extra or {}).items():
        if key not in choices.dims:
            cause = f"{key!r} is neither a dim of {choices.name} nor a knob of this target"
            keys = [*choices.dims, *type(entry).model_fields]
            document.fail((*location, key), cause, suggest(key, keys))
        sizes[key] = parse_value(grammar.span, document, value, (*location, key))
    knobs = {knob: int(getattr(entry, knob)) for knob in KNOBS[target]}
    row = Row(choices.kernels[entry.kernel], dtypes, sizes, knobs, getattr(entry, "layout", None))
    for cause, fix in faults(row, choices.name):
        document.fail(location, cause, fix)
    return row


def check_instances(document: Document, location: Location, rows: Iterable[Row]) -> None:
    instances = sum(_dim_count(r) * 2 ** len(r.kernel.special) * len(r.dtypes) for r in rows)
    if instances > MAX_INSTANCES_PER_TABLE:
        cause = f"the table makes over {MAX_INSTANCES_PER_TABLE} instances"
        document.fail(location, cause, "narrow its ranges, or use fewer special sizes")


def faults(row: Row, routine: str) -> Iterator[Fault]:
    """Why the row's kernel could not serve it. Only the first fault is sure to make sense."""
    yield from _dim_faults(row, routine)
    yield from _team_faults(row)
    if "block" in row.knobs:
        yield from _launch_faults(row, routine)


def _dim_faults(row: Row, routine: str) -> Iterator[Fault]:
    kernel = row.kernel
    for dim, compiled in kernel.dims.items():
        chosen = row.sizes.get(dim)
        if not chosen or chosen.first not in compiled or chosen.last not in compiled:
            cause = f"{routine}'s kernel '{kernel.name}' exists only for {dim} in {compiled}"
            yield cause, f"give this row a range of {dim} within {compiled}"
    for dim in kernel.up_to:
        if dim not in row.sizes or not 1 <= row.sizes[dim].last <= MAX_BOUND:
            cause = f"{routine}'s kernel '{kernel.name}' compiles the largest {dim} in"
            yield cause, f"give this row a range of {dim} that ends by {MAX_BOUND}"
    for dim in sorted(kernel.ties.keys() & row.sizes.keys()):
        cause = f"kernel '{kernel.name}' already ties {dim} to {kernel.ties[dim]}"
        yield cause, f"remove the condition on {dim}"
    if _dim_count(row) > MAX_INSTANCES_PER_ROW:
        yield f"this row makes over {MAX_INSTANCES_PER_ROW} instances", "narrow its ranges"


def _dim_count(row: Row) -> int:
    """How many choices of its kernel's DIMs a row has."""
    return math.prod(len(row.sizes[dim].values) for dim in row.kernel.dims)


def _team_faults(row: Row) -> Iterator[Fault]:
    kernel, knobs = row.kernel, row.knobs
    team = knobs.get("lanes", 1) * knobs.get("groups", 1)
    if kernel.crew and (team != knobs.get("block", 1) or knobs.get("simd")):
        cause = f"kernel '{kernel.name}' has a crew, so its team must be a whole block or thread"
        yield cause, "make lanes x groups equal the block, and leave simd out"
    if (dim := kernel.thread_each) and (dim not in row.sizes or row.sizes[dim].last > team):
        cause = f"kernel '{kernel.name}' needs a thread for each of {dim}, but has {team}"
        yield cause, f"give this row a range of {dim} that ends by {team}"


def _launch_faults(row: Row, routine: str) -> Iterator[Fault]:
    lanes, block = row.knobs["lanes"], row.knobs["block"]
    team, bounds = lanes * row.knobs["groups"], row.kernel.launch_bounds
    if block > bounds:
        cause = f"block {block} exceeds the launch_bounds of {routine}'s '{row.kernel.name}'"
        yield cause, f"use a block of at most {bounds}, or raise the bounds"
    if block % NARROWEST_WAVE:
        yield f"block {block} is not a whole number of waves", f"use a multiple of {NARROWEST_WAVE}"
    if NARROWEST_WAVE % lanes:
        yield f"{lanes} lanes do not divide a wave", "use 1, 2, 4, 8, 16 or 32"
    if NARROWEST_WAVE % team and team != block:
        cause = f"a team of {team} threads is neither a part of a wave nor the whole block"
        yield cause, "make lanes x groups divide 32, or equal the block"


def _check_coverage(
    rows: Sequence[tuple[WrittenRow, Row]], dtypes: Sequence[str], bounds: Mapping[str, Span]
) -> None:
    (last_document, last_location, _), last = rows[-1]
    telling = _telling_sizes([row for _, row in rows], bounds)
    if math.prod(map(len, telling.values())) > MAX_SIZES_TRIED:
        cause = f"the table's ranges cut the sizes into over {MAX_SIZES_TRIED} regions"
        last_document.fail(last_location[:-1], cause, "merge some rows")
    points = [dict(zip(telling, at, strict=True)) for at in itertools.product(*telling.values())]
    unserved = dict.fromkeys(dtypes, frozenset(range(len(points))))
    for (document, location, _), row in rows:
        matched = {number for number, sizes in enumerate(points) if _matches(row, sizes)}
        for dtype in row.dtypes:
            if not unserved[dtype] & matched:
                cause = f"this row is never chosen for {dtype}: earlier rows take all it matches"
                document.fail(location, cause, "move it up, narrow it or remove it")
            if not row.layout:
                unserved[dtype] -= matched
    is_allowed = [all(sizes[dim] in span for dim, span in bounds.items()) for sizes in points]
    if last.kernel.ties or any(is_allowed[n] for left in unserved.values() for n in left):
        cause = "the last row has a condition, so some sizes or dtypes have no kernel"
        fix = 'end with a row that has none, or refuse the rest with limits: ["1 <= n", "n <= 8"]'
        last_document.fail(last_location, cause, fix)


def _bounds(limits: Sequence[Limit]) -> dict[str, Span]:
    """What the limits between one dim and a number leave of each dim."""
    found: dict[str, Span] = {}
    for limit in limits:
        match limit.lesser.terms, limit.greater.terms:
            case (int(first),), (str(dim),):
                span = Span(first, grammar.MAX_SIZE)
            case (str(dim),), (int(last),):
                span = Span(0, last)
            case _:
                continue
        before = found.get(dim, span)
        found[dim] = Span(max(before.first, span.first), min(before.last, span.last))
    return found


def _telling_sizes(rows: Sequence[Row], bounds: Mapping[str, Span]) -> dict[str, set[int]]:
    """Values of each dim, whose combinations reach every region in which the same rows match."""
    edges: dict[str, set[int]] = {}
    for spans in (bounds, *(row.sizes for row in rows)):
        for dim, span in spans.items():
            edges.setdefault(dim, {0}).update((span.first, span.last + 1))
    ties = sorted({tie for row in rows for tie in row.kernel.ties.items()})
    shared = {edge for tie in ties for dim in tie for edge in edges.get(dim, ())}
    edges |= {other: shared for _, other in ties}
    # Within one region, a tie can both hold and fail.
    edges |= {dim: shared | {edge + 1 for edge in shared} for dim, _ in ties}
    return {dim: {n for n in values if n <= grammar.MAX_SIZE} for dim, values in edges.items()}


def _matches(row: Row, sizes: Mapping[str, int]) -> bool:
    return all(sizes[dim] in span for dim, span in row.sizes.items()) and all(
        sizes[dim] == sizes[other] for dim, other in row.kernel.ties.items()
    )
