"""JAX arrays, by DLPack, outside jit."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from manymat._backends import Array, is_cupy
from manymat._backends.gpu import require_cupy
from manymat._errors import LinAlgError
from manymat._foreign import FUNCTIONS, leaves, mapped
from manymat._runtime.routine import Routine


def call_function(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if kwargs.get("out") is not None:
        raise TypeError("out cannot be used with JAX arrays, which are never written")
    return _on_views(name, lambda args, kwargs: FUNCTIONS[name](*args, **kwargs), (args, kwargs))


def call_routine(routine: Routine, values: list[Array], options: tuple[str, ...]) -> list[Array]:
    for operand, value in zip(routine.operands, values, strict=True):
        if operand.is_written and value is not None:
            raise TypeError(f"{routine.name} writes {operand.name}, so it takes no JAX arrays")

    def outputs(*views: Array) -> tuple[Array, ...]:
        after = routine.call(list(views), options)
        return tuple(new if old is None else None for old, new in zip(values, after, strict=True))

    return list(_on_views(routine.name, outputs, tuple(values)))


def _on_views(name: str, run: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    arrays = [value for value in leaves(arguments) if isinstance(value, jax.Array)]
    if any(isinstance(array, jax.core.Tracer) for array in arrays):
        raise TypeError(
            f"manymat's {name} cannot be traced by jit, grad or vmap. Call it outside them, "
            "where it takes any batch axes, or through jax.pure_callback"
        )
    devices = {device for array in arrays for device in array.devices()}
    if len(devices) > 1:
        raise ValueError(f"the arrays are on {sorted(map(str, devices))}; move them to one device")
    (device,) = devices
    if device.platform not in ("cpu", "gpu"):
        raise ValueError(f"the arrays are on {device}; manymat runs on CPUs and GPUs")
    xp = np if device.platform == "cpu" else require_cupy()

    def view(value: Any) -> Any:
        if not isinstance(value, jax.Array):
            return value
        if not issubclass(value.dtype.type, np.number | np.bool):  # such as bfloat16
            raise TypeError(f"an array has dtype {value.dtype}; use float32 or a wider type")
        return xp.from_dlpack(value)

    def adopted(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return jax.device_put(value, device)
        return jax.numpy.from_dlpack(value) if is_cupy(value) else value

    with contextlib.nullcontext() if xp is np else xp.cuda.Device(device.local_hardware_id):
        try:
            result = run(*mapped(view, arguments))
        except LinAlgError as error:
            error.info = adopted(error.info)
            raise
        if xp is not np:  # JAX may reuse an input's memory as soon as this returns
            xp.cuda.get_current_stream().synchronize()
        return mapped(adopted, result)
