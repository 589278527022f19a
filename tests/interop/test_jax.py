import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import manymat
from manymat import lapack
from manymat._foreign import leaves
from support.calls import CALLS, inputs_for

jax.config.update("jax_enable_x64", True)


@pytest.fixture(params=["cpu", "gpu"])
def place(request):
    try:
        return jax.devices(request.param)[0]
    except RuntimeError:
        pytest.skip("JAX has no GPU")


@pytest.mark.parametrize("name", CALLS)
def test_functions(place, name):
    arrays = inputs_for(5)
    found, expected = CALLS[name](*jax.device_put(arrays, place)), CALLS[name](*arrays)
    for ours, numpys in zip(leaves(found), leaves(expected), strict=True):
        assert (ours.devices(), ours.dtype, ours.shape) == ({place}, numpys.dtype, numpys.shape)
        signed = np.abs if name in ("eigh", "svd") else np.asarray
        np.testing.assert_allclose(signed(ours), signed(numpys), atol=1e-12)


@pytest.mark.parametrize("transform", [jax.jit, jax.vmap, jax.jacrev])
def test_trace_is_refused(transform):
    with pytest.raises(TypeError, match="inv cannot be traced by jit, grad or vmap"):
        transform(manymat.inv)(jnp.asarray(inputs_for(2)[0]))


def test_arrays_are_never_written(place):
    a = jax.device_put(np.array([[1.0, -3], [2, 1]]), place)
    with pytest.raises(TypeError, match="getrf writes a"):
        lapack.getrf(a)
    with pytest.raises(TypeError, match="out cannot be used"):
        manymat.inv(a, out=a)
    position = lapack.iamax(a)
    assert (position.devices(), position.tolist()) == ({place}, [2, 1])


def test_errors(place):
    zero = jax.device_put(np.zeros((2, 3, 3)), place)
    with pytest.raises(manymat.LinAlgError) as caught:
        manymat.inv(zero)
    assert caught.value.info.devices() == {place}
    for dtype in ("bfloat16", "float8_e5m2"):
        with pytest.raises(TypeError, match=dtype):
            manymat.inv(zero.astype(dtype))
