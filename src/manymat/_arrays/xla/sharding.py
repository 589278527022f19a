"""Lets each device run its own part of a batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import NamedSharding, PartitionSpec

from manymat._runtime import Array


def by_shards(
    call: Callable[..., Sequence[Array]], inputs: Sequence[Array], own_axes: Sequence[int]
) -> list[Array]:
    """`call` is traced again for a shard's shapes. An input has the whole batch, or no batch axes.

    `own_axes` counts the others, of each input and then of each result.
    """
    depths = [x.ndim - own for x, own in zip(inputs, own_axes, strict=False)]
    depth = max(depths)
    depths += [depth] * (len(own_axes) - len(inputs))

    def partition(mesh: Any, given: Sequence[Any], _: Any) -> Any:
        specs = [x.sharding.spec[:depth] for x, own in zip(given, depths, strict=False) if own]
        spec = max(specs, key=lambda each: sum(axis is not None for axis in each), default=())
        shardings = [NamedSharding(mesh, PartitionSpec(*spec[:own])) for own in depths]
        return mesh, whole, tuple(shardings[len(inputs) :]), tuple(shardings[: len(inputs)])

    def whole(*arrays: Array) -> tuple[Array, ...]:
        return tuple(call(*arrays))

    batch = [f"b{k}" for k in range(depth)]
    owns = [[f"own{n}_{k}" for k in range(own)] for n, own in enumerate(own_axes)]
    terms = [" ".join(batch[:each] + own) for each, own in zip(depths, owns, strict=True)]
    function = custom_partitioning(whole)
    function.def_partition(
        partition,
        infer_sharding_from_operands=lambda *facts: partition(*facts)[2],
        sharding_rule=f"{', '.join(terms[: len(inputs)])} -> {', '.join(terms[len(inputs) :])}",
        need_replication_factors=tuple(name for own in owns for name in own),
    )
    return list(function(*inputs))
