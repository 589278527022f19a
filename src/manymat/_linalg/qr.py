"""QR factorization."""

from __future__ import annotations

from typing import Any, NamedTuple

from manymat._arrays import interpreter_for
from manymat._errors import warn
from manymat._linalg.calls import apply, offers
from manymat._linalg.options import as_flag
from manymat._linalg.triangles import as_matrices
from manymat._ops import qr as ops
from manymat._ops.pivoting import column_order
from manymat._ops.product import matmul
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
    pivoting: bool = False,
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
    pivoting : bool
        As in `scipy.linalg.qr`, whether to factor `a[:, p]`, in which R's diagonal never grows in
        size. `p` is then one more result. That is not for mode "raw".
    out : array, optional
        Where to put R, in mode "r".
    check, return_info
        Every matrix has a factorization, so `check` changes nothing and `info` is 0.
    """
    if not isinstance(mode, str) or mode not in _OPS:
        mode = _old_mode(mode)
    if out is not None and mode != "r":
        raise ValueError(f"out needs mode 'r', not {mode!r}")
    if as_flag(pivoting, "pivoting"):
        return _pivoted(a, mode, out, return_info)
    pack: Any = {"raw": _raw, "economic": lambda h, tau: h, "r": lambda r: r}.get(mode, QRResult)
    return apply(_OPS.get(mode, ops.qr_raw), (a,), (), check, return_info, out, a, pack)


def _pivoted(a: Any, mode: str, out: Array, return_info: bool) -> Any:
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"pivoting needs mode 'reduced', 'complete' or 'r', not {mode!r}")
    xp, matrices = interpreter_for((a,)), as_matrices(a, "a", is_square=False)
    # Half precision could not count the columns.
    exact = xp.converted(matrices, "float32") if xp.dtype_name(matrices) in xp.halves else matrices
    steps = xp.arange(matrices.shape[-1], matrices)
    order = apply(column_order, (exact,), check=False) + steps * (matrices.shape[-2] == 0)
    exchanges = xp.astype(steps[:, None] == order[..., None, :], matrices.dtype)
    inputs, pivots = (apply(matmul, (matrices, exchanges)),), xp.converted(order, "int32")
    return apply(_OPS[mode], inputs, (), False, return_info, out, pack=lambda *x: (*x, pivots))


def _old_mode(mode: object) -> str:
    if not isinstance(mode, str) or mode not in _OLD_MODES:
        raise ValueError(f"mode must be 'reduced', 'complete', 'r' or 'raw', not {mode!r}")
    instead = "raw" if mode.startswith("e") else "reduced"
    warn(f"mode {mode!r} is deprecated; use {instead!r}", DeprecationWarning)
    return _OLD_MODES[mode]
