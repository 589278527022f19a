"""A stiff integrator in JAX: written for one reactor, and then mapped, scanned and compiled.

The mechanism is Robertson's (1966), with a rate of its own in each reactor. The method is that of
hires.py.
"""

from __future__ import annotations

import argparse
import functools
import sys
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.integrate import solve_ivp

import manymat

jax.config.update("jax_enable_x64", True)

START = np.array([1.0, 0, 0])
TIMES = np.concatenate([[0], np.geomspace(1e-6, 100, 200)])
GAMMA = 1 / (2 + np.sqrt(2))
TRUNCATION_ERROR = 1e-4


def slope(y: Array, rate: Array) -> Array:
    made, lost = rate * y[0] - 1e4 * y[1] * y[2], 3e7 * y[1] ** 2
    return jnp.stack([-made, made - lost, lost])


def integrate(solve: Callable[[Array, Array], Array], rate: Array) -> Array:
    def step(y: Array, h: Array) -> tuple[Array, None]:
        w = jnp.eye(3) - GAMMA * h * jax.jacfwd(slope)(y, rate)
        k1 = solve(w, slope(y, rate))
        k2 = solve(w, slope(y + h / 2 * k1, rate) - k1) + k1
        return y + h * k2, None

    return jax.lax.scan(step, START, np.diff(TIMES))[0]


def radau(rate: float) -> Array:
    compiled = jax.jit(slope)
    ends = TIMES[[0, -1]]
    return solve_ivp(lambda _, y: compiled(y, rate), ends, START, "Radau", rtol=1e-8).y[:, -1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    rates = jnp.linspace(0.02, 0.06, max(1, parser.parse_args().count))

    print(
        f"{len(rates):,} reactors, {len(TIMES) - 1} steps, on the {jax.default_backend().upper()}"
    )
    results = []
    for name, solve in (("manymat.solve", manymat.solve), ("jnp.linalg.solve", jnp.linalg.solve)):
        run = jax.jit(jax.vmap(functools.partial(integrate, solve)))
        run(rates).block_until_ready()  # compiles
        began = time.perf_counter()
        results.append(run(rates).block_until_ready())
        print(f"  {name:<18}{time.perf_counter() - began:8.4f} s")

    from_jax = abs(results[0] - results[1]).max()
    from_radau = max(abs(results[0][i] - radau(float(rates[i]))).max() for i in (0, -1))
    print(f"Largest difference from JAX: {from_jax:.1e}; from SciPy's Radau: {from_radau:.1e}")
    agrees = from_jax < 1e-10 and from_radau < TRUNCATION_ERROR
    print("The results agree." if agrees else "THE RESULTS DO NOT AGREE.")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
