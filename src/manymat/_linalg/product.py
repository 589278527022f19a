"""Matrix products."""

from __future__ import annotations

from typing import Any

import numpy as np

from manymat._backends import backend_of
from manymat._errors import OverlapError
from manymat._foreign import takes_any_array
from manymat._generated import bindings
from manymat._linalg.calls import scalar_if_single
from manymat._promotion import promote, to_common_dtype, wrap_like
from manymat._runtime import Array
from manymat._runtime.layout import broadcast_batches


@takes_any_array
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
    a, b = to_common_dtype(promote(x1, "x1"), promote(x2, "x2"))
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(2, b.ndim)]:
        raise ValueError(f"x1 of shape {a.shape} cannot multiply x2 of shape {b.shape}")
    model = x1 if isinstance(x1, np.ndarray) and type(x1) is not np.ndarray else x2
    if a.ndim > 1 and b.ndim > 1 and out is None:
        return wrap_like(model, bindings.matmul(a, b))

    are_vectors = (a.ndim == 1, b.ndim == 1)
    a, b = a[None] if are_vectors[0] else a, b[:, None] if are_vectors[1] else b
    dropped = (..., *(0 if is_vector else slice(None) for is_vector in are_vectors))
    if out is None:
        return scalar_if_single(wrap_like(model, bindings.matmul(a, b)[dropped]))

    own_axes = zip((a.shape[-2], b.shape[-1]), are_vectors, strict=True)
    shape = broadcast_batches({"x1": a.shape[:-2], "x2": b.shape[:-2]})
    shape += tuple(length for length, is_vector in own_axes if not is_vector)
    backend_of(out, "out")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but must have {shape}")
    matrices = out[(..., *(None if is_vector else slice(None) for is_vector in are_vectors))]
    try:
        bindings.matmul(a, b, out=matrices)
    except OverlapError:
        matrices[...] = bindings.matmul(a, b)
    return out
