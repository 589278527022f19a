"""Fits a rotation to each of many point clouds, by gradient descent through the SVD, in PyTorch.

A free 3 x 3 matrix is projected on the nearest rotation, as a network that predicts poses does.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import manymat

STEPS = 200


def nearest_rotation(svd: Callable[[Tensor], Any], free: Tensor) -> Tensor:
    u, _, vh = svd(free)
    # u @ vh may be a reflection. Its determinant is 1 or -1, and so needs no gradient.
    x, y, z = (u @ vh).detach().unbind(-1)
    sign = (torch.linalg.cross(x, y) * z).sum(-1).sign()
    return torch.cat([u[..., :2], u[..., 2:] * sign[..., None, None]], -1) @ vh


def fit(svd: Callable[[Tensor], Any], start: Tensor, moments: Tensor, steps: int) -> Tensor:
    free = start.clone().requires_grad_()
    descent = torch.optim.SGD([free], lr=1.0)
    for _ in range(steps):
        descent.zero_grad()
        # The mean of |R p - q|^2 over a cloud, less a constant.
        (-2 * (nearest_rotation(svd, free) * moments).sum()).backward()
        descent.step()
    return nearest_rotation(svd, free.detach()).cpu()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    count, device = (
        max(1, parser.parse_args().count),
        "cuda" if torch.cuda.is_available() else "cpu",
    )

    torch.manual_seed(0)
    turns = torch.randn(count, 3, 3) / 3
    true = torch.linalg.matrix_exp(turns - turns.mT)
    points = torch.randn(count, 3, 50)
    moments = (true @ points @ points.mT / 50).to(device)
    # Singular values that are well apart: where two tie, the vectors have no gradient.
    start = torch.diag(torch.tensor([4.0, 3, 2], device=device)).repeat(count, 1, 1)

    print(f"{count:,} rotations, {STEPS} steps, on the {'CPU' if device == 'cpu' else 'GPU'}")
    errors = {}
    for name, svd in (("manymat.svd", manymat.svd), ("torch.linalg.svd", torch.linalg.svd)):
        fit(svd, start, moments, 1)  # compiles the kernels
        began = time.perf_counter()
        found = fit(svd, start, moments, STEPS)
        errors[name] = float((found - true).abs().max())
        print(f"  {name:<18}{time.perf_counter() - began:8.3f} s; largest error {errors[name]:.1e}")
    agrees = errors["manymat.svd"] < 1e-4
    print("The results agree." if agrees else "THE RESULTS DO NOT AGREE.")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
