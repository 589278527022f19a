"""Decides, call by call, whether manymat takes NumPy's place."""

from __future__ import annotations

import collections
import contextlib
import importlib
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from manymat._accelerate.calls import CALLS, Call
from manymat._errors import BackendError
from manymat._runtime import Array

_LEAST_BATCH = 16
# Of NumPy's, as estimated: for a call to be worth our overhead, and for a kernel to be loaded.
_LEAST_SECONDS, _SECONDS_BEFORE_LOADING = 50e-6, 0.02
# A call that goes back to NumPy has been made twice, so the next few don't try.
_CALLS_AFTER_A_RETURN = 10

_changing = threading.Lock()
_active: list[Report] = []
_kinds: dict[Any, _Kind] = {}


class Report:
    """`calls` counts them by NumPy's routine, the matrices, and what became of the call."""

    def __init__(self, always: bool) -> None:
        self.always, self.calls = always, collections.Counter[tuple[str, str, str]]()

    def __str__(self) -> str:
        lines = (
            f"{n:8}  {name:12}{of:20}{fate}" for (name, of, fate), n in self.calls.most_common()
        )
        return "\n".join([f"{'calls':>8}  {'routine':12}{'matrices':20}done by", *lines])


@contextlib.contextmanager
def accelerate(always: bool = False) -> Iterator[Report]:
    """Inside this, `numpy.linalg` gives manymat the batches that it does faster, in every thread.

    Results keep NumPy's meaning, up to rounding, the signs of vectors and the order of `eig`'s
    values. It yields a report of what was taken over and what was left, to print afterwards.

    Parameters
    ----------
    always : bool
        Whether to take every call that manymat can do, and to wait for its kernel.
    """
    module: Any = importlib.import_module("numpy.linalg._linalg")
    ufuncs, report = importlib.import_module("numpy.linalg._umath_linalg"), Report(always)
    stand_ins = {
        name: _stand_in(name, x) if name in CALLS else x for name, x in vars(ufuncs).items()
    }
    with _changing:
        _active.append(report)
        module._umath_linalg = types.SimpleNamespace(**stand_ins)
    try:
        yield report
    finally:
        with _changing:
            _active.remove(report)
            if not _active:
                module._umath_linalg = ufuncs


def _stand_in(name: str, original: Any) -> Callable[..., Any]:
    call, alone = CALLS[name], (name, "one at a time", "NumPy: too little work")

    def chosen(a: Array, *others: Array, **keywords: Any) -> Any:
        found = None
        for report in _active[-1:]:
            if a.ndim == 2 and not report.always:
                report.calls[alone] += 1
            elif keywords.get("out") is None:
                dtype = "complex128" if keywords["signature"][0] == "D" else "float64"
                key = name, a.shape[-2:], dtype, others[0].shape[-1] if others else 0
                kind = _kinds.get(key) or _kinds.setdefault(key, _Kind(call, a, dtype))
                found, fate = kind.tried(a, others, report.always)
                report.calls[name, kind.matrices, fate] += 1
        return original(a, *others, **keywords) if found is None else found

    return chosen


class _Kind:
    """The calls that one kernel serves."""

    def __init__(self, call: Call, a: Array, dtype: str) -> None:
        m, n = a.shape[-2:]
        self._call, self._dtype, self.matrices = call, dtype, f"{m} x {n} {dtype}"
        self._is_too_large = max(m, n) > call.most_order
        self._seconds_per_entry = call.weight * (5 + 25 / max(m, n, 1)) * 1e-9
        self._least_size = max(_LEAST_BATCH * m * n, _LEAST_SECONDS / self._seconds_per_entry)
        self._seconds_so_far, self._calls_to_skip = 0.0, 0
        self._loader: threading.Thread | None = None
        self._why_not: str | None = "NumPy: no kernel yet"

    def tried(self, a: Array, others: tuple[Array, ...], always: bool) -> tuple[Any, str]:
        """Our results, if any, and the fate of the call."""
        if not always:
            if self._is_too_large:
                return None, "NumPy: too large"
            if a.size < self._least_size:
                return None, "NumPy: too little work"
            if self._why_not:
                self._wait_for_kernel(a, others)
            if self._why_not:
                return None, self._why_not
            if self._calls_to_skip > 0:
                self._calls_to_skip -= 1
                return None, "NumPy: a matrix failed lately"
        try:
            found = self._call.ours(*(x.astype(self._dtype, copy=False) for x in (a, *others)))
        except ValueError:
            return None, "NumPy: manymat refuses the sizes"
        if found is None:
            self._calls_to_skip = _CALLS_AFTER_A_RETURN
            return None, "NumPy: a matrix failed, or is not finite"
        return found, "manymat"

    def _wait_for_kernel(self, a: Array, others: tuple[Array, ...]) -> None:
        """It compiles while NumPy goes on. A call waits for at most a twentieth of its own time."""
        seconds = a.size * self._seconds_per_entry
        self._seconds_so_far += seconds
        loader = self._loader
        if not loader and self._seconds_so_far >= _SECONDS_BEFORE_LOADING:
            first, axes = np.eye(a.shape[-2], a.shape[-1], dtype=self._dtype), self._call.other_axes
            rest = [np.zeros(x.shape[-axes:], self._dtype) for x in others]
            loader = threading.Thread(target=self._load, args=(first, *rest), name="manymat")
            loader.start()
            self._loader = loader
        if loader and seconds >= _SECONDS_BEFORE_LOADING:
            loader.join(seconds / 20)

    def _load(self, *inputs: Array) -> None:
        try:
            self._call.ours(*inputs)
            self._why_not = None
        except (BackendError, ValueError) as error:
            self._why_not = f"NumPy: {str(error).splitlines()[0]}"
