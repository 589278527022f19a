"""What a call allocates on the CPU, and what happens when it can't. test_gpu.py has the GPU's."""

import tracemalloc

import numpy as np
import pytest

import manymat
from support.calls import CALLS, inputs_for
from support.processes import python


def peak_bytes(function, *inputs):
    function(*inputs)
    tracemalloc.start()
    try:
        function(*inputs)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def scattered(a):
    """Its arrays interleave, so the check for overlaps has to look at every entry."""
    return manymat.lapack.getrf(manymat.PointerBatch(a.T.copy().T))


@pytest.mark.parametrize(("name", "function"), [*CALLS.items(), ("inv", scattered)])
def test_memory_grows_no_faster_than_the_batch(name, function, monkeypatch):
    monkeypatch.setenv("MANYMAT_NUM_THREADS", "1")
    few, many = (peak_bytes(function, *inputs_for(name, (count,))) for count in (1000, 10_000))
    assert many < 10.1 * few


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64"])
def test_broadcast_is_not_copied(dtype):
    a = np.broadcast_to(np.array([[2, 1], [1, 1]], dtype), (10**6, 2, 2))
    assert (manymat.solve(a, [3, 2]) == 1).all()
    assert peak_bytes(manymat.solve, a, [3, 2]) < (16 + 5) * 10**6  # `info` takes four bytes each


def test_no_workspace_for_three_million_spectra():
    a = np.tile(np.array([[2, 1j], [-1j, 2]], "complex64"), (3 * 10**6, 1, 1))
    assert (abs(manymat.eigvalsh(a) - [1, 3]) < 1e-6).all()
    assert peak_bytes(lambda: manymat.eigvalsh(a, check=False)) < 8.1 * len(a)


def test_out_of_memory_is_an_ordinary_exception():
    code = """if True:
        import resource, numpy, manymat
        resource.setrlimit(resource.RLIMIT_AS, (2**34, 2**34))
        for function, shape in (
            (manymat.inv, (2**40, 2, 2)),  # for the result
            (manymat.det, (2**16, 2**16)),  # for workspace
            (manymat.det, (4, 2**16, 2**16)),  # for that, in each thread
        ):
            try:
                function(numpy.broadcast_to(1.0, shape))
            except MemoryError:
                print(manymat.det(numpy.tile(numpy.eye(70), (30, 1, 1))).sum())"""
    assert python(code, MANYMAT_NUM_THREADS="2", OPENBLAS_NUM_THREADS="1").stdout == "30.0\n" * 3
