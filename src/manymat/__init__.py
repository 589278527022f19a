"""Dense linear algebra on many small matrices, on AMD and NVIDIA GPUs and on the CPU."""

from manymat import lapack
from manymat._errors import BackendError, LinAlgError
from manymat._linalg import (
    SlogdetResult,
    det,
    inv,
    lu_factor,
    lu_solve,
    matmul,
    slogdet,
    solve,
    solve_triangular,
)
from manymat._runtime.pointer_batch import PointerBatch

__all__ = [
    "BackendError",
    "LinAlgError",
    "PointerBatch",
    "SlogdetResult",
    "det",
    "inv",
    "lapack",
    "lu_factor",
    "lu_solve",
    "matmul",
    "slogdet",
    "solve",
    "solve_triangular",
]
