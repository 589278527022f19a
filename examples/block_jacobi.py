"""Conjugate gradients, preconditioned by the inverses of diagonal blocks of mixed sizes."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

import manymat


def stiff_system(sizes: Any, rng: np.random.Generator) -> Any:
    """Unknowns are coupled strongly within a block, and weakly between blocks."""
    roots = [rng.standard_normal((n, n)) * np.geomspace(1, 30, n) for n in sizes]
    within = scipy.sparse.block_diag([x @ x.T + np.eye(len(x)) for x in roots])
    n = within.shape[0]
    between = scipy.sparse.diags([-0.5, 1, -0.5], [-20, 0, 20], (n, n))
    return (within + between).tocsr()


def diagonal_blocks(matrix: Any, sizes: Any) -> manymat.Ragged:
    entries, block_of = matrix.tocoo(), np.repeat(np.arange(len(sizes)), sizes)
    is_inside = block_of[entries.row] == block_of[entries.col]
    block = block_of[entries.row[is_inside]]
    first, start = (np.cumsum(x)[block] - x[block] for x in (sizes, sizes**2))
    data = np.zeros((sizes**2).sum())
    places = (
        start + (entries.row[is_inside] - first) * sizes[block] + entries.col[is_inside] - first
    )
    data[places] = entries.data[is_inside]
    return manymat.Ragged(data, np.column_stack([sizes, sizes]))


def solved(matrix: Any, b: Any, preconditioner: Any = None) -> tuple[Any, int]:
    steps: list[Any] = []
    x, _ = scipy.sparse.linalg.cg(matrix, b, rtol=1e-10, M=preconditioner, callback=steps.append)
    return x, len(steps)


def main() -> int:
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 9, 2000)
    matrix, b = stiff_system(sizes, rng), rng.standard_normal(sizes.sum())
    inverses = manymat.inv(diagonal_blocks(matrix, sizes))

    def precondition(residual: Any) -> Any:
        columns = manymat.Ragged(residual, np.column_stack([sizes, np.ones_like(sizes)]))
        return manymat.matmul(inverses, columns).data

    x, steps = solved(
        matrix, b, scipy.sparse.linalg.LinearOperator(matrix.shape, precondition, dtype=float)
    )
    plain, plain_steps = solved(matrix, b)
    print(f"{steps} steps with the preconditioner, and {plain_steps} without.")
    agree = np.allclose(x, plain, atol=1e-7)
    print("The results agree." if agree else "The results differ.")
    return int(not agree)


if __name__ == "__main__":
    raise SystemExit(main())
