"""The two ways to find a case's best variant: by timing, and from the compiler's figures alone.

A search is a generator. It yields the instances that it wants compiled, so that those of many
searches can be compiled side by side, and is sent their resources, with None for a failure.
"""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from manymat._backends import Instance
from manymat._backends.rtc import Resources
from manymat._generator.model import Row
from manymat._generator.schema import MAX_REGISTERS
from manymat._tune.case import Case, Variant
from manymat._tune.trial import NoValidInputError, Trial

R = TypeVar("R")
Compiling = Generator[list[Instance], Sequence[Resources | None], R]

LEAST_GAIN = 1.03
MOST_ROUNDS = 6
_WORTH_A_CAP = 1.35  # times the best time; fitting more blocks seldom gains more
_SCREENINGS, _DUELS = 3, 9


class Outcome(NamedTuple):
    rows: list[Row]
    summary: str


def by_timing(case: Case, trial_of: Callable[[Case], Trial]) -> Compiling[Outcome]:
    """Climbs from the incumbent to ever faster neighbours."""
    incumbent, wrong = case.incumbent, []
    seconds: dict[Variant, float] = {}
    tried: dict[Variant, Resources | None] = {}
    own = (yield from _compiled(case, [case.reference, incumbent]))[incumbent]
    # Small kernels must not spill. Others may be far faster for a cap that costs a few bytes.
    excused = [incumbent] if own and not case.routine.kernels[incumbent.kernel].dims else []
    waiting = [incumbent, *case.rivals(), *_promising(case, incumbent, own)]
    for _ in range(MOST_ROUNDS):
        fresh = yield from _compiled(case, [each for each in waiting if each not in tried])
        if not fresh:
            break
        tried |= fresh
        try:
            trial = trial_of(case)
        except NoValidInputError as error:
            return Outcome([], f"skipped: {error}")
        for variant in filter(lambda each: each in excused or _fits(fresh[each]), fresh):
            if trial.is_right(variant):
                timer = trial.timer(variant)
                seconds[variant] = min(timer() for _ in range(_SCREENINGS))
            else:
                wrong.append(variant)
        del trial  # other searches need the memory
        waiting = list(_next_round(case, seconds, tried))

    notes = "".join(f"; {variant} gave WRONG results" for variant in wrong)
    best = min(seconds, key=seconds.__getitem__, default=incumbent)
    if best != incumbent and incumbent not in seconds:
        reason = "which spills or is wrong"
    elif best != incumbent and (gain := _sure_gain(trial_of(case), incumbent, best)):
        reason = f"and is {gain:.2f} times as fast"
    else:
        return Outcome([], f"{incumbent} stays{notes}")
    rows = yield from _spread(case, best, lambda at, each: trial_of(at).is_right(each))
    return Outcome(rows, f"{best} replaces {incumbent}, {reason}{notes}")


def by_figures(case: Case) -> Compiling[Outcome]:
    """Takes the nearest variant that fills its waves and does not spill."""
    incumbent, wave = case.incumbent, case.target.wave_size
    seen: set[Variant] = set()
    waiting = [incumbent]
    for _ in range(MOST_ROUNDS):
        whole = [each for each in waiting if each.block % wave == 0 and each.team >= incumbent.team]
        # Of those as near, the one with the smallest team has the least to pass between threads.
        for variant in sorted(whole, key=lambda each: (each.team, each.block)):
            (resources,) = yield [case.instance(variant)]
            if not _fits(resources):
                continue
            if variant == incumbent:
                return Outcome([], f"{incumbent} stays")
            rows = yield from _spread(case, variant, lambda *_: True)
            return Outcome(rows, f"{variant} replaces {incumbent}")
        seen.update(waiting)
        near = (new for each in waiting for new in case.neighbours(each) if new not in seen)
        waiting = list(dict.fromkeys(near))
    case.target.build(case.instance(incumbent))  # if that fails, its error must be seen
    return Outcome([], f"{incumbent} stays, for nothing near it fits better")


def _promising(case: Case, variant: Variant, resources: Resources | None) -> list[Variant]:
    """Its neighbours, but for teams so much smaller that they must spill, which compile slowly."""
    held = 2 * resources.registers * variant.team // 3 if resources else 0  # the matrix's share
    return [new for new in case.neighbours(variant) if held <= MAX_REGISTERS * new.team * 3 // 4]


def _fits(resources: Resources | None) -> bool:
    return resources is not None and not resources.spills


def _compiled(
    case: Case, variants: Iterable[Variant]
) -> Compiling[dict[Variant, Resources | None]]:
    variants = list(dict.fromkeys(variants))
    found = (yield [case.instance(variant) for variant in variants]) if variants else ()
    return dict(zip(variants, found, strict=True))


def _next_round(
    case: Case, seconds: dict[Variant, float], tried: dict[Variant, Resources | None]
) -> Iterator[Variant]:
    best = min(seconds, key=seconds.__getitem__, default=case.incumbent)
    if best not in seconds or seconds[best] * LEAST_GAIN < seconds.get(
        case.incumbent, float("inf")
    ):
        yield from _promising(case, best, tried[best])
    for variant, time in seconds.items():
        if (resources := tried[variant]) and time < _WORTH_A_CAP * seconds[best]:
            yield from case.capped(variant, resources.registers)


def _sure_gain(trial: Trial, incumbent: Variant, challenger: Variant) -> float | None:
    """They take turns. A gain counts if it is worth having and the middle halves do not overlap."""
    timers = trial.timer(incumbent), trial.timer(challenger)
    times = zip(*([timer() for timer in timers] for _ in range(_DUELS)), strict=True)
    (fast_old, old, _), (_, new, slow_new) = map(statistics.quantiles, times)
    return old / new if old >= LEAST_GAIN * new and slow_new < fast_old else None


def _spread(
    case: Case, winner: Variant, is_right: Callable[[Case, Variant], bool]
) -> Compiling[list[Row]]:
    """The winner's rows: for its own order, and for each smaller one at which it holds up."""
    orders = case.smaller_orders()
    if not case.routine.kernels[winner.kernel].dims:  # they all have the same instance
        right = itertools.takewhile(lambda n: is_right(case.at(n), winner), orders)
        return [case.row(winner, min(right, default=case.n))]
    rows = [case.row(winner)]
    for variant in dict.fromkeys([winner, replace(winner, registers=0)]):
        cases = [case.at(n) for n in orders]
        found = (yield [at.instance(variant) for at in cases]) if cases else ()
        for at, resources in zip(cases, found, strict=True):
            if _fits(resources) and is_right(at, variant):
                rows.append(at.row(variant))
                orders.remove(at.n)
    return rows
