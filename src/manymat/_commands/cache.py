"""Show, clear or fill the cache of compiled kernels."""

from __future__ import annotations

import argparse
import itertools
from concurrent.futures import ThreadPoolExecutor

from manymat._backends import cache
from manymat._backends.threads import thread_count
from manymat._commands import choices
from manymat._errors import BackendError


def describe(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action")
    actions.add_parser("clear", help="delete the compiled kernels")
    fill = actions.add_parser("fill", help="compile ahead of time, as for a container")
    fill.add_argument("routines", nargs="+", metavar="ROUTINE", help=choices.ROUTINE_HELP)
    fill.add_argument("--dtypes", nargs="+", choices=choices.DTYPES, default=choices.DTYPES[:2])
    fill.add_argument("-n", nargs="+", type=choices.positive, required=True, help="the orders")
    choices.add_size_option(fill)
    fill.add_argument("--target", help=choices.TARGET_HELP)


def run(options: argparse.Namespace) -> int:
    if options.action == "clear":
        cache.clear()
    elif options.action == "fill":
        _fill(options)
    print(summary())
    return 0


def summary() -> str:
    sizes = [path.stat().st_size for path in cache.kernels()]
    return f"{cache.folder()}: {len(sizes)} kernels, {sum(sizes) / 2**20:.1f} MiB"


def _fill(options: argparse.Namespace) -> None:
    routines, given = list(map(choices.routine_named, options.routines)), dict(options.size)
    choices.require_dims(routines, given)
    target = choices.Target(options.target)
    instances = {
        target.choose(routine, dtype, choices.sizes_for(routine, n, given))[1]
        for routine, dtype, n in itertools.product(routines, options.dtypes, options.n)
    }
    with ThreadPoolExecutor(thread_count()) as pool:
        built = list(pool.map(target.build, instances))
    if any(path.parent != cache.folder() for path in built):
        raise BackendError(f"the kernels could not be kept in {cache.folder()}")
