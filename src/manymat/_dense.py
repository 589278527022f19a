"""Refuses masked entries and sparse matrices, which `numpy.asarray` would misread in silence."""

from __future__ import annotations

import collections
import functools
import itertools
import sys
from typing import Any

_NESTED = (list, tuple, collections.deque)
_MOST_AXES = 64  # NumPy's


def can_be_masked(kind: type) -> bool:
    masked = sys.modules.get("numpy.ma")  # whoever has such an array has imported it
    return issubclass(kind, getattr(masked, "MaskedArray", ()))


def has_masked_entry(array: Any) -> bool:
    """For a masked array. A mask of records is left to the check of dtypes."""
    return array.dtype.names is None and bool(array.mask.any())


def require_dense(value: Any, name: str) -> None:
    """Looks inside nested lists too, a level at a time, so that their numbers cost little."""
    if type(value) in (float, int):
        return
    level = [value]
    for depth in range(_MOST_AXES + 1):
        kinds = set(map(type, level))
        if any(map(_is_sparse, kinds)):
            raise TypeError(
                f"{name} {'holds' if depth else 'is'} a sparse matrix, but manymat takes only "
                "dense arrays; convert it with its toarray()"
            )
        masked = tuple(filter(can_be_masked, kinds))
        if masked and any(has_masked_entry(x) for x in level if isinstance(x, masked)):
            raise ValueError(
                f"{name} has masked entries, which manymat cannot leave out; "
                "give them a value with the masked array's filled()"
            )
        if not any(issubclass(kind, _NESTED) for kind in kinds):
            return
        level = list(itertools.chain.from_iterable(x for x in level if isinstance(x, _NESTED)))


@functools.lru_cache(maxsize=64)
def _is_sparse(kind: type) -> bool:
    packages = ("scipy.sparse.", "cupyx.scipy.sparse.")
    return any(str(base.__module__).startswith(packages) for base in kind.__mro__)
