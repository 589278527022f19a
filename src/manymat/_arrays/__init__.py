"""An interpreter of ops for each kind of array. None knows an op by name.

Another library's interpreter is imported when its first array arrives.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from manymat._arrays.eager import EAGER, PLAIN_TYPES
from manymat._arrays.interpreter import Interpreter, Symbolic
from manymat._runtime import Array, Routine
from manymat._runtime.routine import Options


def interpreter_for(values: Sequence[Any]) -> Interpreter:
    """That of the first array that is neither NumPy's nor CuPy's, if there is one."""
    for value in values:
        if type(value) in PLAIN_TYPES:
            continue
        # Whoever has one of these arrays has imported its library.
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            import manymat._arrays.pytorch.tensors as tensors

            return tensors.TENSORS
        if "jax" in sys.modules and isinstance(value, sys.modules["jax"].Array):
            import manymat._arrays.xla.jax_arrays as jax_arrays

            return jax_arrays.JAX
        if "dask.array" in sys.modules and isinstance(value, sys.modules["dask.array"].Array):
            import manymat._arrays.dask_arrays as dask_arrays

            return dask_arrays.DASK
        if isinstance(value, Symbolic):
            return value.interpreter
    return EAGER


def _interpret(routine: Routine, values: list[Array], options: Options) -> list[Array] | None:
    xp = interpreter_for(values)
    return None if xp is EAGER else xp.call_routine(routine, values, options)


Routine.interpret = _interpret
