"""Times the host's share of a call, for each kind of array, beside a peer in the same run.

Exits with 1 if a ratio is over its limit. The GPU's rows need CuPy, PyTorch and JAX.
"""

from __future__ import annotations

import argparse
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

import manymat
from manymat._backends import Array

Call = Callable[[], object]

_ROUNDS, _CALLS = 15, 300
MATRICES = (np.random.default_rng(0).standard_normal((500, 4, 4)) + 4 * np.eye(4)).astype("f4")


class Row(NamedTuple):
    what: str
    ours: float
    peer: float
    limit: float  # of the ratio


def in_turns(ours: Call, peer: Call, wait: Call = lambda: None, calls: int = _CALLS) -> list[float]:
    """The median seconds for a call of each, queued back to back."""

    def seconds(call: Call) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    rounds = [(seconds(ours), seconds(peer)) for _ in range(_ROUNDS + 1)]
    return [statistics.median(each) for each in zip(*rounds[1:], strict=True)]


@manymat.fuse("(n,n),(n)->(n)")
def shifted_solve(a: Array, b: Array) -> Array:
    return np.linalg.solve(a + np.eye(len(a)), b)


def beside_solve(kind: str, a: Array, wait: Call) -> Row:
    b = a[0, 0] + 0
    ours, peer = in_turns(
        lambda: shifted_solve(a, b, check=False), lambda: manymat.solve(a, b, check=False), wait
    )
    return Row(f"a fused function of {kind}; solve", ours, peer, 1.5)


def on_cpu() -> Iterator[Row]:
    a, b = MATRICES[0, :3, :3].astype(float), np.ones(3)
    ours, peer = in_turns(lambda: manymat.inv(a), lambda: np.linalg.inv(a))
    yield Row("one 3 x 3 inv; NumPy", ours, peer, 1.5)
    ours, peer = in_turns(lambda: manymat.solve(a, b), lambda: np.linalg.solve(a, b))
    yield Row("one 3 x 3 solve; NumPy", ours, peer, 1.5)

    yield beside_solve("NumPy's", MATRICES[:100], lambda: None)

    manymat.inv(MATRICES)
    batches = [MATRICES[:count] for count in range(20, 20 + 10 * (_ROUNDS + 1))]
    new, again = iter(batches), iter(batches)
    ours, peer = in_turns(
        lambda: manymat.inv(next(new)), lambda: manymat.inv(next(again)), calls=10
    )
    yield Row("a new batch size; the same again", ours, peer, 2)


def on_cupy() -> Iterator[Row]:
    import cupy

    a = cupy.asarray(MATRICES[:100])
    idle = cupy.RawKernel('extern "C" __global__ void idle(float* a, float* x) {}', "idle")
    ours, peer = in_turns(
        lambda: manymat.inv(a),
        lambda: idle((1,), (128,), (a, cupy.empty(a.shape, a.dtype))),
        cupy.cuda.Device().synchronize,
    )
    yield Row("checked inv of CuPy's; an empty launch", ours, peer, 3.5)
    yield beside_solve("CuPy's", a, cupy.cuda.Device().synchronize)


def on_torch() -> Iterator[Row]:
    import torch

    a = torch.tensor(MATRICES[:100], device="cuda")
    leaf, wait = a.clone().requires_grad_(), torch.cuda.synchronize
    ours, peer = in_turns(lambda: manymat.inv(a, check=False), lambda: torch.linalg.inv_ex(a), wait)
    yield Row("unchecked inv of a tensor; inv_ex", ours, peer, 0.4)
    ours, peer = in_turns(lambda: manymat.matmul(a, a), lambda: torch.matmul(a, a), wait)
    yield Row("matmul of tensors; PyTorch", ours, peer, 1.6)
    yield beside_solve("tensors", a, wait)

    def with_backward(inv: Callable[[Array], Array]) -> Call:
        return lambda: inv(leaf).sum().backward()

    ours, peer = in_turns(with_backward(manymat.inv), with_backward(torch.linalg.inv), wait)
    yield Row("inv and its backward pass; PyTorch", ours, peer, 1)
    unchecked = with_backward(lambda x: manymat.inv(x, check=False))
    ours, peer = in_turns(unchecked, with_backward(lambda x: torch.linalg.inv_ex(x)[0]), wait)
    yield Row("the same, unchecked; inv_ex", ours, peer, 1)


def on_jax() -> Iterator[Row]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    a, steps = jax.numpy.asarray(MATRICES[:100]), 100

    def waiting(function: Callable[[Array], Array]) -> Call:
        compiled = jax.jit(function)
        return lambda: compiled(a).block_until_ready()

    def scanned(inv: Callable[[Array], Array]) -> Call:
        return waiting(lambda a: jax.lax.scan(lambda x, _: (inv(x), None), a, length=steps)[0])

    ours, peer = in_turns(waiting(manymat.inv), waiting(jax.numpy.linalg.inv), calls=100)
    yield Row("inv in jax.jit; JAX", ours, peer, 1)
    ours, peer = in_turns(scanned(manymat.inv), scanned(jax.numpy.linalg.inv), calls=3)
    yield Row("inv in each step of lax.scan; JAX", ours / steps, peer / steps, 1)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("device", choices=("cpu", "gpu"))
    on_gpu = parser.parse_args(arguments).device == "gpu"

    print(f"{'Microseconds':42}{'ours':>8}{'peer':>8}{'ratio':>8}{'limit':>8}")
    is_missed = False
    for rows in (on_cpu, on_cupy, on_torch, on_jax)[: 4 if on_gpu else 1]:
        for what, ours, peer, limit in rows():
            is_missed |= ours > limit * peer
            print(
                f"{what:42}{1e6 * ours:8.1f}{1e6 * peer:8.1f}{ours / peer:8.2f}{limit:8}",
                flush=True,
            )
    return int(is_missed)


if __name__ == "__main__":
    raise SystemExit(main())
