"""Sorts a call's arguments into arrays and plain options, so that a graph can hold the call."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from manymat._foreign import POSITIONAL, adapter_for, leaves, mapped
from manymat._promotion import as_pair

ARRAY = "<array>"  # stands for each in the arguments

_ARRAYS = ("a", "b", "c", "lu", "piv", "x", "x1", "x2")
_ARRAYS_OR_NUMBERS = ("rcond", "rtol")
_PAIRS = {"lu_and_piv": ("lu", "piv"), "c_and_lower": ("c", "lower")}


def regular(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """`(args, kwargs)`, in which no array is a sequence, and no option is an array."""
    named = zip(POSITIONAL[name], args, strict=False)
    own = tuple(_regular(parameter, value) for parameter, value in named)
    return own + args[len(own) :], {key: _regular(key, value) for key, value in kwargs.items()}


def without_arrays(arguments: Any, is_array: Callable[[Any], bool]) -> tuple[Any, list[Any]]:
    arrays = [value for value in leaves(arguments) if is_array(value)]
    return mapped(lambda value: ARRAY if is_array(value) else _plain(value), arguments), arrays


def _regular(parameter: str, value: Any) -> Any:
    if parameter in _PAIRS:
        first, second = as_pair(value, parameter)
        return _regular(_PAIRS[parameter][0], first), _regular(_PAIRS[parameter][1], second)
    if parameter in _ARRAYS or parameter in _ARRAYS_OR_NUMBERS:
        if not isinstance(value, tuple | list | range):
            return value
        if adapter_for(tuple(value)) is not None:
            raise TypeError(f"{parameter} is a {type(value).__name__} of arrays; stack them first")
        return np.asarray(value)
    if isinstance(value, int | float) or not hasattr(value, "tolist"):
        return value
    if parameter != "lower":
        return value.item()
    if value.any() and not value.all():  # SciPy's cho_factor repeats it for each matrix
        raise ValueError("lower must be the same for every matrix")
    return bool(value.all())


def _plain(value: Any) -> Any:
    """torch.compile makes a symbol of a number that varies. These calls pin its value."""
    if isinstance(value, np.generic):
        return value.item()
    if type(value) is float:
        return float.fromhex(value.hex())
    return operator.index(value) if type(value) is int else value
