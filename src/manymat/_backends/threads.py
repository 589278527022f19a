"""The threads that share a large batch on the CPU."""

from __future__ import annotations

import collections
import contextlib
import functools
import os
import queue
import re
import threading
from collections.abc import Callable, Sequence

# OpenMP's variable may list a count for each level of nesting. Ours is the outermost.
_OUTERMOST = re.compile(r"\s*\+?0*([1-9][0-9]{0,8})\s*(,|$)")


def thread_count() -> int:
    if chosen := os.environ.get("MANYMAT_NUM_THREADS", "").strip():
        if not (chosen.isascii() and chosen.isdigit() and int(chosen) > 0):
            raise ValueError(f"MANYMAT_NUM_THREADS must be a positive integer, not {chosen!r}")
        return int(chosen)
    if match := _OUTERMOST.match(os.environ.get("OMP_NUM_THREADS", "")):
        return int(match[1])
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def for_each(run: Callable[[int], None], shares: Sequence[int], threads: int) -> None:
    """Runs every share. However this ends, no share is running or will start afterwards."""
    threads = min(threads, len(shares))
    # Python starts no thread once the main thread has ended.
    if threads == 1 or not threading.main_thread().is_alive():
        for share in shares:
            run(share)
        return

    waiting = collections.deque(shares)
    at_work = [threading.Lock() for _ in range(threads)]
    outcomes: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def work(lock: threading.Lock) -> None:
        with lock:
            try:
                while (share := _take(waiting)) is not None:
                    run(share)
                outcomes.put(None)
            except BaseException as error:
                waiting.clear()
                outcomes.put(error)

    pool, interruption = _pool(os.getpid()), None
    pool.grow(threads)
    try:
        for lock in at_work:
            pool.tasks.put(functools.partial(work, lock))
        for _ in at_work:
            if (failure := _next_of(outcomes)) is not None:
                raise failure
    finally:
        while True:
            try:
                waiting.clear()
                for lock in at_work:
                    with lock:
                        pass
                break
            except BaseException as error:  # a second Ctrl-C must wait as well
                interruption = error
        if interruption:
            raise interruption


def _next_of(outcomes: queue.SimpleQueue[BaseException | None]) -> BaseException | None:
    """A Ctrl-C that comes just before a wait, or to another thread, does not end that wait."""
    while True:
        with contextlib.suppress(queue.Empty):
            return outcomes.get(timeout=0.02)


def _take(waiting: collections.deque[int]) -> int | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


class _Pool:
    """Not a ThreadPoolExecutor: Ctrl-C in its `submit` can leave a thread that blocks the exit."""

    def __init__(self) -> None:
        self.tasks: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._size = 0

    def grow(self, more: int) -> None:
        for _ in range(min(more, thread_count() - self._size)):
            threading.Thread(target=self._serve, name=f"manymat_{self._size}", daemon=True).start()
            self._size += 1

    def _serve(self) -> None:
        while True:
            self.tasks.get()()


@functools.lru_cache(maxsize=1)
def _pool(process: int) -> _Pool:
    """By process, because a forked child has its parent's pool but not the threads."""
    return _Pool()
