"""An operator for each op, in `torch.ops.manymat`. Every transform and tracer goes through those.

`inv.default` gives the result and `info`. The overloads `retried` and `checked` also wait for the
device, and so are left out of CUDA graphs. Options are their letters.
"""

from __future__ import annotations

import functools
import string
import threading
import zlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from manymat._arrays.interpreter import mapped_first
from manymat._arrays.pytorch import autograd
from manymat._arrays.pytorch.functions import numpy_dtype, torch_dtype
from manymat._arrays.pytorch.memory import DIRECT
from manymat._backends import Outline
from manymat._ops.arrays import CHECKED, MARKED, RETRIED, Arrays, Mode
from manymat._ops.op import Op, op_of
from manymat._runtime.routine import ROUTINES

# By Mode.
OVERLOADS = ("default", "default", "retried", "checked")

_LIBRARY = torch.library.Library("manymat", "DEF")
_DEFINING = threading.Lock()
_DEFINED: set[str] = set()
_ROUTINES_NAMES: dict[str, str] = {}


def define(op: Op, differentiates_with: Callable[[Mode, Tensor], Arrays]) -> None:
    """Unless that has been done."""
    with _DEFINING:
        for mode in (MARKED, RETRIED, CHECKED)[: (1 + 2 * op.has_info) * (op.name not in _DEFINED)]:
            _define(op.name, op, mode, functools.partial(differentiates_with, mode))
        _DEFINED.add(op.name)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def name_for_routine(binding: str) -> str:
    """Of a binding's operator, which this defines on first use."""
    with _DEFINING:
        if binding not in _ROUTINES_NAMES:
            routine = ROUTINES[binding]
            # Two packages may share a name, and compiled graphs are cached by it.
            checksum = zlib.crc32(f"{binding} {routine.operands} {routine.options}".encode())
            _define(name := f"{routine.name}_{checksum:08x}", op_of(routine), MARKED, None)
            _ROUTINES_NAMES[binding] = name
    return _ROUTINES_NAMES[binding]


def _define(name: str, op: Op, mode: Mode, arrays_for: Callable[[Tensor], Arrays] | None) -> None:
    count, full_name = len(op.inputs), name if mode == MARKED else f"{name}.{OVERLOADS[mode]}"
    tags = [torch.Tag.pt2_compliant_tag] + [torch.Tag.cudagraph_unsafe] * (mode > MARKED)
    _LIBRARY.define(f"{full_name}{_schema(op)}", tags=tags)
    operator = getattr(getattr(torch.ops.manymat, name), OVERLOADS[mode])
    written = [i for i, operand in enumerate(op.inputs) if operand.is_written]

    def returned(results: Any) -> Any:
        return tuple(results) if len(results) > 1 else results[0] if results else None

    def run(*arguments: Any) -> Any:
        inputs = [x if type(x) is Tensor else x.as_subclass(Tensor) for x in arguments[:count]]
        options = arguments[count:]
        return returned([x.contiguous() for x in DIRECT.bind(op, inputs, options, mode)])

    def fake(*arguments: Any) -> Any:
        inputs, options = arguments[:count], arguments[count:]
        _require_one_device(op, inputs)
        outlines = [Outline(tuple(x.shape), numpy_dtype(x.dtype)) for x in inputs]
        results = op.outlines(outlines, options)
        return returned([inputs[0].new_empty(x.shape, dtype=torch_dtype(x.dtype)) for x in results])

    def mapped(_: Any, axes: tuple[int | None, ...], *arguments: Any) -> Any:
        if unmapped := [op.inputs[i].name for i in written if axes[i] is None]:
            raise ValueError(f"{unmapped[0]} is written, so vmap must map over it")
        own_axes = [len(operand.axes) for operand in op.inputs]
        # Its alias `moveaxis` has no rule for an outer vmap.
        inputs = mapped_first(torch.movedim, arguments[:count], axes[:count], own_axes)
        return operator(*inputs, *arguments[count:]), returned([0] * len(op.outputs))

    def record(keys: Any, *arguments: Any) -> Any:
        inputs, options = arguments[:count], arguments[count:]
        if not arrays_for:
            autograd.refuse_derivative(op.name, inputs, in_operator=True)
        with torch._C._AutoDispatchBelowAutograd():
            results = operator.redispatch(keys & torch._C._after_autograd_keyset, *arguments)
        torch.autograd.graph.increment_version([inputs[i] for i in written])
        if not (arrays_for and autograd.needs_derivative(inputs, in_operator=True)):
            return results
        results = list(results) if len(op.outputs) > 1 else [results]
        return returned(autograd.recorded(arrays_for(results[0]), op, inputs, options, results))

    _LIBRARY.impl(full_name, run, "CompositeExplicitAutograd")
    _LIBRARY.impl(full_name, record, "Autograd", with_keyset=True)
    torch.library.register_fake(operator, fake, lib=_LIBRARY)
    torch.library.register_vmap(operator, mapped, lib=_LIBRARY)


def _schema(op: Op) -> str:
    aliases = iter(string.ascii_letters)
    parameters = [f"Tensor{f'({next(aliases)}!)' * o.is_written} {o.name}" for o in op.inputs]
    parameters += [f"str {name}" for name in op.routine.options]
    return f"({', '.join(parameters)}) -> ({', '.join(['Tensor'] * len(op.outputs))})"


def _require_one_device(op: Op, inputs: tuple[Tensor, ...]) -> None:
    for operand, x in zip(op.inputs, inputs, strict=True):
        if x.device != inputs[0].device:
            raise ValueError(
                f"{op.inputs[0].name} is on {inputs[0].device} but {operand.name} is on "
                f"{x.device}; move them to one device"
            )
