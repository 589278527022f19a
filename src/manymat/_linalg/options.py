"""Checks of the arguments that are not arrays."""

from __future__ import annotations

from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """An array of no axes, of any library, as its number."""
    is_scalar = type(value) not in (bool, int, float, str) and getattr(value, "ndim", None) == 0
    return value.item() if is_scalar else value


def as_flag(value: Any, name: str) -> bool:
    """Stricter than `bool`, to which "U" and "False" are true."""
    if value is True or value is False:
        return value
    value = plain(value)
    if value is None or (isinstance(value, (int, float)) and value in (0, 1)):
        return bool(value)
    raise TypeError(f"{name} must be True or False, not {value!r}")


def as_pair(value: Any, name: str) -> tuple[Any, Any]:
    """A batch of two matrices would unpack as well, and mean something else."""
    if not isinstance(value, (tuple, list)) or len(value) != 2:
        raise TypeError(f"{name} must be a pair, ({name.replace('_and_', ', ')})")
    return value[0], value[1]


def trans_letter(trans: Any, letters: tuple[str, ...] = ()) -> str:
    """From SciPy's number, or from one of these letters."""
    trans = plain(trans)
    if isinstance(trans, (int, np.integer)) and 0 <= trans <= 2:
        return "N" if trans == 0 else "T" if trans == 1 else "C"
    if isinstance(trans, str) and trans in letters:
        return trans
    *others, last = map(repr, (0, 1, 2, *letters))
    raise ValueError(f"trans must be {', '.join(others)} or {last}, not {trans!r}")
