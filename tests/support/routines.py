"""The generated routines, and which of their instances the tests take."""

import importlib
import pkgutil
from typing import NamedTuple

from manymat._commands.choices import sizes_for
from manymat._generated import bindings
from manymat._runtime import Routine, Row, tuning

from .c_library import specs

ROUTINES = {
    module.name: importlib.import_module(f"{bindings.__name__}.{module.name}").ROUTINE
    for module in pkgutil.iter_modules(bindings.__path__)
}

# For a row that takes any order: one that is prime and over 32 lanes, the least, and over a tile.
ANY_ORDERS = (37, 1, 70)
# A CPU's one row hides several ways to unroll and to exchange rows.
CPU_ORDERS = (1, 2, 3, 5, 9, 16, 17, 33, 64)
# Larger orders take the emulator too long for the sample; test_large.py has a few.
LARGEST_EMULATED = 70


class Choice(NamedTuple):
    routine: Routine
    target: str
    row: Row
    dtype: str
    n: int
    bucket: int | None = None  # the DIM of a padded instance, which takes this n

    @property
    def m(self):
        """Where it is compiled in on its own, it is n for an even n, and else some other."""
        first, last = self.row.sizes.get("m", (self.n, self.n))
        return (
            self.n
            if self.n % 2 == 0
            else last
            if self.n < last // 2 + 1
            else max(first, self.n - 2)
        )

    def instance(self, other_sizes=1):
        sizes = dict.fromkeys(self.routine.dims, other_sizes) | {"n": self.n}
        sizes |= {"m": self.m} if "m" in self.routine.kernels[self.row.kernel].dims else {}
        return self.routine.instance(self.target, self.row, self.dtype, sizes)

    def __str__(self):
        knobs = "x".join(map(str, self.row.knobs))
        bounds = [self.row.sizes[dim][1] for dim in self.routine.kernels[self.row.kernel].up_to]
        size = "x".join(map(str, bounds or [self.n]))
        size += f"-in-{self.bucket}" if self.bucket else ""
        return f"{self.routine.name}-{self.row.kernel}-{knobs}-{self.dtype}-{size}"


def choices(routine, target, kernel, dtype, every_order):
    """The rows for this kernel and dtype, at their edges or at every order that is compiled in."""
    found, has_dims = {}, bool(routine.kernels[kernel].dims)
    bounded = routine.kernels[kernel].up_to
    for row in routine.dispatch[target]:
        if row.kernel == kernel and dtype in (row.dtypes or routine.dtypes):
            first, last = row.sizes.get("n", (0, 2**31))
            if bounded and not has_dims:
                # A triangle's tests take one order, which should leave some padding.
                orders = [row.sizes[bounded[-1]][1] - 3 * (kernel == "sides")]
            elif has_dims and every_order:
                orders = range(first, last + 1)
            elif has_dims and target == "cpu":
                orders = [n for n in CPU_ORDERS if first <= n <= last]
            elif has_dims or last <= 32:
                orders = (first, last)
            else:
                orders = ANY_ORDERS if every_order else ANY_ORDERS[::2]
            if "m" in routine.kernels[kernel].dims and not every_order:
                orders = [n for n in (min(3, last - 1), last - 1, last) if n]
            for n in (n for n in orders if not routine.broken_limit(sizes_for(routine, n, {}))):
                found.setdefault(
                    (row.knobs, n, *map(row.sizes.get, bounded)),
                    Choice(routine, target, row, dtype, n),
                )
    return list(found.values())


def sample(routine, target, turn, largest=2**31):
    """One choice for every kernel and dtype. Another `turn` or routine takes others."""
    turn += list(ROUTINES).index(routine.name)
    for kernel in routine.kernels:
        for number, dtype in enumerate(routine.dtypes):
            pool = choices(routine, target, kernel, dtype, every_order=False)
            if kernel == "slabs":  # all its bounds are large, but it takes any order below them
                pool = [choice._replace(n=min(choice.n, largest)) for choice in pool]
            if pool := [choice for choice in pool if choice.n <= largest]:
                yield pool[(turn + 4 * number) % len(pool)]


def share_of_sample(routine, device):
    """A card takes the whole sample. The CPU and the emulators deal out two dtypes of each kernel:
    a real and a complex one, of different precisions."""
    if device == "gpu":
        yield from sample(routine, "gpu", 0)
        return
    on_cpu = {row.kernel for row in routine.dispatch["cpu"]}
    on_gpu = {row.kernel for row in routine.dispatch["gpu"]}
    if device == "cpu":
        chosen = sample(routine, "cpu", 0)
    else:
        chosen = sample(routine, "gpu", int(device[-2:]) // 10, LARGEST_EMULATED)
    for choice in chosen:
        kernel = choice.row.kernel
        players = ["wave32", "wave64"] * (kernel in on_gpu) + ["cpu"] * (kernel in on_cpu)
        turn = list(ROUTINES).index(routine.name) + list(routine.kernels).index(kernel)
        pair = (("float32", "complex128"), ("complex64", "float64"))[turn % 2]
        dealt = pair if len(routine.dtypes) > 2 else routine.dtypes
        hands = {dtype: players[(turn + n) % len(players)] for n, dtype in enumerate(dealt)}
        if hands.get(choice.dtype) == device:
            yield choice


def padded_sample(routine, device):
    """On an emulator, the GPU instances that the C library pads: each kernel in one dtype."""
    spec, turn = specs()[routine.name], list(ROUTINES).index(routine.name)
    if device != ("wave32", "wave64")[turn % 2] or not spec.c:
        return
    dtype = routine.dtypes[turn // 2 % len(routine.dtypes)]
    for kernel in spec.buckets["gpu"]:
        pool = choices(routine, "gpu", kernel, dtype, every_order=False)
        pool = [c._replace(n=max(c.n, 3)) for c in pool]
        pool = [c for c in pool if c.n < min(c.row.sizes["n"][1], LARGEST_EMULATED)]
        if not pool:  # the kernel is only the CPU's
            continue
        # Past 64 a matrix comes on chip in strips, which have padding code of their own.
        choice = pool[-1 if routine.name in ("getrf", "getri") else turn % min(len(pool), 4)]
        yield choice._replace(bucket=min(choice.n + 7, choice.row.sizes["n"][1]))


def small_instances(routine, architecture, dtype):
    """Those of fixed size that calls get up to order 64, with the entries that a thread has."""
    found, tuned = {}, tuning.rows_for(routine, architecture)
    for n in range(1, 65):
        sizes = sizes_for(routine, n, {})
        if not routine.broken_limit(sizes):
            row = routine.choose("gpu", dtype, sizes, tuned)
            kernel, (lanes, groups, *_) = routine.kernels[row.kernel], row.knobs
            if kernel.dims or kernel.up_to:
                entries = -(-n // lanes) * -(-n // groups)
                found[routine.instance("gpu", row, dtype, sizes)] = entries, n
    return found


def everything(routine, target, every_order=True):
    for kernel in routine.kernels:
        for dtype in routine.dtypes:
            yield from choices(routine, target, kernel, dtype, every_order)
