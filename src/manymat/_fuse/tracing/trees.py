"""Arrays in nested tuples, lists and dicts, as a loop's state may be."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """None has no arrays. Dicts with the same keys are visited in the same order."""
    if isinstance(tree, dict):
        found = {key: mapped(function, tree[key]) for key in sorted(tree, key=repr)}
        return {key: found[key] for key in tree}
    if isinstance(tree, (tuple, list)):
        return getattr(tree, "_make", type(tree))([mapped(function, x) for x in tree])
    return None if tree is None else function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(found.append, tree)
    return found


def like(tree: Any, arrays: Iterable[Any]) -> Any:
    remaining = iter(arrays)
    return mapped(lambda _: next(remaining), tree)


def outline(tree: Any) -> Any:
    """Equal for trees that have the same shapes in the same places."""
    if isinstance(tree, dict):
        return {key: outline(x) for key, x in tree.items()}
    if isinstance(tree, (tuple, list)):
        return [outline(x) for x in tree]
    return None if tree is None else getattr(tree, "shape", ())
