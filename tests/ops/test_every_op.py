"""What holds for every op in the registry, on NumPy's and CuPy's arrays."""

import numpy as np
import pytest

import manymat
from manymat._linalg.calls import PUBLIC_FUNCTIONS
from manymat._ops.op import OPS
from manymat._ops.residuals import THRESHOLD
from support.calls import CALLS, each_array, every_op, inputs_for, leaves

pytestmark = pytest.mark.devices("cpu", "gpu")


def test_every_public_function_is_registered():
    public = {getattr(manymat, name) for name in manymat.__all__ if name.islower()}
    of_fusion = {manymat.fuse, manymat.jacobian, manymat.scan, manymat.while_loop}
    assert public - {*PUBLIC_FUNCTIONS.values()} == {
        manymat.accelerate,
        manymat.get_include,
        manymat.lapack,
        *of_fusion,
    }


@every_op
def test_residual_is_small_and_notices_an_error(device, name):
    inputs = each_array(device.put, inputs_for(name))
    first, *others = leaves(CALLS[name](*inputs))
    assert OPS[name].residual(*inputs, first, *others).max() < THRESHOLD
    assert OPS[name].residual(*inputs, first * (1 + 1e-8), *others).max() > THRESHOLD


@every_op
def test_batches_of_changing_length(device, name):
    """A plan for one length serves the others."""
    inputs = each_array(device.put, inputs_for(name, (9, 2)))
    whole = leaves(device.get(CALLS[name](*inputs)))
    for length in (4, 2, 1, 0, 7):
        found = CALLS[name](*each_array(lambda x: x[:length], inputs))  # noqa: B023
        for part, of_whole in zip(leaves(device.get(found)), whole, strict=True):
            np.testing.assert_array_equal(part, of_whole[:length], strict=True)


def test_plan_for_other_lengths_still_checks_them(device):
    a, b = each_array(device.put, inputs_for("solve", (6,)))
    for shared in (a[0], a[:1], a[:3]):
        manymat.solve(shared, b[:3])
    np.testing.assert_array_equal(device.get(manymat.solve(a[0], b) - manymat.solve(a[:1], b)), 0)
    with pytest.raises(ValueError, match="do not broadcast"):
        manymat.solve(a[:3], b[:5])
    vectors = manymat.PointerBatch([x[:, 0].copy() for x in b[:3]])
    manymat.lapack.gesv(a[:3].copy(), vectors)
    with pytest.raises(ValueError, match="do not broadcast"):
        manymat.lapack.gesv(a.copy(), vectors)
