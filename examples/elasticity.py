"""A neo-Hookean solid's stress and its tangent, at 100,000 points, from its energy alone."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

import manymat

Array = Any


def energy(f: Array, mu: Array, lam: Array) -> Array:
    """Of the deformation gradient, and Lamé's parameters."""
    swelling = np.log(np.linalg.det(f))
    return mu / 2 * (np.sum(f * f) - 3) - mu * swelling + lam / 2 * swelling**2


@manymat.fuse("(3,3),(),()->(3,3),(3,3,3,3)")
def stress_and_tangent(f: Array, mu: Array, lam: Array) -> tuple[Array, Array]:
    stress = manymat.jacobian(energy)
    return stress(f, mu, lam), manymat.jacobian(stress)(f, mu, lam)


f, mu, lam = np.eye(3) + np.random.default_rng(0).uniform(-0.2, 0.2, (100_000, 3, 3)), 0.4, 1.2
stress, tangent = stress_and_tangent(f, mu, lam)

# The same by hand.
g, factor = np.linalg.inv(f).mT, (lam * np.log(np.linalg.det(f)) - mu)[:, None, None]
by_hand = mu * np.einsum("ik,jl->ijkl", np.eye(3), np.eye(3))
by_hand = (
    by_hand + lam * np.einsum("nij,nkl->nijkl", g, g) - np.einsum("nil,nkj->nijkl", factor * g, g)
)
error = max(abs(stress - mu * f - factor * g).max(), abs(tangent - by_hand).max())
print(f"Largest difference from the closed forms at {len(f):,} points: {error:.1e}")
print("The results agree." if error < 1e-12 else "THE RESULTS DO NOT AGREE.")
sys.exit(int(not error < 1e-12))
