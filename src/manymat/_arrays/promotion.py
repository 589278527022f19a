"""Brings a call's arguments to one kind of array, and one dtype."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from manymat._arrays.interpreter import Interpreter
from manymat._errors import LinAlgError
from manymat._ops.op import Op
from manymat._runtime import Array

_COMPUTED = ("float32", "float64", "complex64", "complex128")
_WHOLE = ("int", "uint", "bool")


def promoted(
    xp: Interpreter, op: Op, values: Sequence[Any], in_double: bool = False
) -> tuple[list[Array], str | None]:
    """The op's inputs; and if its results must be rounded, the real dtype to round them to."""
    inputs, dtype, is_ready = [], None, not in_double
    for operand, value in zip(op.inputs, values):  # noqa: B905 (small calls notice `strict`)
        if operand.may_be_number and type(value) is float:
            inputs.append(value)
            continue
        x = xp.array(value, operand.name)
        if operand.element == "int32":
            x = _as_int32(xp, x, operand.name)
        elif dtype is None:
            dtype = x.dtype
            is_ready = is_ready and dtype in xp.is_single
        elif x.dtype != dtype:
            is_ready = False
        inputs.append(x)
    return (inputs, None) if is_ready else _to_one_dtype(xp, op, inputs, in_double)


def working_name(xp: Interpreter, x: Array, name: str) -> str:
    """That of the dtype that the array counts as."""
    found = xp.dtype_name(x)
    if found.startswith(_WHOLE):
        return "float64"
    if found in _COMPUTED or found in xp.halves:
        return found
    raise TypeError(
        f"{name} has dtype {x.dtype}, which is unsupported in linalg; "
        "use float32, float64, complex64, complex128 or integers"
    )


def require_matrices(x: Array, name: str, square: bool = False) -> None:
    shape = x.shape
    if len(shape) < 2 or (square and shape[-1] != shape[-2]):
        wanted = "(..., n, n)" if square else "(..., m, n)"
        raise LinAlgError(f"{name} must have shape {wanted}, not {tuple(shape)}")


def _to_one_dtype(
    xp: Interpreter, op: Op, inputs: list[Array], in_double: bool
) -> tuple[list[Array], str | None]:
    pairs = list(zip(op.inputs, inputs, strict=True))
    arrays = [(o, x) for o, x in pairs if o.element != "int32" and not o.may_be_number]
    names = [working_name(xp, x, operand.name) for operand, x in arrays]
    is_double = "float64" in names or "complex128" in names
    is_complex = "complex64" in names or "complex128" in names
    rounded = "float32" if in_double and not is_double else None
    if names[0] in xp.halves and len(set(names)) == 1 and xp.narrows_halves(arrays[0][1]):
        rounded = names[0]
    common = _COMPUTED[2 * is_complex + (is_double or in_double)]
    return [
        x if o.element == "int32" or type(x) is float else xp.converted(x, common) for o, x in pairs
    ], rounded


def _as_int32(xp: Interpreter, x: Array, name: str) -> Array:
    if (found := xp.dtype_name(x)) == "int32":
        return xp.converted(x, "int32")  # it may have the other byte order
    if not found.startswith(("int", "uint")) and 0 not in x.shape:
        raise TypeError(f"{name} must hold integers, not {x.dtype}")
    # An index that is out of range must stay so.
    return xp.converted(xp.converted(x, "int64").clip(-1, 2**31 - 1), "int32")
