"""QR factorization."""

from __future__ import annotations

from typing import Any, NamedTuple

from manymat._errors import warn
from manymat._linalg.calls import apply, offers
from manymat._ops import qr as ops
from manymat._runtime import Array

_OPS = {"reduced": ops.qr_reduced, "complete": ops.qr_complete, "r": ops.qr_r, "raw": ops.qr_raw}
# Those that NumPy still takes, with a warning.
_OLD_MODES = {"full": "reduced", "f": "reduced", "economic": "economic", "e": "economic"}


class QRResult(NamedTuple):
    Q: Array
    R: Array


def _raw(h: Array, tau: Array) -> tuple[Array, Array]:
    return h.swapaxes(-1, -2), tau


@offers(ops.qr_raw, lambda call, a, **keywords: _raw(*call(a, "raw", **keywords)))
@offers(ops.qr_reduced)
@offers(ops.qr_complete, mode="complete")
@offers(ops.qr_r, mode="r")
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
    if not isinstance(mode, str) or mode not in _OPS:
        mode = _old_mode(mode)
    if out is not None and mode != "r":
        raise ValueError(f"out needs mode 'r', not {mode!r}")
    pack: Any = {"raw": _raw, "economic": lambda h, tau: h, "r": lambda r: r}.get(mode, QRResult)
    return apply(_OPS.get(mode, ops.qr_raw), (a,), (), check, return_info, out, a, pack)


def _old_mode(mode: object) -> str:
    if not isinstance(mode, str) or mode not in _OLD_MODES:
        raise ValueError(f"mode must be 'reduced', 'complete', 'r' or 'raw', not {mode!r}")
    instead = "raw" if mode.startswith("e") else "reduced"
    warn(f"mode {mode!r} is deprecated; use {instead!r}", DeprecationWarning)
    return _OLD_MODES[mode]
