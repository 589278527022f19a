"""Runs many searches abreast, so that their compilations keep every core busy."""

from __future__ import annotations

import contextlib
import functools
import multiprocessing
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from manymat._backends import Instance
from manymat._backends.rtc import Resources
from manymat._commands.choices import Target
from manymat._errors import BackendError
from manymat._tune.case import Case
from manymat._tune.search import Compiling, Outcome

Search = Compiling[Outcome]
_Compiled = Future[Resources | None]


def outcomes(
    cases: Sequence[Case], search: Callable[[Case], Search], workers: int, deadline: float
) -> Iterator[tuple[Case, Outcome]]:
    """Each case's, as it ends. At the deadline, those that have not are dropped."""
    unstarted = list(reversed(cases))
    waiting: dict[Search, tuple[Case, list[_Compiled]]] = {}
    with _pool(workers) as pool:

        @functools.cache
        def compiled(target: str, instance: Instance) -> _Compiled:
            return pool.submit(_compile, target, instance)

        while (unstarted or waiting) and (left := deadline - time.monotonic()) > 0:
            busy = {each for _, futures in waiting.values() for each in futures if not each.done()}
            ready = [each for each, (_, futures) in waiting.items() if busy.isdisjoint(futures)]
            # A CPU cannot be timed while it compiles.
            if ready and not (busy and cases[0].target.kind == "cpu"):
                current = ready[0]
                case, futures = waiting.pop(current)
                step = functools.partial(current.send, [each.result() for each in futures])
            elif unstarted and not ready and len(busy) < 2 * workers:
                current = search(case := unstarted.pop())
                step = functools.partial(next, current)
            else:
                wait(busy, min(left, 60), FIRST_COMPLETED)
                continue
            try:
                waiting[current] = case, [compiled(case.target.name, each) for each in step()]
            except StopIteration as end:
                yield case, end.value


@contextlib.contextmanager
def _pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    """Processes, because hiprtc compiles one source at a time. A fork could not use the GPU's."""
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield pool
    except BrokenProcessPool:
        fix = "if memory ran out, set MANYMAT_NUM_THREADS lower, and run this again"
        raise BackendError(f"a compiler's process died; {fix}") from None
    finally:
        pool.shutdown(cancel_futures=True)


_target = functools.cache(Target)


def _compile(target: str, instance: Instance) -> Resources | None:
    try:
        return _target(target).resources(instance)
    except BackendError:  # most often it needs too much shared memory
        return None
