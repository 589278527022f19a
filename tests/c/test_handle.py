"""The handle: its settings, its workspace, and what it promises about streams and threads."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from manymat._ops.residuals import inverse_residual
from support.c_library import Status
from support.zoo import assert_stable

LARGE = {"n": 150}  # getri needs workspace, and a GPU forms crews


def size_from(function, handle):
    size = ctypes.c_size_t(12345)
    assert function(handle, ctypes.byref(size)) == Status.success
    return size.value


def need_of(library, handle, *calls):
    assert library.start_device_memory_size_query(handle) == Status.success
    statuses = [call() for call in calls]
    return size_from(library.stop_device_memory_size_query, handle), statuses


def assert_inverted(call):
    lu = call.given["a"]
    a = (np.tril(lu, -1) + np.eye(lu.shape[1])) @ np.triu(lu)
    assert_stable(inverse_residual(a, call.results()["a"]))


@pytest.fixture
def cupy(library):
    if library.target != "gpu":
        pytest.skip("this is the CPU's library")
    return library.xp


def test_settings(library, handle):
    stream, mode = ctypes.c_void_p(1), ctypes.c_int(9)
    assert library.get_stream(handle, ctypes.byref(stream)) == Status.success
    assert library.get_pointer_mode(handle, ctypes.byref(mode)) == Status.success
    assert (stream.value, mode.value) == (None, 0)
    assert library.set_stream(handle, 64) == library.set_pointer_mode(handle, 1) == Status.success
    assert library.set_pointer_mode(handle, 2) == Status.invalid_value
    library.get_stream(handle, ctypes.byref(stream))
    library.get_pointer_mode(handle, ctypes.byref(mode))
    assert (stream.value, mode.value) == (64, 1)


def test_null_handle_or_result(library, handle):
    getters = ["get_stream", "get_pointer_mode", "get_device_memory_size"]
    others = ["create_handle", "destroy_handle", "set_stream", "set_pointer_mode", "set_workspace"]
    others += ["set_device_memory_size", "start_device_memory_size_query"]
    for function in [*getters, *others, "stop_device_memory_size_query"]:
        assert getattr(library, function)(None, None, None) == Status.invalid_handle
    for function in getters:
        assert getattr(library, function)(handle, None) == Status.invalid_pointer


def test_status_names(library):
    library.dll.manymat_status_to_string.restype = ctypes.c_char_p
    for status in Status:
        assert (
            library.dll.manymat_status_to_string(status.value).decode()
            == f"manymat_status_{status.name}"
        )


def test_size_query_keeps_the_largest_need(library, handle, example):
    small, large = example("getri"), example("getri", dims=LARGE)
    need, statuses = need_of(library, handle, small, large, small, large)
    assert statuses == [Status.size_unchanged, Status.size_increased, *[Status.size_unchanged] * 2]
    assert need >= 150 * 150 * 8
    assert need_of(library, handle, small) == (0, [Status.size_unchanged])
    assert size_from(library.get_device_memory_size, handle) == 0


def test_size_query_must_be_paired(library, handle):
    size = ctypes.byref(ctypes.c_size_t())
    assert library.stop_device_memory_size_query(handle, size) == Status.size_query_mismatch
    assert library.start_device_memory_size_query(handle) == Status.success
    assert library.start_device_memory_size_query(handle) == Status.size_query_mismatch
    assert library.stop_device_memory_size_query(handle, None) == Status.invalid_pointer
    assert library.dll.manymat_is_device_memory_size_query(handle)
    assert library.stop_device_memory_size_query(handle, size) == Status.success
    assert not library.dll.manymat_is_device_memory_size_query(handle)


def test_a_need_serves_every_smaller_batch(library, handle, example):
    call = example("getri", dims=LARGE)
    counts = (1, 2, 100, 132, 133, 300, 10**4, 2**31 - 1)
    needs = [need_of(library, handle, lambda n=n: call(batch_count=n))[0] for n in counts]
    assert needs == sorted(needs)
    assert needs[-1] < 2**30 + 2**20


def test_lent_workspace(library, handle, example):
    call = example("getri", dims=LARGE, count=7)
    need, _ = need_of(library, handle, call)
    memory = library.put(np.full(need + 6, 255, np.uint8))
    address = library.address(memory) + 3
    assert library.set_workspace(handle, address, need - 1) == Status.success
    assert call(A=None) == Status.invalid_pointer
    assert call() == Status.memory_error
    assert call.memory() == call.before

    library.set_workspace(handle, address, need)
    assert call() == Status.success
    assert_inverted(call)
    used = library.get(memory) != 255
    assert used.any()
    assert not used[:3].any()
    assert not used[-3:].any()

    library.set_workspace(handle, None, 0)
    assert example("getri", dims=LARGE, count=7)() == Status.success
    assert size_from(library.get_device_memory_size, handle) == need


def test_out_of_memory_is_a_status(library, handle, example):
    call = example("getri", dims=LARGE)
    assert call(n=2**30, lda=2**30) == Status.memory_error
    assert library.set_device_memory_size(handle, 2**60) == Status.memory_error
    assert call.memory() == call.before
    assert call() == Status.success
    assert_inverted(call)


def test_two_handles_in_two_threads(library, example):
    def work(calls):
        return [call() for call in calls]

    handles = [library.new_handle() for _ in range(2)]
    streams = [library.xp.cuda.Stream() for _ in handles] if library.target == "gpu" else []
    for handle, stream in zip(handles, streams, strict=False):
        library.set_stream(handle, stream.ptr)
    calls = [
        [example("getri", handle=handle, dims={"n": n + turn}) for n in (3, 30, 130) * 4]
        for turn, handle in enumerate(handles)
    ]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, calls)) == [[Status.success] * 12] * 2
    for call in calls[0] + calls[1]:
        assert_inverted(call)
    for handle in handles:
        library.destroy_handle(handle)


@pytest.mark.parametrize("n", [5, 70])
def test_cpu_threads_give_the_same_bits(library, example, monkeypatch, n):
    memories = []
    for threads in "13":
        monkeypatch.setenv("MANYMAT_NUM_THREADS", threads)
        handle = library.new_handle()
        call = example("getri", handle=handle, dims={"n": n}, count=200_003 // n**2)
        assert call() == Status.success
        memories.append(call.memory())
        library.destroy_handle(handle)
    assert_inverted(call)
    assert memories[0] == memories[1]


@pytest.mark.parametrize("dims", [{}, dict.fromkeys(("m", "n", "k"), 150)], ids=["small", "large"])
def test_a_call_neither_waits_nor_allocates(cupy, library, handle, example, name, dims):
    """Either would fail in a stream capture."""
    direct, captured = (example(name, dims=dims, on_device=True) for _ in range(2))
    library.set_device_memory_size(handle, need_of(library, handle, direct)[0])
    stream = cupy.cuda.Stream()
    library.set_stream(handle, stream.ptr)
    stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
    status = captured()
    graph = stream.end_capture()
    assert status == Status.success
    assert captured.memory() == captured.before
    graph.launch(stream)
    assert direct() == Status.success
    assert captured.memory() == direct.memory() != direct.before


def test_streams_take_turns_with_the_workspace(cupy, library, handle, example):
    calls = [example("getri", dims={"n": n}, count=2) for n in (700, 600, 500, 400)]
    streams = [cupy.cuda.Stream() for _ in calls]
    for call, stream in zip(calls, streams, strict=True):
        library.set_stream(handle, stream.ptr)
        assert call() == Status.success
    for call in calls:
        assert_inverted(call)


@pytest.mark.parametrize("count", [265, 2100])  # on an H100: a leftover; over 1 GiB of workspace
def test_batch_in_several_launches(cupy, example, count):
    call = example("getri", dims={"n": 256}, count=3)
    a = repeated(cupy, call.given["a"], count)
    info = cupy.full(count, -1, np.int32)
    changes = {"A": a.data.ptr, "lda": 256, "strideA": 256 * 256, "strideP": 0}
    assert call(**changes, info=info.data.ptr, batch_count=count) == call() == Status.success
    assert not info.any()
    assert (a == repeated(cupy, call.results()["a"], count)).all()


def repeated(cupy, matrices, count):
    return cupy.tile(cupy.array(matrices.swapaxes(1, 2).copy()), (count // 3 + 1, 1, 1))[:count]
