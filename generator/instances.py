"""Derives from the dispatch rows the instances that an ahead-of-time build compiles."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .model import Routine, Row, Span


@dataclass(frozen=True)
class Series:
    """Instances that differ only in their kernel's first DIM."""

    row: Row
    span: Span | None  # None for a kernel without DIMs, which has one instance
    others: tuple[int | None, ...]  # further DIMs, special sizes, bounds; None is a run-time size


def dispatched(routine: Routine, target: str, dtype: str) -> Iterator[Series]:
    """In the order in which a launcher tries them."""
    for row in routine.dispatch[target]:
        if dtype in row.dtypes:
            spans = [row.sizes[dim] for dim in row.kernel.dims]
            specials = [(value, None) for value in row.kernel.special.values()]
            bounds = tuple(row.sizes[dim].last for dim in row.kernel.up_to)
            for others in itertools.product(*(span.values for span in spans[1:]), *specials):
                yield Series(row, spans[0] if spans else None, others + bounds)


def compiled(routine: Routine, target: str, dtype: str) -> Iterator[Series]:
    """The same instances, each once, although several rows may choose it."""
    seen: dict[object, set[int]] = {}
    for series in dispatched(routine, target, dtype):
        row = series.row
        done = seen.setdefault((row.kernel.name, *row.knobs.values(), series.others), set())
        values = [v for v in (series.span.values if series.span else [0]) if v not in done]
        done.update(values)
        for _, pairs in itertools.groupby(enumerate(values), lambda pair: pair[1] - pair[0]):
            run = [value for _, value in pairs]
            yield replace(series, span=series.span and Span(run[0], run[-1]))


def spans_in_use(routines: list[Routine]) -> list[Span]:
    spans = {
        series.span
        for routine in routines
        for target, dtype in itertools.product(routine.dispatch, routine.dtypes)
        for listing in (dispatched, compiled)
        for series in listing(routine, target, dtype)
        if series.span
    }
    return sorted(spans, key=lambda span: (span.first, span.last))
