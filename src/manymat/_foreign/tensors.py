"""PyTorch's tensors. A plain call runs on views; autograd and torch.compile get operators."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from manymat._backends import Array
from manymat._foreign import FUNCTIONS, gradients, leaves
from manymat._foreign.arguments import ARRAY, regular, without_arrays
from manymat._foreign.deferred import Deferred, assembled
from manymat._foreign.tensor_views import device_of, is_traced, numpy_dtype, on_views, torch_dtype
from manymat._runtime.plan import Plan
from manymat._runtime.routine import ROUTINES, Routine


def call_function(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    tensors = [value for value in leaves((args, kwargs)) if isinstance(value, Tensor)]
    out = kwargs.get("out")
    if out is not None:
        _refuse_gradients(f"{name} with out=", tensors)
    # An operator keeps a subclass, as PyTorch's own functions do.
    has_subclass = any(type(tensor) not in (Tensor, torch.nn.Parameter) for tensor in tensors)
    if _needs_gradient(tensors) or is_traced(tensors) or has_subclass:
        result = apply(name, *args, **{key: kwargs[key] for key in kwargs if key != "out"})
        if out is None:
            return result
        return (
            (_filled(out, result[0]), result[1])
            if kwargs.get("return_info")
            else _filled(out, result)
        )
    written = [] if out is None else [out]
    return on_views(lambda args, kwargs: FUNCTIONS[name](*args, **kwargs), (args, kwargs), written)


def apply(name: str, *args: Any, **kwargs: Any) -> Any:
    """A NumPy-like function as an operator."""
    arguments, arrays = without_arrays(regular(name, args, kwargs), _is_array)
    tensors = [x if isinstance(x, Tensor) else _copied(x) for x in arrays]
    if name not in gradients.RULES:
        _refuse_gradients(name, tensors)
    return assembled(name, arguments, _function(name, repr(arguments), tensors))


def call_routine(routine: Routine, values: list[Array], options: tuple[str, ...]) -> list[Array]:
    tensors = [value for value in values if isinstance(value, Tensor)]
    _refuse_gradients(routine.name, tensors)
    if not is_traced(tensors):
        return _run_routine(routine, values, options)
    arguments, tensors = without_arrays((tuple(values), options), _is_array)
    allocated = iter(_outputs(routine.binding, repr(arguments), tensors))
    values = [next(allocated) if value is None else value for value in values]
    pairs = [
        (o.is_written, v) for o, v in zip(routine.operands, values, strict=True) if _is_array(v)
    ]
    _routine(
        routine.binding,
        repr(without_arrays((tuple(values), options), _is_array)[0]),
        [value for is_written, value in pairs if not is_written],
        [value for is_written, value in pairs if is_written],
    )
    return values


def _run_routine(routine: Routine, values: list[Array], options: tuple[str, ...]) -> list[Array]:
    pairs = zip(routine.operands, values, strict=True)
    written = [value for operand, value in pairs if operand.is_written and value is not None]
    return list(
        on_views(lambda *views: tuple(routine.call([*views], options)), (*values,), written)
    )


def _is_array(value: Any) -> bool:
    return isinstance(value, (Tensor, np.ndarray, list))


def _copied(array: Array) -> Tensor:
    """A tensor can't be read-only, step backwards, or have the other byte order."""
    if not torch.compiler.is_compiling():
        array = np.array(array, array.dtype.newbyteorder("="))
    return torch.as_tensor(array, device="cpu")


