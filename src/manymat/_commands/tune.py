"""Search the kernels' knobs on this device, and write a tuning table of what wins."""

from __future__ import annotations

import argparse
import contextlib
import functools
import math
import signal
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from manymat._backends.threads import thread_count
from manymat._bench.shapes import GRID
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
    choices.add_layout_option(parser, "time such input, and write rows only for it; C has columns")
    parser.add_argument("--target", help=choices.TARGET_HELP)
    parser.add_argument(
        "--untimed", action="store_true", help="go by the compiler's figures; needs no GPU"
    )
    parser.add_argument("--minutes", type=minutes, default=math.inf, help="stop after so long")
    parser.add_argument(
        "--mib", type=choices.positive, help="size of the input; default: 256, or 8 on a CPU"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="TABLE",
        help="or a folder; default: where manymat looks",
    )


def minutes(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def run(options: argparse.Namespace) -> int:
    import filelock

    from manymat._generator.errors import GeneratorError
    from manymat._tune.table import Draft, hidden_beside

    deadline = time.monotonic() + 60 * options.minutes
    routines = list(map(choices.routine_named, dict.fromkeys(options.routines or ROUTINES)))
    choices.require_dims(routines, dict(options.size))
    target = Target(options.target)
    if options.layout and target.kind == "cpu":
        raise UsageError("--layout is for GPUs; the CPU's rows serve every layout")
    plain = tuning.plain_target(target.name)
    doc, search = _method(target, options)
    try:
        path = _table_at(options.output or tuning.location(), plain)
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(hidden_beside(path, "lock"), timeout=0):
            draft = Draft(path, plain, doc, routines)
            cases = {
                f"{case} from {case.least}, {options.mib} MiB. {doc}": case
                for routine in routines
                for case in _cases(routine, target, draft, options)
            }
            if not cases:
                _refuse(routines[0], target, options)
            left = _tune(cases, search, draft, deadline)
    except GeneratorError as error:
        raise UsageError(str(error)) from None
    except filelock.Timeout:
        raise UsageError(f"another `manymat tune` is writing {path}") from None
    kept = f" It was as in {draft.backup}." if draft.backup else ""
    rest = f" {left} of {len(cases)} cases are left; run this again for them." if left else ""
    print(f"Wrote {path}.{kept}{rest}")
    return 0


def _tune(
    cases: dict[str, Case], search: Callable[[Case], Search], draft: Draft, deadline: float
) -> int:
    """Returns how many cases are left. Each goes by a line that says what its outcome rests on."""
    from manymat._tune.run import outcomes

    left = {case: line for line, case in cases.items() if line not in draft.finished}
    draft.save()  # a place that cannot be written should fail now
    with contextlib.suppress(KeyboardInterrupt), _term_as_ctrl_c():
        for case, outcome in outcomes(list(left), search, thread_count(), deadline):
            draft.add(left.pop(case), case.routine, outcome.rows)
            print(f"{len(cases) - len(left)}/{len(cases)} {case}: {outcome.summary}", flush=True)
    if not left:
        draft.finished -= cases.keys()
        draft.save()
    return len(left)


@contextlib.contextmanager
def _term_as_ctrl_c() -> Iterator[None]:
    """A batch system ends a job with SIGTERM, which would leave the compilers running."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _refuse(routine: Routine, target: Target, options: argparse.Namespace) -> NoReturn:
    sizes = choices.sizes_for(routine, min(options.n), dict(options.size))
    target.choose(routine, (options.dtypes or routine.dtypes)[0], sizes)  # this may know better
    raise UsageError(f"no kernel for these sizes declares `knobs` for {target.name}")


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


def _table_at(place: Path, target: str) -> Path:
    """In a folder, the one that is for the target."""
    from manymat._generator.tuning import tables_in

    if not place.is_dir():
        return place if place.suffix or place.exists() else place / f"{target}.yaml"
    own = (table.document.path for table in tables_in(place) if target in table.targets)
    return next(own, place / f"{target}.yaml")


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
            case = Case(
                target, routine, dtype, n, given, below + 1 if below else n, tuned, options.layout
            )
            if dtype in (options.dtypes or routine.dtypes) and case.has_knobs(case.incumbent):
                yield case
