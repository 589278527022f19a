"""Fits A exp(-t / T) + C in each pixel by Levenberg and Marquardt's method, as one kernel.

The Jacobian comes from the model, and each pixel takes as many steps as it needs.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from scipy.optimize import least_squares

import manymat

Array = Any

TIMES = np.linspace(0, 5, 16)


def misfit(parameters: Array, signal: Array) -> Array:
    amplitude, lifetime, floor = parameters
    return amplitude * np.exp(-TIMES / lifetime) + floor - signal


@manymat.fuse("(t)->(3),()")
def fit(signal: Array) -> tuple[Array, Array]:
    """The parameters, and the number of steps."""

    def improved(state: tuple[Array, ...]) -> tuple[Array, ...]:
        x, damping, _, steps = state
        r, j = misfit(x, signal), manymat.jacobian(misfit)(x, signal)
        gram = j.T @ j
        change = np.linalg.solve(gram + damping * np.diag(np.diag(gram)), -j.T @ r)
        is_better = np.sum(misfit(x + change, signal) ** 2) < r @ r
        damping = np.where(is_better, damping / 5, damping * 4)
        return np.where(is_better, x + change, x), damping, np.linalg.norm(change), steps + 1

    guess = np.array([signal[0] - signal[-1], 1, signal[-1]])
    start = guess, 0.01, np.inf, 0
    x, _, _, steps = manymat.while_loop(lambda state: state[2] > 1e-7, improved, start, 200)
    return x, steps


rng = np.random.default_rng(0)
true = rng.uniform([0.5, 0.4, 0], [2, 2, 0.3], (256, 256, 3))
signals = misfit(np.moveaxis(true, -1, 0)[..., None], rng.normal(0, 0.01, (256, 256, len(TIMES))))
found, steps = fit(signals)
print(f"{steps.size:,} pixels took from {steps.min():.0f} to {steps.max():.0f} steps")

pixels = [tuple(pixel) for pixel in rng.integers(256, size=(20, 2))]
scipys = [
    least_squares(misfit, true[p], args=(signals[p],), ftol=1e-14, gtol=1e-14).x for p in pixels
]
error = abs(np.array([found[p] for p in pixels]) - scipys).max()
print(f"Largest difference from SciPy's least_squares in 20 pixels: {error:.1e}")
print("The results agree." if error < 1e-6 else "THE RESULTS DO NOT AGREE.")
sys.exit(int(not error < 1e-6))
