"""The generated routines, and which of their instances the tests take."""

import importlib
import pkgutil
from typing import NamedTuple

from manymat._generated import bindings
from manymat._runtime import Routine, Row

ROUTINES = {
    module.name: importlib.import_module(f"{bindings.__name__}.{module.name}").ROUTINE
    for module in pkgutil.iter_modules(bindings.__path__)
}

# For a kernel without DIMs: the least order, a prime over 32 lanes, and the first it serves.
GENERAL_ORDERS = (1, 37, 65)


class Choice(NamedTuple):
    routine: Routine
    target: str
    row: Row
    dtype: str
    n: int

    def instance(self, other_sizes=1):
        sizes = dict.fromkeys(self.routine.dims, other_sizes) | {"m": self.n, "n": self.n}
        return self.routine.instance(self.target, self.row, self.dtype, sizes)

    def __str__(self):
        knobs = "x".join(map(str, self.row.knobs))
        return f"{self.routine.name}-{self.row.kernel}-{knobs}-{self.dtype}-{self.n}"


def choices(routine, target, kernel, dtype, every_order):
    """The rows for this kernel and dtype, at their edges or at every order."""
    found = []
    for row in routine.dispatch[target]:
        if row.kernel == kernel and dtype in (row.dtypes or routine.dtypes):
            orders = GENERAL_ORDERS if every_order else GENERAL_ORDERS[1:2]
            if "n" in row.sizes:
                first, last = row.sizes["n"]
                orders = range(first, last + 1) if every_order else (first, last)
            found += [Choice(routine, target, row, dtype, n) for n in orders]
    return found


def sample(routine, target, turn):
    """One choice for every kernel and dtype. Another `turn` or routine takes others."""
    turn += list(ROUTINES).index(routine.name)
    for kernel in routine.kernels:
        for number, dtype in enumerate(routine.dtypes):
            # A CPU's one row hides several ways to unroll and to exchange rows.
            every_order = target == "cpu" and bool(routine.kernels[kernel].dims)
            pool = choices(routine, target, kernel, dtype, every_order)
            if every_order:
                pool = [c for c in pool if c.n in (1, 2, 3, 5, 9, 16, 17, 33, 64)]
            yield pool[(turn + 4 * number) % len(pool)]


def everything(routine, target):
    for kernel in routine.kernels:
        for dtype in routine.dtypes:
            yield from choices(routine, target, kernel, dtype, every_order=True)
