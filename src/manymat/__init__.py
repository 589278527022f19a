"""Dense linear algebra on many small matrices, on AMD and NVIDIA GPUs and on the CPU."""

import sys

if sys.platform == "win32":
    raise ImportError(
        "manymat does not run on Windows itself; it needs WSL. Run `wsl --install`, "
        "and install manymat in the Linux that it sets up."
    )

from manymat import lapack
from manymat._accelerate.takeover import accelerate
from manymat._backends.source import get_include
from manymat._errors import BackendError, LinAlgError
from manymat._fuse import backward as _backward  # noqa: F401 (ops find it there)
from manymat._fuse import compositions as _compositions  # noqa: F401 (the same)
from manymat._fuse.function import fuse
from manymat._fuse.tracing.jacobian import jacobian
from manymat._fuse.tracing.loops import scan, while_loop
from manymat._linalg.banded import solve_banded, solve_tridiagonal
from manymat._linalg.cholesky import cho_factor, cho_solve, cholesky
from manymat._linalg.eigen import EighResult, EigResult, eig, eigh, eigvals, eigvalsh
from manymat._linalg.functions import expm, expmh, logmh, polar, powmh, sqrtmh
from manymat._linalg.lu import SlogdetResult, det, inv, lu_factor, lu_solve, slogdet, solve
from manymat._linalg.measures import cond, matrix_norm, matrix_power, matrix_rank
from manymat._linalg.product import matmul
from manymat._linalg.qr import QRResult, qr
from manymat._linalg.ragged import Ragged
from manymat._linalg.singular import SVDResult, lstsq, pinv, svd, svdvals
from manymat._linalg.triangular import solve_triangular
from manymat._runtime.pointer_batch import PointerBatch

__all__ = [
    "BackendError",
    "EigResult",
    "EighResult",
    "LinAlgError",
    "PointerBatch",
    "QRResult",
    "Ragged",
    "SVDResult",
    "SlogdetResult",
    "accelerate",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "cond",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "expmh",
    "fuse",
    "get_include",
    "inv",
    "jacobian",
    "lapack",
    "logmh",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "pinv",
    "polar",
    "powmh",
    "qr",
    "scan",
    "slogdet",
    "solve",
    "solve_banded",
    "solve_triangular",
    "solve_tridiagonal",
    "sqrtmh",
    "svd",
    "svdvals",
    "while_loop",
]
