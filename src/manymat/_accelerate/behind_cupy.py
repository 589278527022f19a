"""Stand-ins for the functions of cupy.linalg, whether it is imported already or later."""

from __future__ import annotations

import contextlib
import functools
import importlib.machinery
import sys
from collections.abc import Callable, Iterator
from typing import Any

from manymat._accelerate.choice import ACTIVE, KINDS, Call, Kind, Library, if_sound
from manymat._runtime import Array

_CUPY = Library("CuPy", 100e-6, 2e-11)
_DTYPES = ("float32", "float64", "complex64", "complex128")

# Takes the arguments of CuPy's function. Gives the arrays and our keywords, or None to leave it.
_Read = Callable[..., "tuple[tuple[Array, ...], dict[str, Any]] | None"]


def _plain(a: Array) -> Any:
    return (a,), {}


def _solve(a: Array, b: Array) -> Any:
    return ((a, b), {}) if b.ndim == 1 or a.shape[:-1] == b.shape[:-1] else None  # no broadcasting


def _hermitian(a: Array, UPLO: Any = "L") -> Any:
    return ((a,), {"UPLO": UPLO}) if type(UPLO) is str and UPLO in ("L", "U") else None


def _svd(a: Array, full_matrices: Any = True, compute_uv: Any = True) -> Any:
    return (a,), {"full_matrices": bool(full_matrices), "compute_uv": bool(compute_uv)}


def _pinv(a: Array, rcond: Any = 1e-15) -> Any:
    return ((a,), {"rcond": rcond}) if type(rcond) is float and rcond >= 0 else None


def _qr(a: Array, mode: Any = "reduced") -> Any:
    return ((a,), {"mode": mode}) if mode in ("reduced", "complete", "r") else None


# How each is read, its weight, and the most order. For `qr` and `eig` CuPy loops over the batch.
_FUNCTIONS: dict[str, tuple[_Read, float, int]] = {
    "det": (_plain, 1, 128),
    "slogdet": (_plain, 1, 128),
    "inv": (_plain, 2, 128),
    "solve": (_solve, 1, 128),
    "cholesky": (_plain, 1, 128),
    "eigh": (_hermitian, 15, 32),
    "eigvalsh": (_hermitian, 10, 32),
    "svd": (_svd, 100, 32),
    "pinv": (_pinv, 100, 32),
    "qr": (_qr, 3000, 128),
    "eig": (_plain, 50_000, 64),
    "eigvals": (_plain, 50_000, 64),
}


@contextlib.contextmanager
def behind_cupy() -> Iterator[None]:
    originals: list[tuple[Any, str, Any]] = []

    def replace(cupy: Any) -> None:
        for name in _FUNCTIONS:
            if original := getattr(cupy.linalg, name, None):
                originals.append((cupy.linalg, name, original))
                setattr(cupy.linalg, name, _stand_in(cupy, name, original))

    finder: Any = _AfterImport("cupy", replace)
    if hasattr(sys.modules.get("cupy"), "linalg"):
        replace(sys.modules["cupy"])
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path[:] = [each for each in sys.meta_path if each is not finder]
        for original in originals:
            setattr(*original)


class _AfterImport:
    """Importing CuPy ourselves would be slow, and come before the settings that a script makes."""

    def __init__(self, name: str, action: Callable[[Any], None]) -> None:
        self._name, self._action = name, action

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = name == self._name and importlib.machinery.PathFinder.find_spec(name, path)
        if not (spec and spec.loader):
            return None
        execute = spec.loader.exec_module

        def execute_and_act(module: Any) -> None:
            execute(module)
            self._action(module)

        spec.loader.exec_module = execute_and_act
        return spec


def _stand_in(cupy: Any, name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    read, weight, most_order = _FUNCTIONS[name]

    def ours(*arrays: Array, **keywords: Any) -> Any:
        return if_sound(name, *map(cupy.ascontiguousarray, arrays), **keywords)  # as compiled

    def can_take(a: Array, *others: Array) -> bool:
        """We wait to see whether a matrix failed, which a stream that is being captured can't."""
        return (
            all(type(x) is cupy.ndarray and x.dtype == a.dtype for x in (a, *others))
            and a.ndim > 2
            and a.size > 0
            and a.dtype.name in _DTYPES
            and not cupy.cuda.get_current_stream().is_capturing()
        )

    @functools.wraps(original)
    def chosen(*arguments: Any, **named: Any) -> Any:
        found = None
        for report in ACTIVE[-1:]:
            try:
                understood = read(*arguments, **named)
            except (TypeError, ValueError, AttributeError):  # CuPy has its own words for it
                understood = None
            if not (understood and can_take(*understood[0])):
                report.calls[name, "other", "CuPy: not a plain batch"] += 1
                break
            (a, *others), keywords = understood
            second = others[0].shape[-min(others[0].ndim, 2) :] if others else ()
            key = name, a.data.device_id, a.shape[-2:], a.dtype, second, *keywords.values()
            if not (kind := KINDS.get(key)):
                call = Call(functools.partial(ours, **keywords), weight, most_order, len(second))
                kind = KINDS[key] = Kind(_CUPY, call, a, a.dtype.name)
            found = kind.tried(name, a, others, report)
        return original(*arguments, **named) if found is None else found

    return chosen
