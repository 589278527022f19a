"""Times whole steps of users' programs: fused, and in NumPy, `jax.jit` and `torch.compile`.

Exits with 1 if one misses its target: on a GPU in floors, and on a CPU against the best peer.
"""

from __future__ import annotations

import argparse
import functools
import importlib.util
import math
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import manymat
from manymat._backends import Array
from manymat._bench.devices import Cpu, Device, Gpu

_MOST_PROBLEMS = 1_000_000
_MOST_SECONDS_AT_FIRST = 5


class Program(NamedTuple):
    """Its function takes an array library first. It suits one problem, and a batch too."""

    function: Callable[..., Any]
    signature: str
    dtype: str
    inputs: list[tuple[int, ...]]  # one length stands for a positive definite matrix
    floors: float


def plus_identity(xp: Any, a: Array, multiple: float = 1) -> Array:
    where = {"device": a.device} if xp.__name__ == "torch" else {}
    return a + multiple * xp.eye(a.shape[-1], dtype=a.dtype, **where)


def kalman(xp: Any, mean: Array, covariance: Array, seen: Array, model: Array, noise: Array) -> Any:
    """An update, in Joseph's form."""
    cross = model @ covariance
    gain = xp.linalg.solve(cross @ model.mT + noise, cross).mT
    rest = plus_identity(xp, -(gain @ model))
    innovation = seen - model @ mean
    return mean + gain @ innovation, rest @ covariance @ rest.mT + gain @ noise @ gain.mT


def equaliser(xp: Any, channel: Array, noise: Array, received: Array) -> Array:
    """The symbols of least mean square error, in coloured noise."""
    matched = xp.linalg.solve(noise, channel).conj().mT
    return xp.linalg.solve(plus_identity(xp, matched @ channel), matched @ received)


def stress(xp: Any, deformation: Array) -> Array:
    """The first Piola-Kirchhoff stress of a neo-Hookean solid."""
    turned, swelling = xp.linalg.inv(deformation).mT, xp.log(xp.linalg.det(deformation))
    return 0.4 * (deformation - turned) + 1.2 * swelling[..., None, None] * turned


def gauss_newton(xp: Any, slopes: Array, misfit: Array) -> Array:
    return xp.linalg.solve(plus_identity(xp, slopes.mT @ slopes, 0.01), slopes.mT @ misfit)


def rosenbrock(xp: Any, rates: Array, state: Array) -> Array:
    """A step of two stages, for a linear system."""
    implicit = plus_identity(xp, -0.0171 * rates)
    first = xp.linalg.solve(implicit, rates @ state)
    second = xp.linalg.solve(implicit, rates @ (state + 0.01 * first) - 2 * first)
    return state + 0.015 * first + 0.005 * second


def logarithm(xp: Any, a: Array) -> Array:
    values, vectors = xp.linalg.eigh(a)
    return (vectors * xp.log(values)[..., None, :]) @ vectors.mT


def likelihood(xp: Any, times: Array, seen: Array) -> Array:
    """Of a Gaussian process: minus twice its logarithm, but for a constant."""
    kernel = plus_identity(xp, xp.exp(-((times - times.mT) ** 2)), 0.1)
    return (seen.mT @ xp.linalg.solve(kernel, seen))[..., 0, 0] + xp.linalg.slogdet(kernel)[1]


_UPDATE = "(n,k),(n,n),(m,k),(m,n),(m,m)->(n,k),(n,n)"
PROGRAMS = {
    "kalman 6x3": Program(kalman, _UPDATE, "float32", [(6, 1), (6,), (3, 1), (3, 6), (3,)], 1.8),
    "kalman 16x8": Program(kalman, _UPDATE, "float32", [(16, 1), (16,), (8, 1), (8, 16), (8,)], 4),
    "equaliser 16x4": Program(
        equaliser, "(m,n),(m,m),(m,k)->(n,k)", "complex64", [(16, 4), (16,), (16, 1)], 3.5
    ),
    "stress 3": Program(stress, "(n,n)->(n,n)", "float64", [(3,)], 1.3),
    "gauss-newton 64x6": Program(
        gauss_newton, "(m,n),(m,k)->(n,k)", "float32", [(64, 6), (64, 1)], 1.8
    ),
    "rosenbrock 32": Program(rosenbrock, "(n,n),(n,k)->(n,k)", "float64", [(32, 32), (32, 1)], 4.5),
    "logarithm 3": Program(logarithm, "(n,n)->(n,n)", "float32", [(3,)], 2.5),
    "likelihood 32": Program(likelihood, "(n,k),(n,k)->()", "float32", [(32, 1), (32, 1)], 70),
}


