"""Derives from the dispatch rows the instances that an ahead-of-time build compiles."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from .model import C_LAYOUT, Routine, Row, Span

# About half a minute of compiling: enough to be worth a compiler's start, and little enough to
# keep many cores busy to the end.
INSTANCES_PER_UNIT = 20


@dataclass(frozen=True)
class Series:
    """Instances that differ only in their kernel's first DIM."""

    row: Row
    span: Span | None  # None for a kernel without DIMs, which has one instance
    others: tuple[int | None, ...]  # further DIMs, special sizes, bounds; None is a run-time size
    is_padded: bool = False  # whether it also takes sizes below its DIMs

    def __len__(self) -> int:
        return len(self.span.values) if self.span else 1

    def each(self) -> Iterator[Series]:
        if self.span is None:
            return iter([self])
        return (replace(self, span=Span(dim, dim)) for dim in self.span.values)


def dispatched(routine: Routine, target: str, dtype: str) -> Iterator[tuple[Row, list[Series]]]:
    """Each row with its instances, in the order in which a launcher tries them."""
    rows = [row for row in routine.dispatch[target] if dtype in row.dtypes]
    rows = [row for row in rows if row.layout in (None, C_LAYOUT)]
    for number, row in enumerate(rows):
        buckets = routine.buckets[target].get(row.kernel.name)
        chosen = [
            (dims, is_padded)
            for dims, is_padded, served in _dims_of(row, buckets)
            if not any(_takes_all(earlier, row, served) for earlier in rows[:number])
        ]
        specials = [
            _special(value, row.sizes.get(dim)) for dim, value in row.kernel.special.items()
        ]
        bounds = tuple(row.sizes[dim].last for dim in row.kernel.up_to)
        single = (
            Series(row, Span(dims[0], dims[0]) if dims else None, dims[1:] + fixed + bounds, padded)
            for fixed in itertools.product(*specials)
            for dims, padded in chosen
        )
        yield row, _joined(single)


def _special(value: int, span: Span | None) -> list[int | None]:
    """The instances that a row needs for a special dim: with it compiled in, and without."""
    fixed: list[int | None] = [value] if span is None or value in span else []
    return fixed if span == Span(value, value) else [*fixed, None]


def units(routine: Routine, target: str, dtype: str) -> list[list[Series]]:
    """The same instances, each once, split among translation units."""
    unique = {
        (row.kernel.name, *row.knobs.values(), one.span, one.others, one.is_padded): one
        for row, listed in dispatched(routine, target, dtype)
        for series in listed
        for one in series.each()
    }
    every, count = list(unique.values()), -(-len(unique) // INSTANCES_PER_UNIT)
    edges = [len(every) * nth // count for nth in range(count + 1)]
    return [_joined(every[first:end]) for first, end in itertools.pairwise(edges)]


def spans_in_use(routines: Iterable[Routine]) -> list[Span]:
    spans = {
        series.span
        for routine in routines
        for target, dtype in itertools.product(routine.dispatch, routine.dtypes)
        for listed in (
            *(listed for _, listed in dispatched(routine, target, dtype)),
            *units(routine, target, dtype),
        )
        for series in listed
        if series.span and len(series) > 1
    }
    return sorted(spans, key=lambda span: (span.first, span.last))


def _dims_of(
    row: Row, buckets: Sequence[int] | None
) -> Iterator[tuple[tuple[int, ...], bool, dict[str, Span]]]:
    """For each instance: its DIMs, whether it is padded, and the sizes that it serves."""
    spans = {dim: row.sizes[dim] for dim in row.kernel.dims}

    def exact(dims: Sequence[int]) -> tuple[tuple[int, ...], bool, dict[str, Span]]:
        return tuple(dims), False, {d: Span(n, n) for d, n in zip(spans, dims, strict=True)}

    if buckets is None:
        for backwards in itertools.product(*(span.values for span in reversed(spans.values()))):
            yield exact(backwards[::-1])
    elif len(spans) == 1:
        ((dim, span),) = spans.items()
        edges = [span.first - 1, *(n for n in buckets if span.first <= n < span.last), span.last]
        for below, size in itertools.pairwise(edges):
            yield (size,), size - below > 1, {dim: Span(below + 1, size)}
    else:
        squares = [n for n in buckets if all(n in span for span in spans.values())]
        yield from (exact([n] * len(spans)) for n in squares)
        yield tuple(span.last for span in spans.values()), True, spans


def _takes_all(earlier: Row, row: Row, served: Mapping[str, Span]) -> bool:
    """Whether `earlier` matches every problem of `row` whose DIMs lie in `served`."""
    sizes = {**row.sizes, **served}
    sizes |= {dim: sizes[other] for dim, other in row.kernel.ties.items()}
    return earlier.takes_all(row.kernel.ties, sizes)


def _joined(singles: Iterable[Series]) -> list[Series]:
    """Joins the neighbours that one macro can stand for."""
    joined: list[Series] = []
    for one in singles:
        last = joined[-1] if joined else None
        if (
            last
            and last.span
            and one.span
            and not one.is_padded
            and last.span.last + 1 == one.span.first
            and replace(last, span=one.span) == one
        ):
            joined[-1] = replace(last, span=Span(last.span.first, one.span.last))
        else:
            joined.append(one)
    return joined