def _needs_gradient(tensors: Sequence[Tensor]) -> bool:
    """Refuses the kinds of derivative that an operator would drop in silence."""
    if torch._C._are_functorch_transforms_active():
        raise NotImplementedError(
            "manymat does not work under torch.func's transforms, forward-mode or other; "
            "it takes any batch axes, and has gradients for backward() and torch.autograd.grad"
        )
    if any(torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
        raise NotImplementedError("manymat has no forward-mode derivatives; use backward()")
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _refuse_gradients(name: str, tensors: Sequence[Tensor]) -> None:
    if _needs_gradient(tensors):
        raise NotImplementedError(
            f"manymat's {name} has no gradient, but a tensor requires one; "
            "pass tensor.detach(), or call it under torch.no_grad()"
        )


def _filled(out: Tensor, result: Tensor) -> Tensor:
    if (out.shape, out.dtype, out.device) != (result.shape, result.dtype, result.device):
        raise ValueError("out must have the result's shape, dtype and device")
    return out.copy_(result)


# ---- The operators. An operator takes no tuples or keywords of its own choosing, so all but the
# tensors travels as a Python literal.


def _functions_results(name: str, arguments: str, tensors: list[Tensor]) -> list[Tensor]:
    call = Deferred(name, _literal(arguments))
    parts = on_views(lambda *views: tuple(call.run(views)), tuple(tensors), [])
    return [part.contiguous() for part in parts]


def _functions_outline(name: str, arguments: str, tensors: list[Tensor]) -> list[Tensor]:
    call = Deferred(name, _literal(arguments))
    own_axes = call.own_axes([tensor.ndim for tensor in tensors])
    batches, cores = _split(tensors, own_axes)
    dtypes = [numpy_dtype(tensor.dtype) for tensor in tensors]
    outline = call.outline(cores, dtypes, [len(batch) > 0 for batch in batches])
    return _allocated(tensors, batches, [(part.shape, part.dtype) for part in outline])


def _save(ctx: Any, inputs: tuple[str, str, list[Tensor]], output: list[Tensor]) -> None:
    name, arguments, tensors = inputs
    ctx.call, ctx.count = Deferred(name, _literal(arguments)), len(tensors)
    ctx.save_for_backward(*tensors, *([] if name in gradients.IGNORE_RESULTS else output))


def _backward(ctx: Any, given: list[Tensor]) -> tuple[None, None, list[Tensor | None]]:
    saved = ctx.saved_tensors  # under checkpointing, each can be unpacked only once
    tensors, results = saved[: ctx.count], saved[ctx.count :]
    return None, None, gradients.of_inputs(apply, ctx.call, tensors, results, given)


_function = torch.library.custom_op("manymat::function", _functions_results, mutates_args=())
_function.register_fake(_functions_outline)
_function.register_autograd(_backward, setup_context=_save)


def _routines_outputs(binding: str, arguments: str, tensors: list[Tensor]) -> list[Tensor]:
    """Empty tensors for the outputs that a call leaves to the routine."""
    routine, (values, options) = ROUTINES[binding], _literal(arguments)
    given = [o for o, value in zip(routine.operands, values, strict=True) if value == ARRAY]
    own_axes = [min(len(o.axes), tensor.ndim) for o, tensor in zip(given, tensors, strict=True)]
    batches, cores = _split(tensors, own_axes)
    stand_ins = (
        np.empty(core, numpy_dtype(tensor.dtype))
        for core, tensor in zip(cores, tensors, strict=True)
    )
    plan = Plan(routine, [next(stand_ins) if v == ARRAY else v for v in values], options)
    return _allocated(tensors, batches, [(shape, dtype) for _, shape, dtype in plan.allocated])


_outputs = torch.library.custom_op("manymat::outputs", _routines_outputs, mutates_args=())
_outputs.register_fake(_routines_outputs)


def _routines_writes(
    binding: str, arguments: str, read: list[Tensor], written: list[Tensor]
) -> None:
    routine, (values, options) = ROUTINES[binding], _literal(arguments)
    remaining = {False: iter(read), True: iter(written)}
    pairs = zip(routine.operands, values, strict=True)
    values = [next(remaining[o.is_written]) if value == ARRAY else value for o, value in pairs]
    _run_routine(routine, values, options)


_routine = torch.library.custom_op("manymat::routine", _routines_writes, mutates_args=("written",))


def _literal(arguments: str) -> Any:
    try:
        return ast.literal_eval(arguments)
    except (ValueError, SyntaxError):
        raise TypeError(f"options must be plain finite numbers or strings: {arguments}") from None


def _split(tensors: list[Tensor], own_axes: list[int]) -> tuple[list[Any], list[tuple[int, ...]]]:
    """Batch shapes, which may stay symbolic, and the problems' own."""
    edges = [tensor.ndim - own for tensor, own in zip(tensors, own_axes, strict=True)]
    shapes = list(zip((tensor.shape for tensor in tensors), edges, strict=True))
    return [s[:edge] for s, edge in shapes], [tuple(map(int, s[edge:])) for s, edge in shapes]


def _allocated(tensors: list[Tensor], batches: list[Any], parts: list[Any]) -> list[Tensor]:
    batch, device = torch.broadcast_shapes(*batches), device_of(tensors)
    return [
        torch.empty((*batch, *core), dtype=torch_dtype(dtype), device=device)
        for core, dtype in parts
    ]
