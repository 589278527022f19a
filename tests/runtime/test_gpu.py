"""What only a real GPU can show."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import manymat
from support import routines
from support.calls import CALLS, each_array, every_op, inputs_for, leaves

pytestmark = pytest.mark.devices("gpu")

M = np.array([[2.0, 1], [1, 1]])

SPIN = """extern "C" __global__ void spin() {
  for (long long start = clock64(); clock64() - start < 200000000;);
}"""


def test_current_stream(device):
    cupy, a, filled = device.xp, device.put([np.eye(2)] * 1000), device.put(M)
    manymat.inv(a)
    a[...] = device.put(np.eye(2))  # compiles the fill, which would otherwise outlast the spin
    with cupy.cuda.Stream(non_blocking=True) as stream:
        cupy.RawKernel(SPIN, "spin")((1,), (1,), ())
        a[...] = filled
        x = manymat.inv(a, check=False)
        assert not stream.done
        np.testing.assert_array_equal(x.get(), [[[1, -1], [-1, 2]]] * 1000)


def test_graph_capture(device):
    a, b = device.put([M] * 5), device.put([3.0, 2])
    with device.xp.cuda.Stream(non_blocking=True) as stream:
        manymat.solve(a, b, check=False)
        stream.begin_capture()
        x = manymat.solve(a, b, check=False)
        graph = stream.end_capture()
        a *= 2
        graph.launch(stream)
        np.testing.assert_array_equal(x.get(), np.full((5, 2), 0.5))


@every_op
def test_every_function_in_a_graph(device, name):
    """A replay leaves out work that went to another stream, and a capture fails on a wait."""
    cupy, function, pool = (
        device.xp,
        functools.partial(CALLS[name], check=False),
        device.xp.cuda.MemoryPool(),
    )
    with cupy.cuda.Stream(non_blocking=True) as stream:
        inputs = each_array(device.put, inputs_for(name))
        with cupy.cuda.using_allocator(pool.malloc):
            function(*inputs)
            stream.begin_capture()
            results = function(*inputs)
            graph = stream.end_capture()
        inputs[-1] *= 2
        graph.launch(stream)
        for found, expected in zip(leaves(results), leaves(function(*inputs)), strict=True):
            np.testing.assert_array_equal(found.get(), expected.get())


def test_out_of_memory_is_an_ordinary_exception(device):
    cupy, pool = device.xp, device.xp.cuda.MemoryPool()
    pool.set_limit(2**24)
    with cupy.cuda.using_allocator(pool.malloc):
        for function, shape in ((manymat.inv, (2**30, 2, 2)), (manymat.det, (2**12, 2**12))):
            with pytest.raises(MemoryError):  # for the result, and for workspace
                function(cupy.broadcast_to(device.put(1.0), shape))
            assert manymat.det(cupy.eye(300)) == 1


def test_graph_capture_of_a_crew(device):
    cupy, a, pool = device.xp, device.put(2 * np.eye(300)), device.xp.cuda.MemoryPool()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with cupy.cuda.using_allocator(pool.malloc):
            manymat.inv(a, check=False)
            stream.begin_capture()
            x = manymat.inv(a, check=False)
            graph = stream.end_capture()
        for scale in (0.25, 0.125):
            a *= 2
            graph.launch(stream)
            np.testing.assert_array_equal(x.get(), scale * np.eye(300))


def test_workspace_is_one_copy_and_its_pivots(device):
    cupy, a = device.xp, device.put([np.eye(256)] * 8)
    for function, inputs in ((manymat.inv, [a]), (manymat.solve, [a, a]), (manymat.det, [a])):
        pool = cupy.cuda.MemoryPool()
        with cupy.cuda.using_allocator(pool.malloc):
            result = function(*inputs, check=False)
        assert pool.total_bytes() - result.nbytes < 1.01 * a.nbytes


def test_promotion_keeps_a_broadcast(device):
    cupy, b = device.xp, device.put([3.0, 2])
    a, pool = cupy.broadcast_to(device.put(M, int), (10**6, 2, 2)), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        x = manymat.solve(a, b, check=False)
    assert pool.total_bytes() < x.nbytes + 4096
    assert (x == 1).all()


def test_call_from_a_new_thread(device):
    a, x = device.put([M] * 5), device.xp.zeros((5, 2, 2))
    manymat.inv(a, out=device.xp.empty_like(x), check=False)  # so that the thread only launches
    ThreadPoolExecutor(1).submit(manymat.inv, a, out=x, check=False).result()
    np.testing.assert_array_equal(x.get(), [[[1, -1], [-1, 2]]] * 5)


def test_mixed_devices(device):
    with pytest.raises(ValueError, match="a is on GPU 0 but b is on the CPU"):
        manymat.solve(device.put(M), [3, 2])


@pytest.mark.parametrize("count", [2**25 + 3, 2**27 + 3])
def test_offsets_past_32_bits(device, count):
    cupy = device.xp
    if cupy.cuda.runtime.memGetInfo()[0] < 80 * count:
        pytest.skip("not enough GPU memory")
    a = cupy.empty((count, 4, 4), "f4")
    a[...] = device.put(np.diag([2, 1, 1, 3]), "f4")
    assert (manymat.det(a) == 6).all()
    assert (manymat.det(a.swapaxes(1, 2)) == 6).all()
    del a
    cupy.get_default_memory_pool().free_all_blocks()


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_only_results_are_allocated(device, dtype):
    cupy, a = device.xp, device.put([np.eye(64)] * 128, dtype)
    for function, inputs in ((manymat.inv, [a]), (manymat.solve, [a, a]), (manymat.det, [a])):
        pool = cupy.cuda.MemoryPool()
        with cupy.cuda.using_allocator(pool.malloc):
            result = function(*inputs, check=False)
        assert pool.total_bytes() == result.nbytes


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(
    "name", ["qr", "cholesky", "eigh", "eigvalsh", "svd", "svdvals", "pinv", "lstsq"]
)
def test_decompositions_allocate_only_results(device, dtype, name):
    n = 32 if name.startswith("eig") and dtype == "complex128" else 64  # the most that fits
    cupy, a = device.xp, device.put([np.eye(n)] * 128, dtype)
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        result = getattr(manymat, name)(*[a] * (1 + (name == "lstsq")), check=False)
    assert pool.total_bytes() == sum(
        x.nbytes for x in (result if isinstance(result, tuple) else [result])
    )


def test_no_workspace_for_three_million_spectra(device):
    cupy, pool = device.xp, device.xp.cuda.MemoryPool()
    a = cupy.tile(device.put([[2, 1j], [-1j, 2]], "complex64"), (3 * 10**6, 1, 1))
    with cupy.cuda.using_allocator(pool.malloc):
        w = manymat.eigvalsh(a, check=False)
    assert pool.total_bytes() == w.nbytes
    assert (abs(w - device.put([1, 3])) < 1e-6).all()


@pytest.mark.routines(*routines.ROUTINES, kernels=["small", "tall", "padded"])
def test_matrix_stays_in_registers(forced):
    if forced.device.xp.cuda.runtime.is_hip:
        pytest.skip("CuPy has no kernel attributes on HIP")
    if forced.kernel == "padded" and max(forced.shapes([])[0]) > 64:
        pytest.skip("larger panels may trade a few registers for a faster kernel")
    module = forced.device.xp.RawModule(
        path=str(forced.device.backend.build(forced.choice.instance()))
    )
    # Room for the few words that the compiler trades for occupancy, but not for a column.
    most = 64 if forced.choice.routine.limits else 32  # see "Spills" in benchmarks/README.md
    assert module.get_function(forced.choice.instance().symbol).local_size_bytes <= most
