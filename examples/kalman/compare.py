"""Times the tutorial's kernel beside the same update in PyTorch calls, on a GPU if there is one.

manymat generate examples/kalman/specs -o filters
PYTHONPATH=. python examples/kalman/compare.py
"""

from __future__ import annotations

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch import Tensor

STATES, MEASUREMENTS = 6, 3


def in_pytorch(x: Tensor, p: Tensor, z: Tensor, h: Tensor, r: Tensor) -> tuple[Tensor, Tensor]:
    hp = h @ p
    k = torch.linalg.solve_ex(hp @ h.mT + r, hp).result.mT  # does not wait for the device
    a = torch.eye(STATES, dtype=x.dtype, device=x.device) - k @ h
    x = x + (k @ (z[..., None] - h @ x[..., None]))[..., 0]
    return x, a @ p @ a.mT + k @ r @ k.mT


def microseconds(update: Callable[..., object], inputs: list[Tensor]) -> float:
    """The median of 5 rounds of 10 updates, on the host's clock."""

    def now() -> float:
        if inputs[0].is_cuda:
            torch.cuda.synchronize()
        return time.perf_counter()

    def one_round() -> float:
        start = now()
        for _ in range(10):
            update(*inputs)
        return (now() - start) / 10

    return statistics.median(one_round() for _ in range(5)) * 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filters", type=int, default=100_000)
    count, kalman = parser.parse_args().filters, importlib.import_module("filters").kalman
    device, agrees = "cuda" if torch.cuda.is_available() else "cpu", True
    torch.manual_seed(0)
    for dtype in (torch.float32, torch.float64):
        shapes = [(STATES,), (STATES, STATES), (MEASUREMENTS,), (MEASUREMENTS, STATES)]
        shapes.append((MEASUREMENTS, MEASUREMENTS))
        x, p, z, h, r = (torch.randn(count, *s, dtype=dtype, device=device) for s in shapes)
        p, r = (a @ a.mT / 8 + torch.eye(a.shape[-1], device=device) for a in (p, r))
        expected = in_pytorch(x, p, z, h, r)
        kalman(x, p, z, h, r)
        error = max((a - b).abs().max() for a, b in zip((x, p), expected, strict=True))
        agrees &= bool(error < 1000 * torch.finfo(dtype).eps)
        ours, theirs = (microseconds(update, [x, p, z, h, r]) for update in (kalman, in_pytorch))
        print(f"{dtype} on {device}: {ours:.0f} us, PyTorch {theirs:.0f} us: {theirs / ours:.1f}x")
    print("The results agree." if agrees else "THE RESULTS DO NOT AGREE.")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
