"""Eigenvalues and eigenvectors of Hermitian matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._generated.bindings.eigh import ROUTINE as EIGH
from manymat._generated.bindings.eigvalsh import ROUTINE as EIGVALSH
from manymat._ops import residuals
from manymat._ops.algebra import ROWS, adjoint, inner, mirrored, on_diagonal, over
from manymat._ops.arrays import Arrays
from manymat._ops.op import define
from manymat._ops.product import product
from manymat._ops.tangent import Tangent
from manymat._ops.vectors import free_to_turn, gaps, projector, undefined
from manymat._runtime import Array


def _eigh(xp: Arrays, w: Array, v: Array, da: Tangent, uplo: str) -> Any:
    image = product(xp, mirrored(xp, da, uplo), v)

    def of_vectors() -> Tangent:
        between, are_apart, has_tie = gaps(xp, w)
        dv = product(xp, v, product(xp, adjoint(v), image) * over(xp, are_apart, between))
        dv = undefined(xp, dv, has_tie)
        return free_to_turn(xp, dv, v, on_diagonal(xp, v)) if xp.is_complex(v) else dv

    return inner(image, v.conj(), (ROWS,)).real, of_vectors


def _eigvalsh(xp: Arrays, a: Array, da: Tangent, uplo: str) -> Any:
    w, v = eigh(xp, a, uplo=uplo)
    return _eigh(xp, w, v, da, uplo)[0]


def is_faster_alone(xp: Arrays, a: Array, most_row_bytes: int) -> bool:
    """Whether `eigh` should have a launch of its own. Its threads repeat each other's work, and the
    shared memory of a fused kernel would make it take more of them."""
    is_large = a.shape[-1] * a.dtype.itemsize > most_row_bytes
    return is_large and xp.is_on_gpu(a)


_FACTS: dict[str, Any] = {
    "wants_few_threads": True,
    "fault": "Eigenvalues did not converge",
    "prepare": lambda a: [residuals.hermitian(a)],
}

eigh = define(
    "eigh",
    EIGH,
    derivative=_eigh,
    determined=lambda w, v: (w, projector(v[..., :1]), abs(v) ** 2),
    residual=residuals.eigh_residual,
    **_FACTS,
)
eigvalsh = define(
    "eigvalsh",
    EIGVALSH,
    derivative=_eigvalsh,
    residual=lambda a, w: residuals.values_residual(a, w, np.linalg.eigvalsh),
    **_FACTS,
)
