"""A public call of every op, with inputs for it, for tests that hold for all of them."""

import numpy as np
import pytest

from manymat._linalg.calls import PUBLIC_CALLS as CALLS
from manymat._ops.op import OPS

every_op = pytest.mark.parametrize("name", CALLS)


def inputs_for(name, batch=(5,), dtype="float64", m=3, n=2):
    """Square matrices have order m. Two right-hand sides. A cutoff is a number."""
    op, rng = OPS[name], np.random.default_rng([len(batch), m, n])

    def random(*core):
        real, imaginary = rng.standard_normal((2, *batch, *core))
        return np.array(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real, dtype)

    sizes = {dim: 2 if dim in ("nrhs", "k") else m for dim in op.routine.dims}
    return list(op.sample(random, sizes | {"n": n} if "m" in sizes else sizes))


def each_array(change, inputs):
    return [change(x) if hasattr(x, "ndim") else x for x in inputs]


def shapes_for(name):
    """Square, and if it takes them, tall and wide."""
    return [(3, 3), (4, 2), (2, 4)][: 3 if "m" in OPS[name].routine.dims else 1]


def determined(name, results):
    """The floating-point results, less any arbitrary phase or basis."""
    op = OPS[name]
    floating = [
        x for o, x in zip(op.outputs, leaves(results), strict=False) if o.element != "int32"
    ]
    return tuple(op.determined(*floating))


def leaves(tree):
    if not isinstance(tree, tuple):
        return [] if tree is None else [tree]
    return [x for item in tree for x in leaves(item)]
