"""Records a call for autograd, as PyTorch's own operators do: for one level of `torch.func`.

An `autograd.Function` would sit above all the levels, and lose forward mode over forward mode.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from manymat._ops.arrays import Arrays
from manymat._ops.op import Op
from manymat._ops.tangent import pull, push, reduced
from manymat._runtime import Array
from manymat._runtime.routine import Options


def needs_derivative(values: Sequence[Any], in_operator: bool = False) -> bool:
    """A compiled graph enters forward mode with no word to Python, so an operator always looks."""
    if torch.is_grad_enabled():
        for x in values:
            if isinstance(x, Tensor) and x.requires_grad:
                return True
    return (in_operator or forward_ad._current_level >= 0) and any(
        isinstance(x, Tensor) and forward_ad.unpack_dual(x, level=0).tangent is not None
        for x in values
    )


def refuse_derivative(name: str, values: Sequence[Any], in_operator: bool = False) -> None:
    if needs_derivative(values, in_operator):
        raise NotImplementedError(
            f"manymat's {name} has no gradient, but a tensor requires one; "
            "pass tensor.detach(), or call it under torch.no_grad()"
        )


def recorded(
    xp: Arrays, op: Op, inputs: Sequence[Array], options: Options, results: list[Array]
) -> list[Array]:
    """The results, with their derivatives. An `info` has none, and may be no tensor."""
    own = results[:-1] if op.has_info else results.copy()
    if op.compute:  # forward mode refuses a view that it did not see being made
        own = [x.detach().clone() if x._is_view() else x for x in own]
    if torch._C._are_functorch_transforms_active():
        with enable_single_level_autograd_function():
            results[: len(own)] = _Call.apply((xp, op, options, own), *inputs)
    else:  # small calls notice a context
        results[: len(own)] = _Call.apply((xp, op, options, own), *inputs)
    own.clear()  # or they would keep themselves alive, through the node
    return results


class _Call(_SingleLevelFunction):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, call: tuple[Arrays, Op, Options, list[Tensor]], *inputs: Array) -> Any:
        _, op, _, results = call
        operands = (*inputs, *results)
        saved = [operands[i] for i in op.primals.values()]
        numbers = [None if isinstance(x, Tensor) else x for x in saved]
        saved = [x if isinstance(x, Tensor) else None for x in saved]
        forms = [(x.shape, x.dtype) if isinstance(x, Tensor) else None for x in inputs]
        ctx.facts = call, numbers, forms
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)
        ctx.set_materialize_grads(False)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *given: Tensor | None) -> Any:
        (xp, op, options, _), numbers, forms = ctx.facts
        primals = _primals(op, ctx.saved_tensors, numbers)
        given += (None,) * op.has_info
        found = pull(xp, op, primals, options, given, ctx.needs_input_grad[1:])
        return None, *[g if g is None else reduced(xp, g, *forms[i]) for i, g in enumerate(found)]

    @staticmethod
    def jvp(ctx: Any, _: None, *given: Tensor | None) -> Any:
        (xp, op, options, results), numbers, _ = ctx.facts
        # Outer levels must go on seeing their tangents; this one's must stay out of the rule.
        with forward_ad._set_fwd_grad_enabled(True):
            saved = [
                x if x is None else forward_ad.unpack_dual(x, level=0).primal
                for x in ctx.saved_tensors
            ]
            found = push(xp, op, _primals(op, saved, numbers), options, given)
            return tuple(map(_as_tangent, found, results))


def _primals(op: Op, saved: Sequence[Tensor | None], numbers: list[float | None]) -> dict[str, Any]:
    return {name: numbers[i] if saved[i] is None else saved[i] for i, name in enumerate(op.primals)}


def _as_tangent(x: Tensor | None, result: Tensor) -> Tensor | None:
    if result.dtype == torch.int32:
        return None
    if x is None:
        return torch.zeros_like(result)
    return x.to(result.dtype).expand(result.shape).resolve_conj().contiguous()
