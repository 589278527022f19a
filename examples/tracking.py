"""Tracks many targets with a Kalman filter each. The whole filter, of 1000 steps, is one kernel.

A target drifts in a plane, and its position is measured with noise of its own strength.
"""

from __future__ import annotations

import argparse
import sys
from typing import Any

import numpy as np

import manymat

Array = Any

STEPS, INTERVAL = 1000, 0.1
# The state is two positions and two velocities.
MOTION = np.kron([[1, INTERVAL], [0, 1]], np.eye(2))
DRIFT = 0.04 * np.kron([[INTERVAL**3 / 3, INTERVAL**2 / 2], [INTERVAL**2 / 2, INTERVAL]], np.eye(2))
SENSOR = np.eye(2, 4)


@manymat.fuse("(t,2),()->(t,4),()")
def track(positions: Array, noise: Array) -> tuple[Array, Array]:
    """Each step's estimate, and the logarithm of the measurements' likelihood."""

    def step(state: tuple[Array, Array, Array], z: Array) -> tuple[Any, Array]:
        x, p, likelihood = state
        x, p = MOTION @ x, MOTION @ p @ MOTION.T + DRIFT
        surprise, s = z - SENSOR @ x, SENSOR @ p @ SENSOR.T + noise**2 * np.eye(2)
        gain = np.linalg.solve(s, SENSOR @ p).T
        x, p = x + gain @ surprise, p - gain @ s @ gain.T
        misfit = surprise @ np.linalg.solve(s, surprise) + np.linalg.slogdet(s)[1]
        return (x, p, likelihood - misfit / 2 - np.log(2 * np.pi)), x

    (_, _, likelihood), estimates = manymat.scan(step, (np.zeros(4), np.eye(4), 0.0), positions)
    return estimates, likelihood


def all_at_once(positions: Array, noise: float) -> tuple[Array, float]:
    """The last estimate and the likelihood, from the joint Gaussian of one axis's measurements."""
    t = INTERVAL * np.arange(1, STEPS + 1)
    early, late = np.minimum.outer(t, t), np.maximum.outer(t, t)
    of_positions = 1 + early * late + 0.04 * early**2 * (3 * late - early) / 6
    with_last_velocity = t + 0.04 * t**2 / 2
    covariance = of_positions + noise**2 * np.eye(STEPS)
    weights = np.linalg.solve(covariance, positions)
    misfit = (positions * weights).sum() + 2 * np.linalg.slogdet(2 * np.pi * covariance)[1]
    return np.concatenate([of_positions[-1] @ weights, with_last_velocity @ weights]), -misfit / 2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=2000)
    rng, count = np.random.default_rng(0), max(1, parser.parse_args().targets)
    velocities = rng.normal(0, 0.2 * INTERVAL**0.5, (count, STEPS, 2)).cumsum(1)
    true, noise = INTERVAL * velocities.cumsum(1), rng.uniform(0.5, 2, count)
    positions = true + noise[:, None, None] * rng.standard_normal(true.shape)

    estimates, likelihoods = track(positions, noise)
    before, after = ((x[..., :2] - true).std() for x in (positions, estimates))
    print(f"{count:,} targets, {STEPS} steps: the error falls from {before:.2f} to {after:.2f}")
    last, likelihood = all_at_once(positions[-1], noise[-1])
    error = max(abs(estimates[-1, -1] - last).max(), abs(likelihoods[-1] / likelihood - 1))
    print(f"Largest difference from one large Gaussian: {error:.1e}")
    print("The results agree." if error < 1e-7 else "THE RESULTS DO NOT AGREE.")
    return int(not error < 1e-7)


if __name__ == "__main__":
    sys.exit(main())
