"""Times large batches on a GPU whose targets are ratios to other calls. Needs CuPy and PyTorch.

Exits with 1 if a ratio is over its limit.
"""

from __future__ import annotations

import argparse
import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

import manymat
from manymat._backends import Array
from manymat._bench.case import Case
from manymat._bench.devices import Gpu, median_after_warm_up
from manymat._bench.shapes import Shape

Call = Callable[[], object]
_MEBIBYTE = 2**20
_BALLASTS = 4  # autograd may take a millisecond to queue a backward pass


class Row(NamedTuple):
    what: str
    ours: Call
    other: Call
    limit: float  # of the ratio


def square(device: Gpu, operation: str, dtype: str, n: int, mebibytes: int = 32) -> Case:
    return Case(device, operation, dtype, Shape(n, n), mebibytes * _MEBIBYTE)


def backward(device: Gpu, dtype: str) -> Iterator[Row]:
    import torch

    def backward_of(function: Callable[..., Array], case: Case) -> Call:
        inputs = [torch.from_dlpack(x).requires_grad_() for x in case.inputs]
        result = function(*inputs)
        gradient = torch.randn_like(result)
        return lambda: torch.autograd.grad(result, inputs, gradient, retain_graph=True)

    for name in ("inv", "solve", "cholesky"):
        ours = functools.partial(getattr(manymat, name), check=False)
        for n in (4, 8, 16, 32):
            case = square(device, name, dtype, n, 128)
            passes = backward_of(ours, case), backward_of(getattr(torch.linalg, name), case)
            yield Row(f"backward pass of {name} {n}; PyTorch's", *passes, 1 / 3)


def spectral(device: Gpu, dtype: str) -> Iterator[Row]:
    bases = {"eig": "eigh", "sqrtmh": "eigh", "eigh_pencil": "eigh", "polar": "svd"}
    for name, base in bases.items():
        for n in (3, 8, 16, 32):
            calls = square(device, name, dtype, n).call(), square(device, base, dtype, n).call()
            yield Row(f"{name} {n}; {base}", *calls, 8 if name == "eig" else 1.4)


def exponential(device: Gpu, dtype: str) -> Iterator[Row]:
    import torch

    for n in (3, 8, 16, 32, 64):
        case = square(device, "expm", dtype, n)
        theirs = functools.partial(torch.linalg.matrix_exp, torch.from_dlpack(case.inputs[0]))
        yield Row(f"expm {n}; PyTorch's", case.call(), theirs, 1 / 10 if n <= 16 else 1 / 3)


def ragged(device: Gpu, dtype: str) -> Iterator[Row]:
    count, orders = 2000, range(1, 65)
    uniform = [device.random((count, n, n), dtype) for n in orders]
    shuffled = np.random.default_rng(0).permutation(np.repeat(orders, count))
    data = device.random((int((shuffled**2).sum()),), dtype)
    mixed = manymat.Ragged(data, np.column_stack([shuffled, shuffled]))

    yield Row(
        "inv of a Ragged, 1 to 64; each order",
        lambda: manymat.inv(mixed, check=False),
        lambda: [manymat.inv(x, check=False) for x in uniform],
        1.5,
    )


GROUPS = {rows.__name__: rows for rows in (backward, spectral, exponential, ragged)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float64"])
    options, device, is_missed = parser.parse_args(), Gpu(), False

    print(f"{device.name}\n{'Milliseconds':56}{'ours':>8}{'other':>8}{'ratio':>8}{'limit':>8}")
    for group in options.groups:
        for dtype in options.dtypes:
            for what, *calls, limit in GROUPS[group](device, dtype):
                ours, other = (
                    1e3 * median_after_warm_up(functools.partial(device.seconds, call, _BALLASTS))
                    for call in calls
                )
                is_missed |= ours > limit * other
                figures = f"{ours:8.3f}{other:8.3f}{ours / other:8.3f}{limit:8.3f}"
                print(f"{dtype + ' ' + what:56}{figures}", flush=True)
    return int(is_missed)


if __name__ == "__main__":
    raise SystemExit(main())
