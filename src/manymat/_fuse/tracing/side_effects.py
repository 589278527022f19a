"""A loop's step is traced once, so it must not change the Python values that it closes over."""

from __future__ import annotations

import collections
import contextlib
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from manymat._fuse.graph.nodes import is_library
from manymat._fuse.tracing.scope import refusal

_ADVICE = "make that a part of the loop's state"


def without_side_effects(step: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*args: Any) -> Any:
        before = [*_state(step, {})]
        found, after = step(*args), [*_state(step, {})]
        if len(before) != len(after) or not all(map(_is_same, before, after)):
            raise refusal(f"a loop's step changed a value from outside it; {_ADVICE}")
        return found

    return checked


def _is_same(x: Any, y: Any) -> bool:
    return x is y or (type(x) is type(y) is bytes and x == y)


def _state(thing: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """It, and all that it holds."""
    yield thing
    if id(thing) in seen:
        return
    seen[id(thing)] = thing
    if isinstance(thing, Iterator):
        raise refusal(f"a loop's step can't use an iterator from outside it; {_ADVICE}")
    if isinstance(thing, np.ndarray):
        yield thing.tobytes()
    for part in _parts(thing):
        yield from _state(part, seen)


def _parts(thing: Any) -> Iterator[Any]:
    if isinstance(thing, dict):
        yield from (*thing, *thing.values())
    elif isinstance(thing, (list, tuple, set, collections.deque)):
        yield from thing
    elif isinstance(thing, functools.partial):
        yield from (thing.func, thing.args, thing.keywords)
    elif isinstance(thing, types.MethodType):
        yield from (thing.__func__, thing.__self__)
    elif isinstance(thing, types.FunctionType):
        if not is_library(thing.__globals__):
            yield thing.__defaults__
            for cell in thing.__closure__ or ():
                with contextlib.suppress(ValueError):  # it is still empty
                    yield cell.cell_contents
    elif not (isinstance(thing, (type, types.ModuleType)) or _is_ours(thing)):
        yield from getattr(thing, "__dict__", {}).values()


def _is_ours(thing: Any) -> bool:
    return type(thing).__module__.partition(".")[0] == "manymat"
