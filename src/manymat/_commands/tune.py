"""Search the kernels' knobs on this device, and write a tuning table of what wins."""

from __future__ import annotations

import argparse
import functools
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from manymat._backends import cpu
from manymat._bench.targets import GRID
from manymat._commands import choices
from manymat._commands.choices import Target, UsageError
from manymat._runtime import Routine, tuning

if TYPE_CHECKING:
    from manymat._tune.case import Case
    from manymat._tune.run import Search
    from manymat._tune.table import Draft

ROUTINES = ("solve", "inv", "lu_factor", "qr_raw", "cholesky", "solve_triangular")
# The benchmark's, and those just past an edge.
ORDERS = sorted({*GRID, 9, 17, 33, 36, 65})
_MEBIBYTES = {"gpu": 256, "cpu": 8}


def describe(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Run the same command again to resume one that ran out of time or was stopped."
    routines_help = f"{choices.ROUTINE_HELP}; default: {' '.join(ROUTINES)}"
    parser.add_argument("routines", nargs="*", metavar="ROUTINE", help=routines_help)
    parser.add_argument("--dtypes", nargs="+", choices=choices.DTYPES, help="default: all")
    parser.add_argument("-n", nargs="+", type=choices.positive, default=ORDERS, help="the orders")
    choices.add_size_option(parser)
    parser.add_argument("--target", help=choices.TARGET_HELP)
    parser.add_argument(
        "--untimed", action="store_true", help="go by the compiler's figures; needs no GPU"
    )
    parser.add_argument("--minutes", type=_minutes, default=math.inf, help="stop after so long")
    parser.add_argument(
        "--mib", type=choices.positive, help="size of the input; default: 256, or 8 on a CPU"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="TABLE", help="default: where manymat looks for it"
    )


def _minutes(text: str) -> float:
    if not (minutes := float(text)) > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return minutes


def run(options: argparse.Namespace) -> int:
    from manymat._generator.errors import GeneratorError
    from manymat._tune.table import Draft

    deadline = time.monotonic() + 60 * options.minutes
    routines = list(map(choices.routine_named, dict.fromkeys(options.routines or ROUTINES)))
    choices.require_dims(routines, dict(options.size))
    target = Target(options.target)
    plain = tuning.plain_target(target.name)
    doc, search = _method(target, options)
    try:
        draft = Draft(options.output or _usual_place(plain), plain, doc, routines)
    except GeneratorError as error:
        raise UsageError(str(error)) from None
    cases = [case for routine in routines for case in _cases(routine, target, draft, options)]
    if not cases:
        raise UsageError(f"no kernel for these sizes declares `knobs` for {target.name}")
    draft.save()  # a place that cannot be written should fail now
    if draft.backup:
        print(f"The table as it was is in {draft.backup}.")

    finished = draft.finished()
    left = _tune([c for c in cases if str(c) not in finished], len(cases), search, draft, deadline)
    if left:
        print(
            f"Wrote {draft.path}. {left} of {len(cases)} cases are left; run this again for them."
        )
    else:
        draft.close()
        print(f"Wrote {draft.path}.")
    return 0


def _tune(
    cases: list[Case], total: int, search: Callable[[Case], Search], draft: Draft, deadline: float
) -> int:
    """Returns how many cases are left."""
    from manymat._tune.run import outcomes

    left = len(cases)
    try:
        for case, outcome in outcomes(cases, search, cpu.thread_count(), deadline):
            draft.add(str(case), case.routine, outcome.rows)
            left -= 1
            print(f"{total - left}/{total} {case}: {outcome.summary}", flush=True)
    except KeyboardInterrupt:
        pass
    return left


def _method(target: Target, options: argparse.Namespace) -> tuple[str, Callable[[Case], Search]]:
    """A line for the table that says how it was made, and the search."""
    from manymat._bench.devices import open_device
    from manymat._tune import search
    from manymat._tune.trial import Trial

    if options.untimed:
        if not target.compiler:
            raise UsageError("--untimed needs a GPU as its --target")
        return "Chosen from the compiler's figures, and not timed.", search.by_figures
    if target.kind == "gpu" and target.name != (here := Target(None).name):
        if tuning.plain_target(here) != target.name:
            raise UsageError(f"this machine has no {target.name} to time; add --untimed")
        target.name = here
    device = open_device(target.kind)
    trial_of = functools.partial(Trial, device, size=(options.mib or _MEBIBYTES[target.kind]) << 20)
    return f"Timed on: {device.model}.", functools.partial(search.by_timing, trial_of=trial_of)


def _usual_place(target: str) -> Path:
    place = tuning.location()
    return place if place.suffix.lower() in (".yaml", ".yml") else place / f"{target}.yaml"


def _cases(
    routine: Routine, target: Target, draft: Draft, options: argparse.Namespace
) -> Iterator[Case]:
    from manymat._tune.case import Case

    tuned = draft.rows(routine) + routine.tuned_rows(tuning.plain_target(target.name))
    given, orders = dict(options.size), sorted({*options.n})
    sizes = {n: choices.sizes_for(routine, n, given) for n in orders}
    # If no dim follows n, one order stands for all.
    orders = list({str(sizes[n]): n for n in orders if not routine.broken_limit(sizes[n])}.values())
    for dtype in routine.dtypes:
        for below, n in zip([None, *orders], orders, strict=False):
            case = Case(target, routine, dtype, n, given, below + 1 if below else n, tuned)
            if dtype in (options.dtypes or routine.dtypes) and case.has_knobs(case.incumbent):
                yield case
