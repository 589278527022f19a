"""Stand-ins for the ufuncs that numpy.linalg calls.

Its own functions stay in place, so they still check, widen and wrap as they always do.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from manymat._accelerate.choice import ACTIVE, KINDS, Call, Kind, Library, all_finite, if_sound
from manymat._generated.bindings import geqrf, orgqr
from manymat._runtime import Array

_NUMPY = Library("NumPy", 0, 5e-9)


def _solve_vector(a: Array, b: Array) -> Array | None:
    found = if_sound("solve", a, b[..., None])
    return None if found is None else found[..., 0]


def _reflectors(a: Array) -> Array | None:
    """In place."""
    return geqrf(a) if all_finite(a) else None


def _form_q(is_square: bool, h: Array, tau: Array) -> Array | None:
    k = tau.shape[-1]
    q = np.zeros((*h.shape[:-1], h.shape[-2] if is_square else k), h.dtype)
    q[..., :k] = h[..., :k]
    orgqr(q, tau)
    return q if all_finite(q) else None


def _of(name: str, **keywords: Any) -> Callable[..., Any]:
    return functools.partial(if_sound, name, **keywords)


# By the names of NumPy's ufuncs.
_CALLS = {
    "det": Call(_of("det"), 1),
    "slogdet": Call(_of("slogdet"), 1),
    "inv": Call(_of("inv"), 2.5),
    "solve": Call(_of("solve"), 1.5, other_axes=2),
    "solve1": Call(_solve_vector, 1.5),
    "cholesky_lo": Call(_of("cholesky"), 0.6, 16),
    "cholesky_up": Call(_of("cholesky", upper=True), 0.6, 16),
    "eigh_lo": Call(_of("eigh"), 12),
    "eigh_up": Call(_of("eigh", UPLO="U"), 12),
    "eigvalsh_lo": Call(_of("eigvalsh"), 6),
    "eigvalsh_up": Call(_of("eigvalsh", UPLO="U"), 6),
    "eig": Call(_of("eig"), 25, 12),
    "eigvals": Call(_of("eigvals"), 18, 12),
    "svd": Call(_of("svdvals"), 10, 12),
    "svd_s": Call(_of("svd", full_matrices=False), 25),
    "svd_f": Call(_of("svd"), 25),
    "qr_r_raw": Call(_reflectors, 3),
    "qr_reduced": Call(functools.partial(_form_q, False), 2),
    "qr_complete": Call(functools.partial(_form_q, True), 2),
}
# NumPy 2.0 has each of these twice, for tall matrices and for wide.
_CALLS |= {
    old.format(side): _CALLS[old.format("").replace("__", "_").rstrip("_")]
    for old in ("svd_{}", "svd_{}_s", "svd_{}_f", "qr_r_raw_{}")
    for side in "mn"
}


@contextlib.contextmanager
def behind_numpy() -> Iterator[None]:
    module: Any = importlib.import_module("numpy.linalg._linalg")
    ufuncs = module._umath_linalg
    module._umath_linalg = types.SimpleNamespace(
        **{name: _stand_in(name, x) if name in _CALLS else x for name, x in vars(ufuncs).items()}
    )
    try:
        yield
    finally:
        module._umath_linalg = ufuncs


def _stand_in(name: str, original: Any) -> Callable[..., Any]:
    call, alone = _CALLS[name], (name, "one at a time", "NumPy: too little work")

    def chosen(a: Array, *others: Array, **keywords: Any) -> Any:
        found = None
        for report in ACTIVE[-1:]:
            if a.ndim == 2 and not report.always:
                report.calls[alone] += 1
            elif keywords.get("out") is None:
                dtype = "complex128" if keywords["signature"][0] == "D" else "float64"
                key = name, a.shape[-2:], dtype, others[0].shape[-1] if others else 0
                kind = KINDS.get(key) or KINDS.setdefault(key, Kind(_NUMPY, call, a, dtype))
                found = kind.tried(name, a, others, report)
        return original(a, *others, **keywords) if found is None else found

    return chosen
