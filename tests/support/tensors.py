"""What the tests of PyTorch share."""

import pytest
import torch

from .calls import each_array, inputs_for, leaves

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")
on_each_device = pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=needs_gpu)])


def tensors_for(name, place, *arguments, needs_gradient=False, **keywords):
    def tensor(x):
        return torch.tensor(x, device=place, requires_grad=needs_gradient and x.dtype.kind != "i")

    return each_array(tensor, inputs_for(name, *arguments, **keywords))


def assert_same(found, expected):
    assert type(found) is type(expected) or isinstance(found, torch.Tensor)
    for tensor, other in zip(leaves(found), leaves(expected), strict=True):
        torch.testing.assert_close(tensor, torch.as_tensor(other, device=tensor.device))
