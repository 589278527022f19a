"""Volumes and gradients on 162,000 tetrahedra, stored as finite-element codes like them: with the
element's index last. manymat reads and writes that layout in place."""

from __future__ import annotations

import itertools
import sys

import numpy as np

import manymat

CELLS = 30

# A unit cube's grid with its inner nodes shaken, and each cell cut into six tetrahedra.
nodes = np.mgrid[0 : 1 : (CELLS + 1) * 1j, 0 : 1 : (CELLS + 1) * 1j, 0 : 1 : (CELLS + 1) * 1j]
shake = np.random.default_rng(0).uniform(-0.15, 0.15, (3, *[CELLS - 1] * 3)) / CELLS
nodes[:, 1:-1, 1:-1, 1:-1] += shake
cells = np.indices([CELLS] * 3).reshape(3, -1)
paths = [
    np.vstack([[0, 0, 0], np.eye(3, dtype=int)[[*order]].cumsum(0)])
    for order in itertools.permutations(range(3))
]
corners = np.array(
    [
        np.hstack([nodes[(slice(None), *(cells + path[k, :, None]))] for path in paths])
        for k in range(4)
    ]
)

jacobians = corners[1:] - corners[0]  # (edge, coordinate, element)
inverses = np.empty_like(jacobians)
volumes = abs(manymat.det(np.moveaxis(jacobians, -1, 0))) / 6
manymat.inv(np.moveaxis(jacobians, -1, 0), out=np.moveaxis(inverses, -1, 0))

# The elements fill the cube, and they reproduce a linear field's gradient exactly.
slope = np.array([1.0, -2.0, 3.0])
field = np.einsum("c,kce->ke", slope, corners)
gradients = np.einsum("cke,ke->ec", inverses, field[1:] - field[0])
error = max(abs(volumes.sum() - 1), abs(gradients - slope).max())
print(f"{volumes.size:,} elements of total volume {volumes.sum():.12f}; largest error {error:.1e}")
print("The results agree." if error < 1e-12 else "THE RESULTS DO NOT AGREE.")
sys.exit(int(not error < 1e-12))
