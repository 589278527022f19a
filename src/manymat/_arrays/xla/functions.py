"""JAX's arrays, as far as they go without primitives of ours."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from manymat._arrays.eager import as_array
from manymat._arrays.interpreter import Immutable
from manymat._backends import is_cupy
from manymat._runtime import Array


class JaxFunctions(Immutable):
    library, kind = jnp, "JAX arrays"
    halves = ("float16", "bfloat16")

    def array(self, value: Any, name: str) -> Array:
        if isinstance(value, jax.Array):
            return value
        array = as_array(value, name)
        if array.dtype.kind not in "biufc":
            raise TypeError(f"{name} has dtype {array.dtype}, which is unsupported in linalg")
        return (
            jnp.from_dlpack(array)
            if is_cupy(array)
            else jnp.asarray(array.astype(array.dtype.name))
        )

    def computed_as(self, dtype_name: str) -> str:
        return str(jax.dtypes.canonicalize_dtype(dtype_name).name)

    def converted(self, x: Array, dtype_name: str) -> Array:
        return x.astype(self.computed_as(dtype_name))

    def is_concrete(self, x: Array) -> bool:
        return not isinstance(x, jax.core.Tracer)

    def scan(
        self, step: Callable[[list[Array], Any], Any], states: list[Array], steps: int
    ) -> tuple[list[Array], list[Array]]:
        states, made = jax.lax.scan(step, states, jnp.arange(steps))
        return states, made

    def while_loop(
        self, goes_on: Callable[..., Any], step: Callable[..., Any], states: list[Array], most: int
    ) -> list[Array]:
        _, states = jax.lax.while_loop(
            lambda now: (now[0] < most) & goes_on(now[1]),
            lambda now: (now[0] + 1, step(now[1])),
            (0, states),
        )
        return states

    def no_failures(self, x: Array, batch_axes: int) -> Array:
        return x.real.sum(tuple(range(batch_axes, x.ndim))).astype(jnp.int32) * 0
