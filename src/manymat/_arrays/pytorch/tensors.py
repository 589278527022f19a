"""Tensors. A plain call goes straight to its kernel, and any other through its operator."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from manymat._arrays.interpreter import Interpreter, with_columns
from manymat._arrays.pytorch import autograd, operators
from manymat._arrays.pytorch.functions import TensorFunctions
from manymat._arrays.pytorch.memory import DIRECT
from manymat._ops.arrays import RETRIED, UNCHECKED, Mode
from manymat._ops.op import OPS, Op
from manymat._runtime import UNWANTED, Array, Operand, Routine
from manymat._runtime.routine import Options
from manymat._runtime.shapes import require_fitting


def _bits(*names: str) -> int:
    keys = [torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, name)) for name in names]
    return int(functools.reduce(operator.or_, keys).raw_repr())


# Any other key of a tensor's, or of the thread's, belongs to something that must see the call.
_OF_TENSORS = ~_bits("CPU", "CUDA", "AutogradCPU", "ADInplaceOrView", "AutocastCPU", "AutocastCUDA")
_OF_THREAD = ~_bits("BackendSelect", "ADInplaceOrView")
_PLAIN_TYPES = (Tensor, torch.nn.Parameter)
_NUMBERS = (int, float, complex, np.number)


_is_compiling, _keys_of = torch.compiler.is_compiling, torch._C._dispatch_keys
_keys_of_thread = torch._C._dispatch_tls_local_include_set


def _are_plain(values: Sequence[Any]) -> bool:
    if _is_compiling() or _keys_of_thread().raw_repr() & _OF_THREAD:
        return False
    for x in values:
        if type(x) in _PLAIN_TYPES:
            if _keys_of(x).raw_repr() & _OF_TENSORS:
                return False
        elif isinstance(x, Tensor):
            return False
    return True


class Tensors(TensorFunctions):
    def __init__(self, inner_mode: Mode) -> None:
        self.inner_mode = inner_mode

    def bind(
        self, op: Op, inputs: Sequence[Array], options: Options, mode: Mode, out: Array = None
    ) -> list[Array]:
        if out is not None:
            _require_writeable(out, "out")
            autograd.refuse_derivative(f"{op.name} with out=", [*inputs, out])
            if _are_plain([*inputs, out]):
                torch.autograd.graph.increment_version(out)
                return DIRECT.bind(op, inputs, options, mode, out)
        elif _are_plain(inputs):
            results = DIRECT.bind(op, inputs, options, mode)
            if not autograd.needs_derivative(inputs):
                return results
            return autograd.recorded(
                _for_derivatives(mode, results[0]), op, inputs, options, results
            )
        if op.is_made_on_demand:
            operators.define(op, _for_derivatives)
        call = getattr(getattr(torch.ops.manymat, op.name), operators.OVERLOADS[mode])
        results = _listed(call(*_as_tensors(op.inputs, inputs), *options))
        return results if out is None else [self.write(out, results[0]), *results[1:]]

    def repeat(
        self, op: Op, values: Sequence[Any], options: Options, mode: Mode, is_vector: bool = False
    ) -> list[Array] | None:
        if not _are_plain(values):
            return None
        if not autograd.needs_derivative(values):
            return DIRECT.repeat(op, values, options, mode, is_vector)
        if is_vector or not (results := DIRECT.repeat(op, values, options, mode)):
            return None
        return autograd.recorded(_for_derivatives(mode, results[0]), op, values, options, results)

    def call_routine(self, routine: Routine, values: list[Array], options: Options) -> list[Array]:
        options = tuple(routine.letters(options).values())
        values = [self._operand(o, x) for o, x in zip(routine.operands, values, strict=True)]
        autograd.refuse_derivative(routine.name, values)
        pairs = list(zip(routine.operands, values, strict=True))
        if _are_plain(values):
            written = [x for operand, x in pairs if operand.is_written and isinstance(x, Tensor)]
            torch.autograd.graph.increment_version(written)  # autograd may have saved one
            return DIRECT.call_routine(routine, values, options)

        operands = [operand for operand, _ in pairs if operand.intent != "out"]
        inputs = with_columns(operands, [x for operand, x in pairs if operand.intent != "out"])
        call = getattr(torch.ops.manymat, operators.name_for_routine(routine.binding)).default
        results = _listed(call(*_as_tensors(operands, inputs), *options))
        for i, (operand, x) in enumerate(pairs):
            if operand.intent == "out":
                values[i] = results.pop(0) if x is None else self.write(x, results.pop(0))
        return values

    def write(self, out: Array, result: Array) -> Array:
        _require_writeable(out, "out")
        autograd.refuse_derivative("function with out=", [out, result])
        if (out.shape, out.dtype, out.device) != (result.shape, result.dtype, result.device):
            raise ValueError("out must have the result's shape, dtype and device")
        return out.copy_(result)

    def is_compiling(self) -> bool:
        return bool(_is_compiling())

    def unseen(self, handle: str, *arguments: Any) -> list[Array]:
        results: list[Array] = _run_unseen(handle, *arguments)
        return results

    def runs_at_once(self, values: Sequence[Any]) -> bool:
        return _are_plain(values) and not autograd.needs_derivative(values)

    def is_concrete(self, x: Array) -> bool:
        return _are_plain([x])

    def records_for_other_processes(self) -> bool:
        return torch._guards.TracingContext.try_get() is not None  # it caches backward graphs

    def can_be_kept(self, x: Array) -> bool:
        return self.is_concrete(x) and not x.is_inference()

    def _operand(self, operand: Operand, x: Any) -> Any:
        if operand.intent == "out" and (x is None or x is UNWANTED):
            return None
        if operand.may_be_number and isinstance(x, _NUMBERS):
            return x.item() if isinstance(x, np.number) else x
        if operand.is_written:
            _require_writeable(x, operand.name)
        return self.array(x, operand.name)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _run_unseen(handle: str, *arguments: Any) -> list[Array]:
    return Interpreter.unseen(TENSORS, handle, *arguments)


def _require_writeable(x: Any, name: str) -> None:
    if not isinstance(x, Tensor):
        raise TypeError(f"with tensors, {name} must be one, not {type(x).__name__}")
    if not torch.compiler.is_compiling() and (x.is_conj() or x.is_neg()):
        raise ValueError(f"{name} is lazily conjugated or negated, and so cannot be written")


def _as_tensors(operands: Sequence[Operand], values: Sequence[Any]) -> list[Tensor]:
    """A number gets its operand's dtype."""
    pairs = list(zip(operands, values, strict=True))
    like = [x for o, x in pairs if o.element == "T" and not o.may_be_number][0]  # noqa: RUF015
    tensors = []
    for operand, x in pairs:
        if not isinstance(x, Tensor):
            require_fitting(operand, x, str(like.dtype).removeprefix("torch."))
            floating = like.real.dtype if operand.element == "real" else like.dtype
            if operand.element == "complex":
                floating = torch.promote_types(floating, torch.complex64)
            dtype = torch.int32 if operand.element == "int32" else floating
            x = torch.ones((), dtype=dtype, device=like.device) * x
        tensors.append(x)
    return tensors


def _listed(results: Any) -> list[Tensor]:
    return [] if results is None else [results] if isinstance(results, Tensor) else list(results)


def _for_derivatives(mode: Mode, result: Tensor) -> Tensors:
    """If a call has had a second try in double precision, so must its derivative."""
    return _RETRYING if mode >= RETRIED and TENSORS.is_single[result.dtype] else TENSORS


TENSORS, _RETRYING = Tensors(UNCHECKED), Tensors(RETRIED)
for _op in OPS.values():
    operators.define(_op, _for_derivatives)
