"""A primitive for each op, and one more for the linear map that is any op's derivative.

Both take batch axes, so they share their rules for types and for `vmap`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax._src.dispatch import prim_requires_devices_during_lowering
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from manymat._arrays.interpreter import mapped_first, outline_of
from manymat._arrays.xla.custom_call import PLATFORMS, custom_call
from manymat._arrays.xla.functions import JaxFunctions
from manymat._arrays.xla.sharding import by_shards
from manymat._backends import Shape
from manymat._ops.arrays import Mode
from manymat._ops.op import Op, op_of
from manymat._ops.tangent import pull, push, reduced
from manymat._runtime import Array, Routine
from manymat._runtime.routine import Options

Form = tuple[Shape, np.dtype[Any]]  # of one problem


class Call(NamedTuple):
    """The parameter of an op's primitive."""

    op: Op
    options: Options
    inputs: tuple[Form, ...]
    outputs: tuple[Form, ...]

    def __repr__(self) -> str:
        return "".join(self.options) or "()"


class Slope(NamedTuple):
    """The derivative's. Its inputs are the primals that the rule needs, and then the terms."""

    call: Call
    sources: tuple[int, ...]  # which of the op's inputs have terms; backwards, which outputs
    targets: tuple[int, ...]
    is_backwards: bool = False
    is_whole: bool = True  # as in `Arrays.gradients_are_whole`

    @property
    def primals(self) -> list[int]:
        return list(self.call.op.primals.values())

    @property
    def inputs(self) -> tuple[Form, ...]:
        forms = self.call.inputs + self.call.outputs
        own = self.call.outputs if self.is_backwards else self.call.inputs
        return (*(forms[i] for i in self.primals), *(own[i] for i in self.sources))

    @property
    def outputs(self) -> tuple[Form, ...]:
        own = self.call.inputs if self.is_backwards else self.call.outputs
        return tuple(own[i] for i in self.targets)

    def __repr__(self) -> str:
        return f"{self.call.op.name}{'.T' * self.is_backwards}"


class Traced(JaxFunctions):
    """A call can't raise for a value here, so a failed problem is NaN."""

    def bind(
        self, op: Op, inputs: Sequence[Array], options: Options, mode: Mode, out: Array = None
    ) -> list[Array]:
        if out is not None:
            self.write(out, None)
        known = [outline_of(x) if isinstance(x, jax.Array) else x for x in inputs]
        outlines = op.outlines(known, options)
        dtype = next(
            x.dtype
            for o, x in zip(op.inputs, inputs, strict=True)
            if o.element == "T" and not o.may_be_number
        )
        arrays = [
            x if isinstance(x, jax.Array) else jnp.asarray(x, operand.dtype(dtype))
            for operand, x in zip(op.inputs, inputs, strict=True)
        ]
        call = Call(op, options, _forms(op.inputs, arrays), _forms(op.outputs, outlines))
        return _bind(_primitive_of(op), arrays, call)


TRACED, _FOR_TERMS = Traced(), Traced()
_FOR_TERMS.gradients_are_whole = False


def _forms(operands: Sequence[Any], arrays: Sequence[Any]) -> tuple[Form, ...]:
    pairs = zip(operands, arrays, strict=True)
    return tuple((tuple(x.shape[len(x.shape) - len(o.axes) :]), x.dtype) for o, x in pairs)


def _bind(primitive: Primitive, arrays: Sequence[Array], how: Call | Slope) -> list[Array]:
    # Under shard_map, this makes the gradient of a shared input the sum over devices.
    varying = [jax.typeof(x).manual_axis_type.varying for x in arrays]
    if axes := frozenset().union(*varying):
        pairs = zip(arrays, varying, strict=True)
        arrays = [jax.lax.pcast(x, tuple(axes - own), to="varying") for x, own in pairs]
    return list(primitive.bind(*arrays, how=how))


# ---- What the primitives share


def _new_primitive(name: str, jvp: Callable[..., Any], transpose: Callable[..., Any]) -> Primitive:
    primitive = Primitive(f"manymat_{name}")
    primitive.multiple_results = True
    compiled = jax.jit(lambda *arrays, how: primitive.bind(*arrays, how=how), static_argnames="how")
    primitive.def_impl(jax.disable_jit(False)(compiled))
    primitive.def_abstract_eval(_types)
    prim_requires_devices_during_lowering.add(primitive)  # as by_shards does

    def mapped(arrays: Sequence[Array], axes: Sequence[int | None], how: Call | Slope) -> Any:
        aligned = mapped_first(jnp.moveaxis, arrays, axes, [len(core) for core, _ in how.inputs])
        return _bind(primitive, aligned, how), [0] * len(how.outputs)

    batching.primitive_batchers[primitive] = mapped
    ad.primitive_jvps[primitive], ad.primitive_transposes[primitive] = jvp, transpose
    return primitive


