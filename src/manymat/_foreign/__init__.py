"""Other libraries' arrays. Each is met by an adapter, which is imported when its first array is.

An adapter has `call_function`, for the NumPy-like functions, and `call_routine`, for bindings.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from manymat._errors import ForeignArrayError
from manymat._promotion import as_pair

Function = TypeVar("Function", bound=Callable[..., Any])

# The NumPy-like functions, as they are for NumPy's and CuPy's arrays.
FUNCTIONS: dict[str, Callable[..., Any]] = {}
POSITIONAL: dict[str, tuple[str, ...]] = {}  # the names of their positional parameters
PAIRS = {"lu_and_piv": ("lu", "piv"), "c_and_lower": ("c", "lower")}  # first parameters


def takes_any_array(function: Function) -> Function:
    """Lets a NumPy-like function take tensors, and JAX's and Dask's arrays."""
    name = function.__name__
    FUNCTIONS[name] = function
    POSITIONAL[name] = function.__code__.co_varnames[: function.__code__.co_argcount]
    first = POSITIONAL[name][0]

    @functools.wraps(function)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        # torch.compile can follow this test, but not the exception below.
        if not args or type(args[0]).__module__ not in ("numpy", "cupy"):
            if first in PAIRS:  # a list would count as one array
                if args:
                    args = (as_pair(args[0], first), *args[1:])
                elif first in kwargs:
                    kwargs[first] = as_pair(kwargs[first], first)
            adapter = adapter_for((args, kwargs))
            if adapter is not None:
                return adapter.call_function(name, args, kwargs)
        try:
            return function(*args, **kwargs)
        except ForeignArrayError:
            adapter = adapter_for((args, kwargs))
            if adapter is None:
                raise
        return adapter.call_function(name, args, kwargs)

    return cast(Function, dispatch)


def leaves(tree: Any) -> Iterator[Any]:
    """What nested tuples and dicts hold. A list is an array."""
    if isinstance(tree, tuple | dict):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves(item)
    else:
        yield tree


def mapped(change: Callable[[Any], Any], tree: Any) -> Any:
    """The same tree, with each leaf changed."""
    if isinstance(tree, dict):
        return {key: mapped(change, item) for key, item in tree.items()}
    if isinstance(tree, tuple):
        items = [mapped(change, item) for item in tree]
        return type(tree)(*items) if hasattr(tree, "_fields") else tuple(items)
    return change(tree)


def adapter_for(arguments: Any) -> Any:
    """The adapter of the first foreign array among them, if there is one."""
    for value in leaves(arguments):
        # Whoever has one of these arrays has imported its library.
        if "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            import manymat._foreign.tensors as tensors

            return tensors
        if "jax" in sys.modules and isinstance(value, sys.modules["jax"].Array):
            import manymat._foreign.jax_arrays as jax_arrays

            return jax_arrays
        if "dask.array" in sys.modules and isinstance(value, sys.modules["dask.array"].Array):
            import manymat._foreign.dask_arrays as dask_arrays

            return dask_arrays
    return None
