"""The entrywise functions that a graph has. Any other is made of these."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from manymat._fuse.graph.nodes import Element
from manymat._ops.arrays import Arrays
from manymat._runtime import Array

# NumPy, PyTorch and JAX have each under its name.
SHARED = """sqrt exp exp2 expm1 log log1p log2 log10 sin cos tan arcsin arccos arctan sinh cosh
tanh arcsinh arccosh arctanh arctan2 hypot floor fmod copysign maximum minimum""".split()

_OTHERS: dict[str, Callable[..., Array]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "absolute": abs,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
    "rint": lambda x: x.round(),
    "conjugate": lambda x: x.conj(),
    "real": lambda x: x.real,
    "imag": lambda x: x.imag,
    "to_complex": lambda x: x,
    "from_index": lambda x: x,
}

# Where a result's is not that of the arguments.
ELEMENTS: dict[str, Element] = {
    "absolute": "real",
    "real": "real",
    "imag": "real",
    "from_index": "real",
    "to_complex": "complex",
    "to_index": "index",
}


def computed(xp: Arrays, function: str, *args: Array) -> Any:
    """In any dtype that holds it."""
    if function == "where":
        return xp.where(args[0] != 0, *args[1:])
    if function == "to_index":
        return xp.where(abs(args[0]) < 2.0**31, args[0], -1)
    return (_OTHERS.get(function) or getattr(xp, function))(*args)
