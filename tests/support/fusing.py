"""Compares fused functions with numpy.vectorize."""

import contextlib
from unittest.mock import patch

import numpy as np

import manymat
from manymat._arrays.eager import EAGER
from manymat._fuse import program
from manymat._fuse.lowering import placement


def random_arrays(dtype, *shapes, batch=(5,), seed=0):
    """Between -1 and 1, in each part."""
    rng = np.random.default_rng(seed)
    parts = (1, 1j)[: 1 + (np.dtype(dtype).kind == "c")]
    return [sum(x * rng.uniform(-1, 1, (*batch, *s)) for x in parts).astype(dtype) for s in shapes]


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def assert_close(found, wanted, dtype, epsilons=100):
    for x, y in zip(as_tuple(found), as_tuple(wanted), strict=True):
        assert (x.shape, x.dtype.kind) == (np.shape(y), np.asarray(y).dtype.kind)
        bound = epsilons * np.finfo(dtype).eps * max(1, np.abs(y * 1.0).max(initial=0))
        np.testing.assert_allclose(x * 1.0, y * 1.0, rtol=0, atol=bound)


def assert_as_vectorize(function, signature, *arrays, device=None, epsilons=100):
    """That has the inputs in double precision. Returns the fused function."""
    fused, dtype = manymat.fuse(signature)(function), np.result_type(*arrays)
    found = device.get(fused(*map(device.put, arrays))) if device else fused(*arrays)
    wide = (x.astype(np.promote_types(x.dtype, "f8")) for x in arrays)
    assert_close(found, np.vectorize(function, signature=signature)(*wide), dtype, epsilons)
    assert all(
        x.real.dtype == np.finfo(dtype).dtype for x in as_tuple(found) if x.dtype.kind in "fc"
    )
    return fused


@contextlib.contextmanager
def in_several_calls(limit=-1):
    """Inside this no program fits one kernel. NumPy does the products, to save compiling them."""

    def launch(routine, inputs, options=(), real=EAGER.launch):
        return [np.matmul(*inputs)] if routine.name == "matmul" else real(routine, inputs, options)

    with (
        patch.object(placement, "MOST_STATEMENTS", limit),
        patch.dict(program.PROGRAMS, clear=True),
        patch.object(EAGER, "launch", launch),
    ):
        yield
