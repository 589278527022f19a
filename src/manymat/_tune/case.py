"""One routine at one dtype and size, and the rows that could serve it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from manymat._backends import Instance
from manymat._commands.choices import Target, sizes_for
from manymat._generator.dispatch import NARROWEST_WAVE, faults
from manymat._generator.model import KNOBS, Row, Span
from manymat._runtime import Routine, tuning
from manymat._runtime import Row as RuntimeRow


@dataclass(frozen=True)
class Variant:
    """A kernel and its knobs. A GPU has no use for `simd`, nor a CPU for the others."""

    kernel: str
    bounds: tuple[tuple[str, int], ...]  # the largest sizes, if the kernel compiles them in
    lanes: int = 1
    groups: int = 1
    block: int = 0
    registers: int = 0
    simd: int = 0

    def __str__(self) -> str:
        gpu = f"{self.lanes}x{self.groups}x{self.block}x{self.registers}"
        return f"{self.kernel} {gpu if self.block else 'simd' if self.simd else 'plain'}"

    @property
    def team(self) -> int:
        return self.lanes * self.groups


@dataclass(frozen=True, eq=False)
class Case:
    target: Target
    routine: Routine
    dtype: str
    n: int
    given: Mapping[str, int]  # the dims that do not follow n
    least: int  # what is found for n may serve the orders from this one on
    tuned: Sequence[RuntimeRow]  # the rows that are tried before the spec's
    layout: str | None = None  # if there is none, row-major input stands for all

    def __str__(self) -> str:
        listed = " ".join(f"{dim}={size}" for dim, size in self.sizes.items())
        return (
            f"{tuning.table_name(self.routine)} {self.dtype} {listed} {self.layout or ''}".strip()
        )

    @property
    def sizes(self) -> dict[str, int]:
        return sizes_for(self.routine, self.n, self.given)

    def at(self, n: int) -> Case:
        return replace(self, n=n)

    def _matches(self, tuned: Sequence[RuntimeRow]) -> list[Variant]:
        routine, kind = self.routine, self.target.kind
        return [
            Variant(
                row.kernel,
                tuple((dim, row.sizes[dim][1]) for dim in routine.kernels[row.kernel].up_to),
                **dict(zip(KNOBS[kind], row.knobs, strict=True)),
            )
            for row in routine.matching(kind, self.dtype, self.sizes, tuned, self.layout or "rows")
        ]

    @property
    def incumbent(self) -> Variant:
        """What a call gets now."""
        return self._matches(self.tuned)[0]

    @property
    def reference(self) -> Variant:
        """The spec's last resort, which most often is another algorithm."""
        return self._matches(())[-1]

    def smaller_orders(self) -> list[int]:
        """Those that now get the same variant, and so are likely to want the same winner."""
        below = range(self.n - 1, self.least - 1, -1)
        return list(itertools.takewhile(lambda n: self.at(n).incumbent == self.incumbent, below))

    def row(self, variant: Variant, first: int | None = None) -> Row:
        """For the orders from `first` to n."""
        kernel = tuning.choices_of(self.routine).kernels[variant.kernel]
        lows, highs = self.at(first or self.n).sizes, self.sizes | dict(variant.bounds)
        sizes = {dim: Span(lows[dim], highs[dim]) for dim in lows if dim not in kernel.ties}
        knobs = {knob: getattr(variant, knob) for knob in KNOBS[self.target.kind]}
        return Row(kernel, (self.dtype,), sizes, knobs, self.layout)

    def instance(self, variant: Variant) -> Instance:
        row = tuning.runtime_row(self.row(variant))
        order = self.routine.order_with_new_outputs(self.layout or "rows", self.sizes)
        return self.routine.instance(self.target.kind, row, self.dtype, self.sizes, order)

    def values(self, variant: Variant, knob: str) -> Sequence[int]:
        """Those that the spec declares, if this target has the knob."""
        is_ignored = knob == "registers" and not self.target.name.startswith("sm_")
        has_it = knob in KNOBS[self.target.kind] and not is_ignored
        return self.routine.kernels[variant.kernel].knobs.get(knob, ()) if has_it else ()

    def has_knobs(self, variant: Variant) -> bool:
        return any(self.values(variant, knob) for knob in KNOBS[self.target.kind])

    def rivals(self) -> list[Variant]:
        """The spec's first row for each kernel with knobs, though an earlier row may hide it."""
        firsts = {each.kernel: each for each in reversed(self._matches(()))}
        return [self._tight(each) for each in firsts.values() if self.has_knobs(each)]

    def neighbours(self, variant: Variant) -> list[Variant]:
        """The variants a step away that the kernel's spec allows."""
        found = dict.fromkeys(map(self._tight, self._steps_from(variant)))
        name = self.routine.name
        return [new for new in found if new != variant and not any(faults(self.row(new), name))]

    def capped(self, variant: Variant, registers: int) -> list[Variant]:
        """With the next cap under the registers that it took, so that more of its blocks fit."""
        caps = [cap for cap in self.values(variant, "registers") if 0 < cap < registers]
        chosen = () if variant.registers else caps[-1:]
        return [self._tight(replace(variant, registers=cap)) for cap in chosen]

    def _tight(self, variant: Variant) -> Variant:
        """A new row must not reach past the order that was tried."""
        return replace(variant, bounds=tuple((dim, self.sizes[dim]) for dim, _ in variant.bounds))

    def _steps_from(self, variant: Variant) -> Iterator[Variant]:
        def step(knob: str, direction: int) -> int:
            now: int = getattr(variant, knob)
            values = self.values(variant, knob)[:: direction or 1]
            return next((value for value in values if (value - now) * direction > 0), now)

        for up, across in ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, 1), (1, -1)):
            new = replace(variant, lanes=step("lanes", up), groups=step("groups", across))
            if new != variant:
                yield replace(new, block=self._block_for(variant, new.team), registers=0)
        for direction in (-1, 1):
            yield replace(variant, block=step("block", direction), simd=step("simd", direction))
        if 0 in self.values(variant, "registers"):
            yield replace(variant, registers=0)

    def _block_for(self, old: Variant, team: int) -> int:
        if team > NARROWEST_WAVE:
            return team
        blocks = self.values(old, "block") if old.team > NARROWEST_WAVE else ()
        return min(blocks, default=old.block)
