"""Arguments of which one triangle is used."""

from __future__ import annotations

from typing import Any

from manymat._arrays import interpreter_for
from manymat._arrays.promotion import require_matrices, working_name
from manymat._ops.algebra import adjoint
from manymat._runtime import Array


def triangle_letter(letter: object) -> str:
    if not isinstance(letter, str) or letter not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {letter!r}")
    return letter.upper()


def as_matrices(value: Any, name: str, is_square: bool = True) -> Array:
    """Of a type that manymat computes in, or of half precision."""
    xp = interpreter_for((value,))
    matrices = xp.array(value, name)
    working = working_name(xp, matrices, name)
    require_matrices(matrices, name, is_square)
    return xp.converted(matrices, working)


def turned(value: Any, name: str, is_square: bool = True) -> Array:
    """The conjugate transposes."""
    return adjoint(as_matrices(value, name, is_square))


def as_lower(value: Any, name: str, letter: object) -> Any:
    """The same Hermitian matrices, in their lower triangles."""
    return value if triangle_letter(letter) == "L" else turned(value, name)
