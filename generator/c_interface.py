"""Derives a routine's C functions from its spec, by rocSOLVER's and rocBLAS's conventions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .model import ArrayType, CInterface, Operand, Option, Routine

LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
# The C enum that stands for an option with these letters, or some of them.
ENUMS = {
    "operation": {"N": "none", "T": "transpose", "C": "conjugate_transpose"},
    "fill": {"L": "lower", "U": "upper"},
    "diagonal": {"N": "non_unit", "U": "unit"},
    "side": {"L": "left", "R": "right"},
    "evect": {"V": "original", "N": "none"},
    "svect": {"S": "singular", "A": "all", "O": "overwrite", "N": "none"},
}
FORMS = ("", "_batched", "_strided_batched")


@dataclass(frozen=True)
class Passed:
    """How an operand crosses the interface. The names are those of C parameters."""

    operand: Operand
    name: str
    kind: str  # matrix, vector, scalar (one for all problems), result (one for each) or workmode
    step: str | None  # its leading dimension or increment
    stride: str | None
    is_table: bool  # whether it is an array of pointers
    is_used: bool = True  # or else it is there only because ROCm has it


@dataclass(frozen=True)
class Form:
    """One of a routine's signatures, for any dtype."""

    suffix: str
    operands: tuple[Passed, ...]
    after_count: tuple[Passed, ...]  # rocBLAS puts its results last

    @property
    def used(self) -> tuple[Passed, ...]:
        return tuple(passed for passed in self.operands + self.after_count if passed.is_used)

    @property
    def is_batched(self) -> bool:
        return bool(self.suffix)


def enum_of(option: Option) -> str | None:
    return next((enum for enum in ENUMS if {*option.letters} <= {*ENUMS[enum]}), None)


def names(routine: Routine, dtype: str) -> list[str]:
    """Without a prefix or a form. The first is the one that ROCm has."""
    own = routine.complex_name if dtype.startswith("complex") else None
    patterns = _interface(routine).names or (f"?{own or routine.name}",)
    return [pattern.replace("?", LETTERS[dtype]) for pattern in patterns]


def symbols(routine: Routine, dtype: str) -> list[str]:
    """Without the prefix."""
    return [name + form.suffix for name in names(routine, dtype) for form in forms(routine)]


def shaped(routine: Routine) -> Operand | None:
    """The matrix whose rows and columns, as callers pass it, are the first two sizes."""
    return next((o for o in routine.operands if o.name == _interface(routine).shape_of), None)


def forms(routine: Routine) -> Iterator[Form]:
    c = _interface(routine)
    for suffix in (*FORMS, *["_ptr_batched"] * c.ptr_batched):
        passed = [_passed(o, c, suffix) for o in routine.operands if o.name not in c.without]
        passed[-1:-1] = [_unused(name, suffix) for name in c.unused]
        last = [p for p in passed if p.kind == "result" and c.is_blas]
        yield Form(suffix, tuple(p for p in passed if p not in last), tuple(last))


def parameter_names(routine: Routine, form: Form) -> list[str]:
    """Those after the handle, in order."""

    def of(passed: tuple[Passed, ...]) -> list[str]:
        return [name for p in passed for name in (p.name, p.step, p.stride) if name]

    return [
        *(option.name for option in routine.options),
        *_interface(routine).sizes,
        *of(form.operands),
        *["batch_count"] * form.is_batched,
        *of(form.after_count),
    ]


def _interface(routine: Routine) -> CInterface:
    assert routine.c
    return routine.c


def _unused(name: str, suffix: str) -> Passed:
    """rocSOLVER's work array E, or its choice of fast_alg."""
    operand = Operand(name, ArrayType("out", "real", (), False), "Not used.")
    if name == "fast_alg":
        return Passed(operand, name, "workmode", None, None, is_table=False, is_used=False)
    stride = "strideE" if suffix else None
    return Passed(operand, "E", "vector", None, stride, is_table=False, is_used=False)


def _passed(operand: Operand, c: CInterface, suffix: str) -> Passed:
    name, axes = operand.name, len(operand.type.shape)
    if not axes:
        kind = "scalar" if operand.type.intent == "in" else "result"
        return Passed(operand, name, kind, None, None, is_table=False)
    if axes == 2:
        kind, name, step, stride = "matrix", name.upper(), f"ld{name}", f"stride{name.upper()}"
    elif c.is_blas:
        kind, step, stride = "vector", f"inc{name}", f"stride{name}"
    else:
        kind, step, stride = "vector", "", "strideP"
    is_table = suffix == "_ptr_batched" or (suffix == "_batched" and bool(step))
    is_table &= operand.name not in c.strided
    return Passed(
        operand, name, kind, step or None, stride if suffix and not is_table else None, is_table
    )
