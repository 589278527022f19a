"""Matrix products."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._arrays import interpreter_for
from manymat._linalg.calls import apply, offers, scalar_if_single, wrap_like
from manymat._linalg.ragged import Ragged
from manymat._ops import product
from manymat._runtime import Array
from manymat._runtime.shapes import broadcast_batches


@offers(product.matmul, lambda call, x1, x2, check=True, **keywords: call(x1, x2, **keywords))
def matmul(x1: Any, x2: Any, /, *, out: Array | None = None) -> Any:
    """The product of each pair of matrices, as `numpy.linalg.matmul`. Integers give float64.

    Parameters
    ----------
    x1 : (k,) or (..., m, k) array
    x2 : (k,) or (..., k, n) array
        Batch axes broadcast. A 1-D argument is a row or a column, whose axis the result lacks.
    out : array, optional
        Where to put the result. It may overlap an argument, at the cost of a copy.
    """
    model = x1 if type(x1) is not np.ndarray and isinstance(x1, np.ndarray) else x2
    if (getattr(x1, "ndim", 0) > 1 and getattr(x2, "ndim", 0) > 1) or type(x1) is Ragged:
        return apply(product.matmul, (x1, x2), out=out, like=model)
    xp = interpreter_for((x1, x2))
    a, b = xp.array(x1, "x1"), xp.array(x2, "x2")
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(2, b.ndim)]:
        raise ValueError(
            f"x1 of shape {tuple(a.shape)} cannot multiply x2 of shape {tuple(b.shape)}"
        )

    are_vectors = (a.ndim == 1, b.ndim == 1)
    matrices = a[None] if are_vectors[0] else a, b[:, None] if are_vectors[1] else b
    if out is None:
        dropped = (..., *[0 if is_vector else slice(None) for is_vector in are_vectors])
        return scalar_if_single(wrap_like(model, apply(product.matmul, matrices)[dropped]))

    shape = broadcast_batches({"x1": tuple(a.shape[:-2]), "x2": tuple(b.shape[:-2])})
    shape += tuple(a.shape[-2:-1]) + tuple(b.shape[1:][-1:])
    if not hasattr(out, "shape"):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    if tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but must have {shape}")
    added = (..., *[None if is_vector else slice(None) for is_vector in are_vectors])
    apply(product.matmul, matrices, out=out[added])
    return out
