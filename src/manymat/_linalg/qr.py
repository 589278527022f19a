"""QR factorization."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np

from manymat._backends import backend_of
from manymat._foreign import takes_any_array
from manymat._generated import bindings
from manymat._linalg.calls import into, matrices_of
from manymat._promotion import wrap_like
from manymat._runtime import Array

_MODES = ("reduced", "complete", "r", "raw")
# Those that NumPy still takes, with a warning.
_OLD_MODES = {"full": "reduced", "f": "reduced", "economic": "economic", "e": "economic"}


class QRResult(NamedTuple):
    Q: Array
    R: Array


@takes_any_array
def qr(
    a: Any,
    mode: str = "reduced",
    *,
    out: Array | None = None,
    check: bool = True,
    return_info: bool = False,
) -> Any:
    """The QR factorization of each matrix, as `numpy.linalg.qr`.

    Parameters
    ----------
    a : (..., m, n) array
    mode : str
        With k = min(m, n), "reduced" gives `(Q, R)` of shapes (m, k) and (k, n); "complete" gives
        (m, m) and (m, n); "r" gives R alone, (k, n); and "raw" gives `(h, tau)`, where h is the
        transpose of what `lapack.geqrf` leaves.
    out : array, optional
        Where to put R, in mode "r".
    check, return_info
        Every matrix has a factorization, so `check` changes nothing and `info` is 0.
    """
    if not isinstance(mode, str) or mode not in _MODES:
        mode = _old_mode(mode)
    if out is not None and mode != "r":
        raise ValueError(f"out needs mode 'r', not {mode!r}")
    matrices = matrices_of(a, "a")
    result: Any
    if mode == "raw":
        h, tau = bindings.qr_raw(matrices)
        result = wrap_like(a, h.swapaxes(-1, -2)), tau
    elif mode == "economic":
        result = wrap_like(a, bindings.qr_raw(matrices)[0])
    elif mode != "r":
        factor = bindings.qr_reduced if mode == "reduced" else bindings.qr_complete
        result = QRResult(*(wrap_like(a, part) for part in factor(matrices)))
    elif out is None:
        result = wrap_like(a, bindings.qr_r(matrices))
    else:
        into(out, lambda a, out=None: (bindings.qr_r(a, out=out), None), matrices)
        result = out
    if return_info:
        return result, backend_of(matrices, "a").zeros(matrices.shape[:-2], np.dtype(np.int32))
    return result


def _old_mode(mode: object) -> str:
    if not isinstance(mode, str) or mode not in _OLD_MODES:
        raise ValueError(f"mode must be 'reduced', 'complete', 'r' or 'raw', not {mode!r}")
    instead = "raw" if mode.startswith("e") else "reduced"
    warnings.warn(f"mode {mode!r} is deprecated; use {instead!r}", DeprecationWarning, stacklevel=4)
    return _OLD_MODES[mode]
