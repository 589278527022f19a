"""The exceptions that manymat defines."""

from __future__ import annotations

import sys
import warnings
from typing import Any

import numpy as np


class LinAlgError(np.linalg.LinAlgError):
    """A matrix is singular, or has a shape that the operation is not defined for.

    Attributes
    ----------
    info
        LAPACK's `info` for each matrix of the batch, on its device; None for a wrong shape.
    """

    __module__ = "manymat"

    def __init__(self, message: str, info: Any = None) -> None:
        self.args, self.info = (message,), info  # torch.compile can't follow super()


class BackendError(RuntimeError):
    """A compiler, CuPy or a device is missing, or could not build a kernel."""

    __module__ = "manymat"


class SharedMemoryError(BackendError):
    """A kernel declares more shared memory than a block can have."""


class OverlapError(ValueError):
    """An output shares memory with another operand, in a way that its kernel does not allow."""


def warn(message: str, category: type[Warning]) -> None:
    """At the line that called manymat."""
    frame, depth = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("manymat."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)
