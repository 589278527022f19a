"""Puts the stand-ins in place, and takes them away again."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from manymat._accelerate.behind_cupy import behind_cupy
from manymat._accelerate.behind_numpy import behind_numpy
from manymat._accelerate.choice import ACTIVE, Report

_changing = threading.Lock()
_in_place = contextlib.ExitStack()


@contextlib.contextmanager
def accelerate(always: bool = False) -> Iterator[Report]:
    """Inside this, `numpy.linalg` and `cupy.linalg` give manymat the batches that it does faster.

    That holds in every thread. Results keep their meaning, up to rounding, the signs of vectors and
    the order of `eig`'s values. It yields a report of what was taken over and what was left, to
    print afterwards.

    Parameters
    ----------
    always : bool
        Whether to take every call that manymat can do, and to wait for its kernel.
    """
    report = Report(always)
    with _changing:
        if not ACTIVE:
            _in_place.enter_context(behind_numpy())
            _in_place.enter_context(behind_cupy())
        ACTIVE.append(report)
    try:
        yield report
    finally:
        with _changing:
            ACTIVE.remove(report)
            if not ACTIVE:
                _in_place.close()
