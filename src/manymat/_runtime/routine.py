"""The path that every call takes: find its plan, and run it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from manymat._backends import SIGNATURES, Array
from manymat._dense import has_masked_entry
from manymat._foreign import adapter_for
from manymat._runtime.description import Description
from manymat._runtime.plan import Plan
from manymat._runtime.pointer_batch import PointerBatch
from manymat._runtime.watch import new_plan

_MOST_PLANS = 512
# By their bindings' files, for graphs that can hold a routine only by a name.
ROUTINES: dict[str, Routine] = {}


@dataclass(frozen=True, eq=False)
class Routine(Description):
    plans: dict[Hashable, Plan] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        ROUTINES[self.binding] = self

    def call(self, values: list[Array], options: tuple[str, ...]) -> list[Array]:
        """Returns the operands, with a new array for each output that was None."""
        try:
            key = (options, *[SIGNATURES[type(value)](value) for value in values])
            plan = self.plans[key]
        except (KeyError, TypeError):
            adapter = adapter_for(tuple(values))
            if adapter is not None:
                results: list[Array] = adapter.call_routine(self, values, options)
                return results
            plan = self._new_plan(values, options)
        return plan.run(values)

    def _new_plan(self, values: list[Array], options: tuple[str, ...]) -> Plan:
        plan = new_plan(self, values, options)  # registers the types of the arrays
        if len(self.plans) >= _MOST_PLANS:
            self.plans.clear()
        if all(type(value) in SIGNATURES for value in values):
            self.plans[(options, *[SIGNATURES[type(value)](value) for value in values])] = plan
        return plan


def _pointer_signature(batch: PointerBatch) -> Hashable:
    is_masked = any(map(has_masked_entry, batch._maskable))
    return batch._backend, batch.shape, batch._strides, batch.dtype, batch._is_writeable, is_masked


SIGNATURES[PointerBatch] = _pointer_signature
SIGNATURES.update(dict.fromkeys((int, float, complex, *(np.dtype(c).type for c in "fdFD")), type))
SIGNATURES[type(None)] = SIGNATURES[object] = id  # None and UNWANTED
