"""A call of every NumPy-like function, for tests that try them on another kind of array."""

import numpy as np

import manymat

CALLS = {
    "inv": lambda a, b: manymat.inv(a, return_info=True),
    "solve": lambda a, b: manymat.solve(a, b),
    "solve, vector": lambda a, b: manymat.solve(a, b[0, :, 0], check=False),
    "solve, shared": lambda a, b: manymat.solve(a[0], b),
    "det": lambda a, b: manymat.det(a[0]),
    "slogdet": lambda a, b: manymat.slogdet(a),
    "lu": lambda a, b: manymat.lu_solve(manymat.lu_factor(a), b, trans=1),
    "cholesky": lambda a, b: manymat.cho_solve((manymat.cholesky(a, upper=True), False), b),
    "solve_triangular": lambda a, b: manymat.solve_triangular(a, b, lower=True),
    "matmul": lambda a, b: manymat.matmul(b[0, :, 0], a),
    "qr": lambda a, b: manymat.qr(b),
    "qr, raw": lambda a, b: manymat.qr(b, mode="raw"),
    "eigh": lambda a, b: manymat.eigh(a, return_info=True),
    "eigvalsh": lambda a, b: manymat.eigvalsh(a, "U"),
    "svd": lambda a, b: manymat.svd(b),
    "svdvals": lambda a, b: manymat.svdvals(b),
    "pinv": lambda a, b: manymat.pinv(b, rtol=a[:, 0, 0] * 1e-9),
    "lstsq": lambda a, b: manymat.lstsq(b, a),
}


def inputs_for(count):
    """Positive definite 3 x 3 matrices, and 3 x 2 ones."""
    a, b = (np.random.default_rng(count).standard_normal((count, 3, k)) for k in (3, 2))
    return a @ a.swapaxes(1, 2) + np.eye(3), b
