"""Times each function on a batch and on ten times as many, and fails if that takes over 13 times.

python benchmarks/scaling.py cpu

On a virtual machine, the first touch of gigabytes of memory can take longer than the work.
"""

from __future__ import annotations

import argparse
import functools
from collections.abc import Callable, Sequence
from typing import Any

import manymat
from manymat._backends import Array
from manymat._bench.devices import Device, median_after_warm_up, open_device

# Ten, and room for noise.
MOST_RATIO = 13
FUNCTIONS: dict[str, Callable[[Array], Any]] = {
    name: functools.partial(getattr(manymat, name), check=False)
    for name in ("inv", "det", "lu_factor", "qr", "cholesky", "eigh", "svd", "pinv")
} | {
    "solve": lambda a: manymat.solve(a, a, check=False),
    "solve_triangular": lambda a: manymat.solve_triangular(a, a, check=False),
    "lstsq": lambda a: manymat.lstsq(a, a[..., :1], check=False),
    "matmul": lambda a: manymat.matmul(a, a),
}


def seconds(device: Device, function: Callable[[Array], Any], n: int, count: int) -> float:
    a = device.random((count, n, n), "float64")
    a += (4 * n + 20) * device.xp.eye(n)
    return median_after_warm_up(lambda: device.seconds(lambda: function(a)))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("device", choices=("cpu", "gpu"))
    parser.add_argument("-n", type=int, default=4)
    parser.add_argument("--mebibytes", type=int, default=128, help="must be well over any cache")
    options = parser.parse_args(arguments)

    device, ratios = open_device(options.device), []
    count = (options.mebibytes << 20) // (8 * options.n**2)
    for name, function in FUNCTIONS.items():
        with device.prepared():
            few, many = (seconds(device, function, options.n, count * times) for times in (1, 10))
        ratios.append(many / few)
        print(f"{name:18}{ratios[-1]:5.1f}", flush=True)
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    raise SystemExit(main())
