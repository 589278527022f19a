"""The few array functions that ops are written in. Each kind of array has its own."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from manymat._runtime import Array, Routine
from manymat._runtime.routine import Options

# What a call does about failed problems. Each mode does all that those before it do. They are plain
# ints, for torch.compile can't index by an enum.
Mode = int
UNCHECKED = 0  # leaves NaN
MARKED = 1  # gives `info`
RETRIED = 2  # waits, and if the op allows, solves them again in double precision
CHECKED = 3  # reports those that remain


class Arrays(ABC):
    """Any other attribute is the library's own, so use only those that NumPy, PyTorch and JAX
    share: `where`, `tril`, `triu`, `concatenate`, `broadcast_to`, `amax`, `finfo` and the like."""

    library: Any
    # For the ops that a derivative calls, if they may be tried again.
    inner_mode = UNCHECKED
    # False where a gradient is only one term of another's derivative; see vectors.free_to_turn.
    gradients_are_whole = True

    def __getattr__(self, name: str) -> Any:
        return getattr(self.library, name)

    @abstractmethod
    def bind(self, op: Any, inputs: Sequence[Array], options: Options, mode: Mode) -> list[Array]:
        """The op's results. They end with `info` if it has one; unless marked, that is no array."""

    def repeat(
        self, op: Any, values: Sequence[Any], options: Options, mode: Mode, is_vector: bool = False
    ) -> list[Array] | None:
        """A shortcut to that for arguments like some that have passed every check, or None."""
        return None

    def launch(self, routine: Routine, inputs: Sequence[Array], options: Options = ()) -> Any:
        """A routine's outputs, for an op's `compute`."""
        raise NotImplementedError

    def is_on_gpu(self, x: Array) -> bool:
        """For an op's `compute`."""
        raise NotImplementedError

    @abstractmethod
    def no_failures(self, x: Array, batch_axes: int) -> Array:
        """An `info` of zeros, for the batch of a result."""

    def astype(self, x: Array, dtype: Any) -> Array:
        return x.astype(dtype)

    def is_complex(self, x: Array) -> bool:
        return bool(x.dtype.kind == "c")

    def arange(self, length: int, like: Array) -> Array:
        """On the same device."""
        return self.library.arange(length)

    def pad(self, x: Array, axis: int, before: int, after: int) -> Array:
        """With zeros, along one of the last two axes."""
        widths = [(0, 0)] * x.ndim
        widths[axis] = before, after
        return self.library.pad(x, widths)

    def quietly(self, like: Array) -> contextlib.AbstractContextManager[Any]:
        """For an op's `compute`: on this array's device, with no warnings and no derivatives."""
        return contextlib.nullcontext()

    def silently(self) -> contextlib.AbstractContextManager[Any]:
        """With no warning for an overflow or a division by zero."""
        return contextlib.nullcontext()

    def distinct(self, x: Array, own_axes: int = 0) -> Array:
        """With one entry along each batch axis that is known to be broadcast."""
        return x
