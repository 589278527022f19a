"""Decides, call by call, whether manymat takes a library's place."""

from __future__ import annotations

import collections
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from manymat._backends import backend_of
from manymat._errors import BackendError
from manymat._linalg.calls import PUBLIC_FUNCTIONS
from manymat._runtime import Array

_LEAST_BATCH = 16
# Of the library's, as estimated: for a call to be worth our overhead, and for a kernel to load.
_LEAST_SECONDS, _SECONDS_BEFORE_LOADING = 50e-6, 0.02
# A call that goes back to the library has been made twice, so the next few don't try.
_CALLS_AFTER_A_RETURN = 10


class Report:
    """`calls` counts them by the library's routine, the matrices, and what became of the call."""

    def __init__(self, always: bool) -> None:
        self.always, self.calls = always, collections.Counter[tuple[str, str, str]]()

    def __str__(self) -> str:
        lines = (
            f"{n:8}  {name:12}{of:20}{fate}" for (name, of, fate), n in self.calls.most_common()
        )
        return "\n".join([f"{'calls':>8}  {'routine':12}{'matrices':20}done by", *lines])


class Library(NamedTuple):
    name: str
    seconds_per_call: float
    seconds_per_weight: float  # for each entry


class Call(NamedTuple):
    ours: Callable[..., Any]  # gives the results, or None to leave them to the library
    weight: float  # the library's time for a small matrix, beside that of its `det`
    most_order: int = 32  # up to which we are well ahead
    other_axes: int = 1  # of one problem's second input


ACTIVE: list[Report] = []
KINDS: dict[Hashable, Kind] = {}


def all_finite(*arrays: Array) -> bool:
    with np.errstate(all="ignore"):
        return all(np.isfinite(x.sum()) for x in arrays)


def if_sound(name: str, *inputs: Array, **keywords: Any) -> Any:
    """Only the library can say what it makes of a matrix that fails here, or is not finite."""
    found, info = PUBLIC_FUNCTIONS[name](*inputs, **keywords, return_info=True)
    arrays = tuple(found) if isinstance(found, tuple) else (found,)
    if info.any() or not all_finite(min(arrays, key=lambda x: x.size)):
        return None
    return arrays if isinstance(found, tuple) else found


class Kind:
    """The calls that one kernel serves."""

    def __init__(self, library: Library, call: Call, a: Array, dtype: str) -> None:
        m, n = a.shape[-2:]
        self._library, self._call = library, call
        self._dtype, self.matrices = dtype, f"{m} x {n} {dtype}"
        self._is_too_large = max(m, n) > call.most_order
        self._seconds_per_entry = call.weight * (1 + 5 / max(m, n, 1)) * library.seconds_per_weight
        worthwhile = (_LEAST_SECONDS - library.seconds_per_call) / self._seconds_per_entry
        self._least_size = max(_LEAST_BATCH * m * n, worthwhile)
        self._seconds_so_far, self._calls_to_skip = 0.0, 0
        self._loader: threading.Thread | None = None
        self._why_not: str | None = "no kernel yet"

    def tried(self, name: str, a: Array, others: Sequence[Array], report: Report) -> Any:
        """Our results, if any."""
        found, why_not = None, None if report.always else self._reason_to_leave(a, others)
        if not why_not:
            try:
                inputs = (x.astype(self._dtype, copy=False) for x in (a, *others))
                if (found := self._call.ours(*inputs)) is None:
                    self._calls_to_skip = _CALLS_AFTER_A_RETURN
                    why_not = "a matrix failed, or is not finite"
            except ValueError:
                why_not = "manymat refuses the sizes"
        fate = f"{self._library.name}: {why_not}" if why_not else "manymat"
        report.calls[name, self.matrices, fate] += 1
        return found

    def _reason_to_leave(self, a: Array, others: Sequence[Array]) -> str | None:
        if self._is_too_large:
            return "too large"
        if a.size < self._least_size:
            return "too little work"
        if self._why_not:
            self._wait_for_kernel(a, others)
        if self._calls_to_skip > 0:
            self._calls_to_skip -= 1
            return "a matrix failed lately"
        return self._why_not

    def _wait_for_kernel(self, a: Array, others: Sequence[Array]) -> None:
        """It compiles while the library goes on. A call waits for a twentieth of its own time."""
        seconds = self._library.seconds_per_call + a.size * self._seconds_per_entry
        self._seconds_so_far += seconds
        loader = self._loader
        if not loader and self._seconds_so_far >= _SECONDS_BEFORE_LOADING:
            first, axes = np.eye(a.shape[-2], a.shape[-1], dtype=self._dtype), self._call.other_axes
            rest = [np.zeros(x.shape[-axes:], self._dtype) for x in others]
            loader = threading.Thread(target=self._load, args=(a, first, *rest), name="manymat")
            loader.start()
            self._loader = loader
        if loader and seconds >= _SECONDS_BEFORE_LOADING:
            loader.join(seconds / 20)

    def _load(self, like: Array, *inputs: Array) -> None:
        try:
            with (backend := backend_of(like, "a")).current():
                self._call.ours(*map(backend.upload, inputs))
            self._why_not = None
        except (BackendError, ValueError) as error:
            self._why_not = str(error).splitlines()[0]
