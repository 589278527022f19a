"""The exceptions that manymat defines."""

from __future__ import annotations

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
        super().__init__(message)
        self.info = info


class BackendError(RuntimeError):
    """A compiler, CuPy or a device is missing, or could not build a kernel."""

    __module__ = "manymat"


class OverlapError(ValueError):
    """An output shares memory with another operand, in a way that its kernel does not allow."""


class ForeignArrayError(TypeError):
    """An argument is an array, but neither NumPy's nor CuPy's."""