def _types(*given: Any, how: Call | Slope) -> list[Any]:
    """Those of a stand-in made of JAX's own functions, which know how shardings combine."""
    if all(x.sharding.mesh.empty for x in given):
        batch = _batch(given, how.inputs)
        return [jax.core.ShapedArray(batch + core, dtype) for core, dtype in how.outputs]

    def stand_in(*arrays: Array) -> list[Array]:
        pairs = zip(arrays, how.inputs, strict=True)
        each = [(x != 0).any(tuple(range(-len(core), 0))) for x, (core, _) in pairs]
        batch = functools.reduce(jnp.logical_or, each)
        return [
            batch[(..., *[None] * len(core))].astype(dtype) + jnp.zeros(core, dtype)
            for core, dtype in how.outputs
        ]

    return list(jax.make_jaxpr(stand_in)(*given).out_avals)


def _lowered(function: Callable[..., Any], context: Any, *arrays: Any) -> Any:
    """By tracing it on plain shapes. XLA will work out the shardings inside."""
    with jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())):
        plain = {
            side: [jax.core.ShapedArray(x.shape, x.dtype) for x in getattr(context, side)]
            for side in ("avals_in", "avals_out")
        }
        return mlir.lower_fun(function, multiple_results=True)(context.replace(**plain), *arrays)


def _batch(arrays: Sequence[Array], forms: Sequence[Form]) -> Shape:
    pairs = zip(arrays, forms, strict=True)
    return tuple(jnp.broadcast_shapes(*(x.shape[: x.ndim - len(core)] for x, (core, _) in pairs)))


# ---- An op


@functools.cache
def _primitive_of(op: Op) -> Primitive:
    primitive = _new_primitive(op.name, _jvp, _transposed)
    for platform in PLATFORMS:
        mlir.register_lowering(primitive, functools.partial(_lower_op, platform), platform)
    return primitive


class _Lowering(Traced):
    def __init__(self, platform: str, is_sharded: bool) -> None:
        self._platform, self._is_sharded = platform, is_sharded

    def is_on_gpu(self, x: Array) -> bool:
        return self._platform != "cpu"

    def launch(self, routine: Routine, inputs: Sequence[Array], options: Options = ()) -> Any:
        op = op_of(routine)
        forms = _forms(op.inputs, inputs)
        batch = _batch(inputs, forms)
        arrays = [
            x.reshape(core)
            if x.size == math.prod(core) and math.prod(batch) > 1 and x.size
            else jnp.broadcast_to(x, batch + core)
            for x, (core, _) in zip(inputs, forms, strict=True)
        ]

        def call(*arrays: Array) -> list[Array]:
            return custom_call(self._platform, op, arrays, options)

        if self._is_sharded and math.prod(batch) > 1:
            return by_shards(call, arrays, [len(o.axes) for o in op.inputs + op.outputs])
        return call(*arrays)


def _lower_op(platform: str, context: Any, *arrays: Any, how: Call) -> Any:
    # Inside shard_map there is no such count, and the shapes are already one device's.
    xp = _Lowering(platform, getattr(context.module_context.axis_context, "num_devices", 1) > 1)
    op = how.op

    def compute(*inputs: Array) -> Any:
        return (op.compute and op.compute(xp, *inputs)) or xp.launch(
            op.routine, inputs, how.options
        )

    return _lowered(lambda *inputs: op.fitting(lambda: compute(*inputs)), context, *arrays)


def _jvp(inputs: Sequence[Array], tangents: Sequence[Any], how: Call) -> Any:
    results = _bind(_primitive_of(how.op), inputs, how)
    if not how.op.derivative:
        raise NotImplementedError(
            f"manymat's {how.op.name} has no derivative; pass its inputs through lax.stop_gradient"
        )
    sources = [i for i, x in enumerate(tangents) if not isinstance(x, ad.Zero)]
    targets = [i for i, operand in enumerate(how.op.outputs) if operand.element != "int32"]
    slope, operands = Slope(how, tuple(sources), tuple(targets)), [*inputs, *results]
    arrays = [operands[i] for i in slope.primals] + [tangents[i] for i in sources]
    found = dict(zip(targets, _bind(_SLOPE, arrays, slope), strict=True))
    return results, [
        jnp.broadcast_to(found[i], x.shape)
        if i in found
        else ad.Zero(jax.typeof(x).to_tangent_aval())
        for i, x in enumerate(results)
    ]