def fused(program: Program) -> Any:
    return manymat.fuse(program.signature)(functools.partial(program.function, np))


def inputs_for(program: Program, device: Device, size: int) -> list[Array]:
    """About so many bytes."""
    shapes = [(shape[0], shape[-1]) for shape in program.inputs]
    each = sum(map(math.prod, shapes)) * np.dtype(program.dtype).itemsize
    count, arrays = max(1, min(_MOST_PROBLEMS, size // each)), []
    for shape, given in zip(shapes, program.inputs, strict=True):
        x = device.random((count, *shape), program.dtype)
        if len(given) == 1:
            x = plus_identity(device.xp, manymat.matmul(x, x.conj().swapaxes(1, 2)) / shape[0])
        arrays.append(x)
    return arrays


def peers(program: Program, inputs: list[Array]) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Each call waits for its results."""
    is_on_host = isinstance(inputs[0], np.ndarray)
    if is_on_host:
        yield "NumPy", lambda: program.function(np, *inputs)
    if importlib.util.find_spec("jax"):
        import jax

        jax.config.update("jax_enable_x64", True)
        jitted = jax.jit(functools.partial(program.function, jax.numpy))
        arrays = [jax.numpy.asarray(x) if is_on_host else jax.numpy.from_dlpack(x) for x in inputs]
        yield "jax.jit", lambda: jax.block_until_ready(jitted(*arrays))
    if importlib.util.find_spec("torch") and not is_on_host:
        import torch

        compiled = torch.compile(lambda *x: program.function(torch, *x), dynamic=False)
        tensors = list(map(torch.from_dlpack, inputs))
        yield "torch.compile", lambda: (compiled(*tensors), torch.cuda.synchronize())


def seconds_for(call: Callable[[], object], wait: Callable[[], object], calls: int) -> float:
    """The median of 5 rounds of calls, queued back to back."""
    rounds = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        rounds.append((time.perf_counter() - start) / calls)
    return statistics.median(rounds[1:])


def meets_target(name: str, device: Device, size: int, has_peers: bool) -> bool:
    program, is_gpu = PROGRAMS[name], device.kind == "gpu"
    inputs, function = inputs_for(program, device, size), fused(program)
    wait = device.xp.cuda.Device().synchronize if is_gpu else lambda: None
    start = time.perf_counter()
    found = function(*inputs)
    first_call, results = time.perf_counter() - start, found if type(found) is tuple else (found,)

    wanted = program.function(np, *(x[:256].get() if is_gpu else x[:256] for x in inputs))
    for x, y in zip(results, wanted if type(wanted) is tuple else (wanted,), strict=True):
        error = abs((x[:256].get() if is_gpu else x[:256]) - y).max() / abs(y).max()
        if not error < 1000 * np.finfo(y.dtype).eps:
            raise SystemExit(f"{name} differs from NumPy by {error}")

    ours = seconds_for(lambda: function(*inputs, check=False), wait, 10 if is_gpu else 1)
    floors = ours * device.bandwidth(size) / sum(x.nbytes for x in (*inputs, *results))
    theirs = {}
    for who, call in peers(program, inputs) if has_peers else ():
        try:
            theirs[who] = seconds_for(call, wait, 1)
        except RuntimeError as error:  # PyTorch's eigh asks for 250 GiB
            print(f"{name:<18} {who} failed: {str(error).splitlines()[0][:60]}")
    largest = max(min(x.shape[1:]) if x.shape[-1] > 1 else 0 for x in inputs) or inputs[0].shape[1]
    least_gain = 4 if largest <= 8 else 1.5
    is_met = (
        floors <= program.floors
        if is_gpu
        else ours * least_gain <= min(theirs.values(), default=math.inf)
    )
    is_met &= first_call <= _MOST_SECONDS_AT_FIRST
    print(
        f"{name:<18} {ours / len(inputs[0]) * 1e9:9.3f} ns {floors:7.2f} floors,",
        f"first call {first_call:4.1f} s",
        *(f" {who} {seconds / ours:.1f} x" for who, seconds in theirs.items()),
        "" if is_met else " MISSED",
        flush=True,
    )
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--mib", type=int, help="of input; default: 256, or 8 on a CPU")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    device = Gpu() if options.device == "gpu" else Cpu()
    size = (options.mib or (256 if options.device == "gpu" else 8)) * 2**20
    print(device.name)
    with device.prepared():
        met = [meets_target(name, device, size, not options.no_peers) for name in options.programs]
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
