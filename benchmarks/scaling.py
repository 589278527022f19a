"""Times each function on a batch and on ten times as many, and fails if that takes over 13 times.

python benchmarks/scaling.py cpu

On a virtual machine, the first touch of gigabytes of memory can take longer than the work.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from manymat._bench.case import Case
from manymat._bench.devices import Device, median_after_warm_up, open_device
from manymat._bench.shapes import Shape
from manymat._linalg.calls import PUBLIC_CALLS

# Ten, and room for noise.
MOST_RATIO = 13


def seconds(device: Device, operation: str, n: int, size: int) -> float:
    call = Case(device, operation, "float64", Shape(n, n), size).call()
    return median_after_warm_up(lambda: device.seconds(call))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("device", choices=("cpu", "gpu"))
    parser.add_argument("-n", type=int, default=4)
    parser.add_argument("--mebibytes", type=int, default=128, help="must be well over any cache")
    options = parser.parse_args(arguments)

    device, ratios = open_device(options.device), []
    size = options.mebibytes << 20
    for name in PUBLIC_CALLS:
        with device.prepared():
            few, many = (seconds(device, name, options.n, size * times) for times in (1, 10))
        ratios.append(many / few)
        print(f"{name:18}{ratios[-1]:5.1f}", flush=True)
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    raise SystemExit(main())
