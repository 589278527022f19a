"""A back end's own searches and copies, against NumPy's indexing."""

import sys
from unittest.mock import patch

import numpy as np
import pytest

from manymat._backends import gpu
from support import devices, toolchains
from support.fake_cupy import ndarray
from support.without_card import emulated_card


@pytest.fixture(params=["cpu", "emulated card", "gpu"])
def place(request):
    """A back end, and a function that gives it `view(array)` with the strides that has here."""
    if request.param == "emulated card":
        version, _ = toolchains.runtime_compiler("nvrtc")
        with patch.dict(sys.modules, cupy=None):
            with patch.object(gpu, "backend_of_device", gpu.GpuBackend):
                _, backend = emulated_card("sm_90", version)
            yield backend, lambda array, view: ndarray.over(view(array.host))
    elif request.param == "gpu" and devices.why_no_gpu():
        pytest.skip("no GPU, or no CuPy")
    else:
        yield devices.open_device(request.param).backend, lambda array, view: view(array)


def numbers(shape, dtype):
    real, imaginary = 100 * np.random.default_rng(0).standard_normal((2, *shape))
    return np.array(real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


@pytest.mark.parametrize("shape", [(), (3, 5), (2**14 + 1,), (7, 19_999)])
def test_any(place, shape):
    backend, _ = place
    assert backend.any(backend.upload(np.zeros(shape, "i4"))) is False
    size = int(np.prod(shape))
    for position, value in ((0, 1), (size // 2, -1), (size - 1, 2**16)):
        info = np.zeros(shape, "i4")
        info.flat[position] = value
        assert backend.any(backend.upload(info)) is True


VIEWS = {
    "matrices": (2, lambda x: x[::-1, 1::2].swapaxes(2, 3)),
    "vectors": (1, lambda x: x[:, :, 1, ::-2]),
    "numbers": (0, lambda x: x[1:, :, :, 2]),
    "one matrix": (2, lambda x: x[1, 2].T),
    "one number": (0, lambda x: x[1, 2, 3, 4, ...]),
}


@pytest.mark.parametrize(
    ("kind", "dtype", "wide"),
    [(kind, "float32", "float64") for kind in VIEWS]
    + [("matrices", "complex64", "complex128"), ("numbers", "int32", "int32")],
)
def test_take_and_put(place, kind, dtype, wide):
    (backend, viewed), (own_axes, view) = place, VIEWS[kind]
    host = numbers((4, 6, 9, 7), dtype)
    whole, batch = backend.upload(host.copy()), view(host).shape[: view(host).ndim - own_axes]
    chosen = np.arange(np.prod(batch)).reshape(batch) % 3 != 1
    where = np.nonzero(chosen) if batch else ()

    taken = backend.download(backend.take(viewed(whole, view), own_axes, where, np.dtype(wide)))
    np.testing.assert_array_equal(taken, view(host)[chosen].astype(wide), strict=True)
    assert taken.flags.c_contiguous

    values = (taken / 3).astype(wide)
    backend.put(viewed(whole, view), own_axes, where, backend.upload(values))
    view(host)[chosen] = values
    np.testing.assert_array_equal(backend.download(whole), host)


def test_take_from_a_broadcast_or_nothing(place):
    (backend, viewed), host = place, numbers((2, 3), "float32")
    array = viewed(backend.upload(host), lambda x: np.broadcast_to(x, (5, 2, 3)))
    for indices in ([1, 4], []):
        taken = backend.take(array, 2, (np.array(indices, np.intp),), np.dtype("f8"))
        expected = np.broadcast_to(host.astype("f8"), (len(indices), 2, 3))
        np.testing.assert_array_equal(backend.download(taken), expected, strict=True)


def test_put_overflows_in_silence_and_keeps_subnormals(place):
    backend, _ = place
    array = backend.upload(np.zeros(3, "f4"))
    backend.put(array, 1, (), backend.upload(np.array([[1e300, 2.0**-140, np.nan]])))
    np.testing.assert_array_equal(backend.download(array), [np.inf, 2.0**-140, np.nan])


@pytest.mark.parametrize(
    ("source", "destination"),
    [((), ()), ((3, 1, 5), (2, 3, 4, 5)), ((2, 3, 2, 1, 3, 2, 3),) * 2, ((1, 2), (0, 2))],
)
def test_copy_broadcasts(place, source, destination):
    (backend, viewed), host = place, numbers(source, "float32")
    whole = backend.upload(np.zeros(destination[::-1], "f4"))
    backend.copy(backend.upload(host), viewed(whole, lambda x: x.T))
    np.testing.assert_array_equal(backend.download(whole).T, np.broadcast_to(host, destination))
