"""Scalar inputs take Python's numbers, and any number may be a default."""

import numpy as np
import pytest

from support.scalars import affine_in
from support.specs import Folder


@pytest.fixture(scope="module")
def affine(tmp_path_factory):
    return affine_in(tmp_path_factory.mktemp("affine"))


@pytest.mark.devices("cpu", "wave32", "gpu")
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_numbers_and_arrays_agree(device, affine, dtype):
    affine.__globals__["ROUTINE"].plans.clear()
    x = device.put([[1, 2], [3, 4], [5, 6]], dtype)
    assert affine(2, x, 25_000).tolist() == [[2, 4], [6, 8], [10, 12]]
    found = affine(np.float32(0.5), x, np.int64(1), shift=1, step=2, cap=5.25)
    assert found.tolist() == [[3.5, 4], [4.5, 5], [5.25, 5.25]]
    factors, counts = device.put([1, 0, -1], dtype), device.put([0, 7, 0], "int32")
    assert affine(factors, x, counts, step=0).tolist() == [[1, 2], [7, 7], [-5, -6]]


def test_number_of_the_wrong_kind(affine):
    x = np.ones(2, "f4")
    affine(1, x, 1)
    with pytest.raises(ValueError, match="count is 2147483648, which an int32 cannot hold"):
        affine(1, x, 2**31)
    with pytest.raises(TypeError, match=r"count must be an integer, not 1\.5"):
        affine(1, x, 1.5)
    with pytest.raises(TypeError, match="factor is complex, but the arrays are float32"):
        affine(1j, x, 1)
    with pytest.raises(TypeError, match="cap is complex, but must be real"):
        affine(1j, x.astype(complex), 1, cap=1j)


@pytest.mark.parametrize(
    ("operand", "cause"),
    [
        ("in T, default: one", "'one' is not a number"),
        ("in T, default: nan", "'nan' is not a number"),
        ("in T, default: 1+2j", "this default is complex, but the operand may be real"),
        ("in int32, default: 0.5", "0.5 is not an int32"),
        ("in int32, default: 2147483648", "2147483648 is not an int32"),
    ],
)
def test_wrong_default(tmp_path, operand, cause):
    folder = Folder(tmp_path)
    folder.write({"limits:": f"  s: {{type: {operand}, doc: A scalar.}}\nlimits:"})
    assert f"scale.yaml:11: {cause}" in folder.complaint()


def test_complex_default(tmp_path):
    folder, operand = Folder(tmp_path), "  s: {type: in T, default: 1 + 2j, doc: A scalar.}"
    folder.write({"limits:": f"{operand}\nlimits:", "float32": "complex64"})
    assert b"s: complex | Array = (1+2j)," in folder.generated()["bindings/scale.py"]
