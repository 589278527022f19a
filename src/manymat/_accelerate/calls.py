"""Our ways to do the work of the ufuncs that numpy.linalg calls.

Its own functions stay in place, so they still check, widen and wrap as they always do.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manymat._generated.bindings import geqrf, orgqr
from manymat._linalg.calls import PUBLIC_FUNCTIONS
from manymat._runtime import Array


class Call(NamedTuple):
    ours: Callable[..., Any]  # gives the results, or None to leave them to NumPy
    weight: float  # NumPy's time for a small matrix, beside that of its `det`
    most_order: int = 32  # up to which we are well ahead
    other_axes: int = 1  # of one problem's second input


def _all_finite(*arrays: Array) -> bool:
    with np.errstate(all="ignore"):
        return all(np.isfinite(x.sum()) for x in arrays)


def _public(name: str, *inputs: Array, **keywords: Any) -> Any:
    """Only NumPy can say what it makes of a matrix that fails here, or that is not finite."""
    found, info = PUBLIC_FUNCTIONS[name](*inputs, **keywords, return_info=True)
    arrays = found if isinstance(found, tuple) else (found,)
    return found if not info.any() and _all_finite(min(arrays, key=np.size)) else None


def _solve_vector(a: Array, b: Array) -> Array | None:
    found = _public("solve", a, b[..., None])
    return None if found is None else found[..., 0]


def _reflectors(a: Array) -> Array | None:
    """In place."""
    return geqrf(a) if _all_finite(a) else None


def _form_q(is_square: bool, h: Array, tau: Array) -> Array | None:
    k = tau.shape[-1]
    q = np.zeros((*h.shape[:-1], h.shape[-2] if is_square else k), h.dtype)
    q[..., :k] = h[..., :k]
    orgqr(q, tau)
    return q if _all_finite(q) else None


def _of(name: str, **keywords: Any) -> Callable[..., Any]:
    return functools.partial(_public, name, **keywords)


# By the names of NumPy's ufuncs.
CALLS = {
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
CALLS |= {
    old.format(side): CALLS[old.format("").replace("__", "_").rstrip("_")]
    for old in ("svd_{}", "svd_{}_s", "svd_{}_f", "qr_r_raw_{}")
    for side in "mn"
}
