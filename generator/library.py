"""Loads and checks what a spec says about the C library: its `c` and `buckets` keys."""

from __future__ import annotations

import collections
from collections.abc import Collection, Iterable, Mapping

from . import c_interface
from .document import Document, Location
from .errors import suggest
from .model import TARGETS, CInterface, Kernel, Routine
from .names import is_taken_in_cxx
from .schema import BucketsEntry, CEntry

MOST_OPERANDS = 16  # as in libmanymat/call.hpp


def load_interface(entry: CEntry, dims: tuple[str, ...]) -> CInterface:
    return CInterface(
        is_blas=entry.follows == "rocblas",
        names=tuple(entry.names),
        sizes=tuple(entry.sizes or dims),
        shape_of=entry.shape_of,
        without=tuple(entry.without),
        limits=tuple(entry.limits),
        least_ld=entry.least_ld,
        idle_if_zero=tuple(entry.idle_if_zero),
        empty_unless_positive=tuple(entry.empty_unless_positive),
        adjoint_only=entry.adjoint_only,
        ptr_batched=entry.ptr_batched,
        strided=tuple(entry.strided),
        unused=tuple(entry.unused),
    )


def check_interface(document: Document, routine: Routine, c: CInterface) -> None:
    def require(key: str, names: Iterable[str | None], known: Collection[str], what: str) -> None:
        for name in filter(None, names):
            if name not in known:
                document.fail(("c", key), f"'{name}' is not {what}", suggest(name, known))

    if len(routine.operands) > MOST_OPERANDS:
        cause = f"a C function can have only {MOST_OPERANDS} operands"
        document.fail(("c",), cause, "remove the key 'c'")
    for option in routine.options:
        if not c_interface.enum_of(option):
            fix = f"use letters from one of: {', '.join(map(''.join, c_interface.ENUMS.values()))}"
            document.fail(("options", option.name), "no C enum has these letters", fix)
    for operand in routine.operands:
        kind = operand.type
        is_like_alpha = kind.element == "T" and isinstance(operand.default, int)
        if not kind.shape and kind.intent != "out" and not is_like_alpha:
            cause = "a C function takes a scalar input only if it is a T with a whole default"
            document.fail(("operands", operand.name), cause, "give it one, or remove the key 'c'")

    shaped = {
        operand.name: [str(axis) for axis in operand.type.shape]
        for operand in routine.operands
        if operand.transposed_if and all(str(axis) in routine.dims for axis in operand.type.shape)
    }
    require("shape_of", [c.shape_of], shaped, "a matrix with transposed_if and a dim on each axis")
    taken = shaped[c.shape_of] if c.shape_of else []
    others = [dim for dim in routine.dims if dim not in taken]
    if len(c.sizes) != len(routine.dims) or {*c.sizes[len(taken) :]} != {*others}:
        wanted = [f"{c.shape_of}'s {axis}" for axis in ("rows", "columns") if taken] + others
        cause = f"the sizes do not give each of {', '.join(routine.dims)} once"
        document.fail(("c", "sizes"), cause, f"list {', '.join(wanted)}")

    forms = list(c_interface.forms(routine))
    steps = [passed.step for passed in forms[0].operands if passed.kind == "vector" and passed.step]
    require("without", c.without, [o.name for o in routine.scalars], "an operand with a default")
    require("strided", c.strided, [o.name for o in routine.operands], "an operand")
    require("idle_if_zero", c.idle_if_zero, c.sizes, "one of the sizes")
    require("empty_unless_positive", c.empty_unless_positive, [*c.sizes, *steps], "a size or step")
    require("adjoint_only", [c.adjoint_only], [o.name for o in routine.options], "an option")
    for limit in c.limits:
        require("limits", (*limit.lesser.dims, *limit.greater.dims), routine.dims, "a dim")
    for form in forms:
        names = [
            "handle",
            "call",
            "choose",
            "flat",
            "run",
            "table",
            *c_interface.parameter_names(routine, form),
        ]
        for name in filter(is_taken_in_cxx, names):
            document.fail(("c",), f"the C parameter {name} is a keyword or macro", "rename it")
        name, count = collections.Counter(names).most_common(1)[0]
        if count > 1:
            document.fail(("c",), f"'{name}' would mean two things in C", "rename one of them")


def load_buckets(
    document: Document, entry: BucketsEntry, kernels: Mapping[str, Kernel], is_borrowed: bool
) -> dict[str, dict[str, tuple[int, ...]]]:
    """By target and kernel. Of borrowed buckets, those for other kernels are left out."""
    padded = [name for name, kernel in kernels.items() if kernel.pad]
    found: dict[str, dict[str, tuple[int, ...]]] = {target: {} for target in TARGETS}
    for target in TARGETS:
        for name, spans in getattr(entry, target).items():
            location: Location = ("buckets", target, name)
            if name in padded:
                last = max(span.last for span in kernels[name].dims.values())
                if not is_borrowed and any(s.first < 1 or s.last > last for s in spans):
                    cause = f"kernel '{name}' has DIMs only from 1 to {last}"
                    document.fail(location, cause, "remove the other sizes")
                sizes = (n for n in range(1, last + 1) if any(n in span for span in spans))
                found[target][name] = tuple(sizes)
            elif not is_borrowed:
                document.fail(
                    location, f"'{name}' is not a kernel with `pad`", suggest(name, padded)
                )
    return found
