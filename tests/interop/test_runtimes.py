"""PyTorch and CuPy of different releases."""

import sys

import pytest
import torch

import manymat
from manymat._arrays.pytorch import memory
from support.fake_cupy import fake_cupy


def test_gpu_tensors_are_refused_across_rocm_releases(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", fake_cupy("gfx942", 70051831, None))
    monkeypatch.setattr(torch.version, "hip", "6.3.42131")
    with pytest.raises(manymat.BackendError, match="cannot share a stream"):
        memory._OnGpu(0)
