"""Stiff chemistry in 100,000 cells at once: two batched 8 x 8 solves for each implicit step.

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


class Cells:
    def __init__(self, xp: Any, rates: Array) -> None:
        self.xp, self.rates = xp, xp.asarray(rates)[:, None]
        self.linear, self.source, self.binding = map(xp.asarray, (LINEAR, SOURCE, BINDING))

    def slope(self, y: Array) -> Array:
        bound = self.rates * y[:, 5:6] * y[:, 7:8]
        return y @ self.linear.T + self.source + bound * self.binding

    def step_matrix(self, y: Array, h: float) -> Array:
        """I - gamma h J, for the Jacobian J."""
        w = self.xp.empty((len(y), 8, 8))
        w[...] = self.xp.eye(8) - GAMMA * h * self.linear
        w[:, 5:, 5] -= GAMMA * h * self.rates * y[:, 7:8] * self.binding[5:]
        w[:, 5:, 7] -= GAMMA * h * self.rates * y[:, 5:6] * self.binding[5:]
        return w

    def integrate(self, solve: Callable[[Array, Array], Array], times: Array) -> Array:
        y = self.xp.tile(self.xp.asarray(START), (len(self.rates), 1))
        for h in np.diff(times):
            w = self.step_matrix(y, h)
            k1 = solve(w, self.slope(y)[..., None])[..., 0]
            k2 = solve(w, (self.slope(y + h / 2 * k1) - k1)[..., None])[..., 0] + k1
            y += h * k2
        return y


def timed(name: str, xp: Any, solve: Callable[[Array, Array], Array], rates: Array) -> Array:
    def now() -> float:
        if xp is not np:
            xp.cuda.Device().synchronize()
        return time.perf_counter()

    def timed_solve(a: Array, b: Array) -> Array:
        start = now()
        x = solve(a, b)
        in_solves.append(now() - start)
        return x

    cells = Cells(xp, rates)
    cells.integrate(solve, TIMES[:2])  # compiles the kernels
    in_solves: list[float] = []
    start = now()
    y = cells.integrate(timed_solve, TIMES)
    print(f"  {name:<20} {now() - start:7.3f} s, of which {sum(in_solves):7.3f} s in solves")
    return y if xp is np else y.get()


def radau(rate: float) -> Array:
    cell = Cells(np, [rate])
    solution = solve_ivp(
        lambda _, y: cell.slope(y[None])[0], TIMES[[0, -1]], START, "Radau", rtol=1e-9, atol=1e-12
    )
    return solution.y[:, -1]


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
    ours = timed(f"manymat on the {device}", xp, manymat.solve, rates)
    numpys = timed("NumPy on the CPU", np, np.linalg.solve, rates)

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