def _transposed(cotangents: Sequence[Any], *inputs: Any, how: Call) -> list[Array | None]:
    """For a call that is linear in some inputs, as a solve is in b. It is its own derivative."""
    sources = tuple(i for i, x in enumerate(inputs) if ad.is_undefined_primal(x))
    known = [ad.zeros_like_aval(x.aval) if i in sources else x for i, x in enumerate(inputs)]
    if not how.op.derivative or any(how.op.names[i] not in how.op.linear_in for i in sources):
        raise TypeError(f"manymat's {how.op.name} is not linear, so it can't be transposed")
    slope = Slope(how, sources, (0,))
    operands = [*known, ad.instantiate_zeros(cotangents[0]) * 0]
    primals = [operands[i] for i in slope.primals]
    found = _slope_transposed(cotangents[:1], *primals, *(inputs[i] for i in sources), how=slope)
    by_input = dict(zip(sources, found[len(primals) :], strict=True))
    return [by_input.get(i) for i in range(len(inputs))]


# ---- A derivative


def _evaluate(how: Slope, *arrays: Array) -> list[Array]:
    op, options, count = how.call.op, how.call.options, len(how.primals)
    primals = {op.names[i]: x for i, x in zip(how.primals, arrays, strict=False)}
    terms = dict(zip(how.sources, arrays[count:], strict=True))
    if how.is_backwards:
        # JAX transposes, where the rules take adjoints.
        gradients = [terms[i].conj() if i in terms else None for i in range(len(op.outputs))]
        wanted = [i in how.targets for i in range(len(op.inputs))]
        found = [
            g if g is None else g.conj()
            for g in pull(
                TRACED if how.is_whole else _FOR_TERMS, op, primals, options, gradients, wanted
            )
        ]
    else:
        found = push(TRACED, op, primals, options, [terms.get(i) for i in range(len(op.inputs))])
    batch = _batch(arrays, how.inputs)
    return [
        jnp.broadcast_to(0 if found[i] is None else found[i], batch + core).astype(dtype)
        for i, (core, dtype) in zip(how.targets, how.outputs, strict=True)
    ]


def _slope_jvp(arrays: Sequence[Array], tangents: Sequence[Any], how: Slope) -> Any:
    count, results = len(how.primals), _bind(_SLOPE, arrays, how)
    varying = [i for i, x in enumerate(tangents) if not isinstance(x, ad.Zero)]
    parts = []
    # The terms' share stays a primitive, for only that can be transposed.
    if terms := [i for i in varying if i >= count]:
        of_terms = how._replace(
            sources=tuple(how.sources[i - count] for i in terms),
            is_whole=how.is_whole and not how.is_backwards,
        )
        parts.append(_bind(_SLOPE, [*arrays[:count], *(tangents[i] for i in terms)], of_terms))
    if primals := [i for i in varying if i < count]:

        def of_primals(*values: Array) -> list[Array]:
            changed = dict(zip(primals, values, strict=True))
            return _evaluate(how, *(changed.get(i, x) for i, x in enumerate(arrays)))

        parts.append(
            jax.jvp(of_primals, [arrays[i] for i in primals], [tangents[i] for i in primals])[1]
        )
    sums = [functools.reduce(jnp.add, each) for each in zip(*parts, strict=True)]
    return results, [jnp.broadcast_to(x, y.shape) for x, y in zip(sums, results, strict=True)]


def _slope_transposed(cotangents: Sequence[Any], *arrays: Any, how: Slope) -> list[Array | None]:
    count = len(how.primals)
    given = [n for n, g in enumerate(cotangents) if not isinstance(g, ad.Zero)]
    wanted = [i for i, x in enumerate(arrays) if ad.is_undefined_primal(x)]
    if not given:
        return [None] * len(arrays)
    sources, targets = [how.targets[n] for n in given], [how.sources[i - count] for i in wanted]
    back = Slope(how.call, tuple(sources), tuple(targets), not how.is_backwards, how.is_whole)
    found = _bind(_SLOPE, [*arrays[:count], *(cotangents[n] for n in given)], back)
    by_input = {
        i: reduced(TRACED, g, arrays[i].aval.shape, arrays[i].aval.dtype)
        for i, g in zip(wanted, found, strict=True)
    }
    return [by_input.get(i) for i in range(len(arrays))]


_SLOPE = _new_primitive("derivative", _slope_jvp, _slope_transposed)
mlir.register_lowering(
    _SLOPE,
    lambda context, *arrays, how: _lowered(functools.partial(_evaluate, how), context, *arrays),
)
