"""Stiff chemistry in 100,000 cells at once, as one kernel: 30 implicit steps of order 8.

The mechanism is HIRES (Schäfer, 1975), a model of how light steers a plant's growth, and a standard
test for stiff solvers. Each cell has its own rate for the one nonlinear reaction. The method is
Shampine and Reichelt's second-order Rosenbrock formula.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

import manymat

Array = Any  # NumPy's or CuPy's

LINEAR = np.array(
    [
        [-1.71, 0.43, 8.32, 0, 0, 0, 0, 0],
        [1.71, -8.75, 0, 0, 0, 0, 0, 0],
        [0, 0, -10.03, 0.43, 0.035, 0, 0, 0],
        [0, 8.32, 1.71, -1.12, 0, 0, 0, 0],
        [0, 0, 0, 0, -1.745, 0.43, 0.43, 0],
        [0, 0, 0, 0.69, 1.71, -0.43, 0.69, 0],
        [0, 0, 0, 0, 0, 0, -1.81, 0],
        [0, 0, 0, 0, 0, 0, 1.81, 0],
    ]
)
SOURCE = np.array([0.0007, 0, 0, 0, 0, 0, 0, 0])
BINDING = np.array([0.0, 0, 0, 0, 0, -1, 1, -1])  # species 6 and 8 combine to form 7
START = np.array([1, 0, 0, 0, 0, 0, 0, 0.0057])
TIMES = 5 * np.linspace(0, 1, 31) ** 2  # short steps first, while the fast species settle
GAMMA = 1 / (2 + np.sqrt(2))

# Thirty second-order steps come this close to the exact concentrations, which start at 1.
TRUNCATION_ERROR = 1e-3


def slope(y: Array, rate: Array) -> Array:
    """Of one cell's concentrations, or of a batch's."""
    return y @ LINEAR.T + SOURCE + rate * y[..., 5:6] * y[..., 7:8] * BINDING


@manymat.fuse("()->(8)")
def integrate(rate: Array) -> Array:
    def step(y: Array, h: Array) -> tuple[Array, None]:
        w = np.eye(8) - GAMMA * h * manymat.jacobian(slope)(y, rate)
        k1 = np.linalg.solve(w, slope(y, rate))
        k2 = np.linalg.solve(w, slope(y + h / 2 * k1, rate) - k1) + k1
        return y + h * k2, None

    return manymat.scan(step, START, np.diff(TIMES))[0]


def in_numpy(rates: Array) -> Array:
    """The same steps on the whole batch, with the Jacobian by hand."""
    y, rates = np.tile(START, (len(rates), 1)), rates[:, None]
    for h in np.diff(TIMES):
        w = np.tile(np.eye(8) - GAMMA * h * LINEAR, (len(y), 1, 1))
        w[:, 5:, 5] -= GAMMA * h * rates * y[:, 7:8] * BINDING[5:]
        w[:, 5:, 7] -= GAMMA * h * rates * y[:, 5:6] * BINDING[5:]
        k1 = np.linalg.solve(w, slope(y, rates)[..., None])[..., 0]
        k2 = np.linalg.solve(w, (slope(y + h / 2 * k1, rates) - k1)[..., None])[..., 0] + k1
        y += h * k2
    return y


def timed(name: str, function: Callable[[Array], Array], rates: Array) -> Array:
    function(rates[:2])  # compiles the kernel
    start = time.perf_counter()
    y = function(rates)  # a checked call waits for the device
    print(f"  {name:<20} {time.perf_counter() - start:8.4f} s")
    return y if isinstance(y, np.ndarray) else y.get()


def radau(rate: float) -> Array:
    ends = TIMES[[0, -1]]
    return solve_ivp(lambda _, y: slope(y, rate), ends, START, "Radau", rtol=1e-9, atol=1e-12).y[
        :, -1
    ]


def best_device() -> tuple[str, Any]:
    try:
        import cupy

        if cupy.cuda.is_available():
            return "GPU", cupy
    except (ImportError, RuntimeError):
        pass
    return "CPU", np


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=100_000)
    count = max(1, parser.parse_args().cells)
    rates = 280 * np.random.default_rng(0).uniform(0.5, 1.5, count)
    device, xp = best_device()

    print(f"HIRES in {count:,} cells, {len(TIMES) - 1} implicit steps", flush=True)
    ours = timed(f"manymat on the {device}", integrate, xp.asarray(rates))
    numpys = timed("NumPy on the CPU", in_numpy, rates)

    checked = np.linspace(0, count - 1, 8, dtype=int)
    from_radau = abs(ours[checked] - [radau(rate) for rate in rates[checked]]).max()
    from_numpy = abs(ours - numpys).max()
    print(f"Largest difference from SciPy's Radau in {len(checked)} cells: {from_radau:.1e}")
    print(f"Largest difference from NumPy in all cells:       {from_numpy:.1e}")
    agrees = from_radau < TRUNCATION_ERROR and from_numpy < 1e-12
    print("The results agree." if agrees else "THE RESULTS DO NOT AGREE.")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
