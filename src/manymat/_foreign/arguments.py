"""Sorts a call's arguments into arrays and plain options, so that a graph can hold the call."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from manymat._foreign import PAIRS, POSITIONAL, adapter_for, leaves, mapped
from manymat._promotion import as_pair, same_for_all

ARRAY = "<array>"  # stands for each in the arguments

_ARRAYS = ("a", "b", "c", "lu", "piv", "x", "x1", "x2", "rcond", "rtol")


def regular(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """`(args, kwargs)`, in which no array is a sequence, and no option is an array."""
    named = zip(POSITIONAL[name], args, strict=False)
    own = tuple(_regular(parameter, value) for parameter, value in named)
    return own + args[len(own) :], {key: _regular(key, value) for key, value in kwargs.items()}


def without_arrays(arguments: Any, is_array: Callable[[Any], bool]) -> tuple[Any, list[Any]]:
    arrays = [value for value in leaves(arguments) if is_array(value)]
    return mapped(lambda value: ARRAY if is_array(value) else _plain(value), arguments), arrays


def _regular(parameter: str, value: Any) -> Any:
    if parameter in PAIRS:
        first, second = as_pair(value, parameter)
        return _regular(PAIRS[parameter][0], first), _regular(PAIRS[parameter][1], second)
    if parameter in _ARRAYS:
        if not isinstance(value, (tuple, list, range)):
            return value
        if adapter_for(tuple(value)) is not None:
            raise TypeError(f"{parameter} is a {type(value).__name__} of arrays; stack them first")
        return np.asarray(value)
    if isinstance(value, (int, float)) or not hasattr(value, "tolist"):
        return value
    return same_for_all(value, parameter) if parameter == "lower" else value.item()


def _plain(value: Any) -> Any:
    """torch.compile makes a symbol of a number that varies. These calls pin its value."""
    if isinstance(value, np.generic):
        return value.item()
    if type(value) is float:
        return float.fromhex(value.hex())
    return operator.index(value) if type(value) is int else value
