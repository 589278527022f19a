"""The path that every call takes: find its plan, and run it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from manymat._backends import SIGNATURES, Array
from manymat._runtime.description import Description
from manymat._runtime.plan import Plan, Run
from manymat._runtime.pointer_batch import PointerBatch
from manymat._runtime.watch import new_plan

_MOST_PLANS = 512
# By their bindings' files.
ROUTINES: dict[str, Routine] = {}

Options = tuple[str, ...]
# The options, and then each operand's signature.
Key = tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Routine(Description):
    plans: dict[Hashable, Any] = field(default_factory=dict, init=False)
    # Makes a call if it has another library's array, and else returns None. A higher layer sets it.
    interpret: ClassVar[Callable[[Routine, list[Array], Options], list[Array] | None]]

    def __post_init__(self) -> None:
        ROUTINES[self.binding] = self

    def call(self, values: list[Array], options: Options) -> list[Array]:
        """Returns the operands, with a new array for each output that was None."""
        try:
            key = (options, *[SIGNATURES[type(value)](value) for value in values])
            run = self.plans.get(key)
        except (KeyError, TypeError):
            pass
        else:
            return (run or self.planned(key, values))(values)
        return self.interpret(values, options) or self._call_with_new_types(values, options)

    def planned(self, key: Key, values: list[Array]) -> Run:
        """For a key that is not in `plans`."""
        if run := self.resized(key):
            return run
        plan = new_plan(self, values, key[0])
        run, batch = plan.for_batch(plan.problem.batch), plan.problem.batch
        general, leading = self._for_any_length(key)
        if batch and leading == {(len(batch), batch[0])} and not plan.indirect:
            self._keep(general, plan)
        self._keep(key, run)
        return run

    def resized(self, key: Key) -> Run | None:
        """The same, if there is a plan that differs only in the length of the first batch axis."""
        general, leading = self._for_any_length(key)
        plan: Plan | None = self.plans.get(general) if len(leading) == 1 else None
        if not plan:
            return None
        run = plan.for_batch((leading.pop()[1], *plan.problem.batch[1:]))
        self._keep(key, run)
        return run

    def _for_any_length(self, key: Key) -> tuple[Key, set[tuple[int, int]]]:
        """The key less each first batch axis that is longer than 1; and for each such operand, its
        number of batch axes and that length."""
        general, leading = [*key], set()
        for i, signature in enumerate(key):
            if i and type(signature) is tuple:
                shape = signature[0]
                if (depth := len(shape) - len(self.operands[i - 1].axes)) > 0 and shape[0] > 1:
                    leading.add((depth, shape[0]))
                    general[i] = None, shape[1:], signature[1:]
        return tuple(general), leading

    def _keep(self, key: Key, found: Plan | Run) -> None:
        if len(self.plans) >= _MOST_PLANS:
            # Plans for any length are few, and far dearer than what is made from them.
            kept = [item for item in list(self.plans.items()) if isinstance(item[1], Plan)]
            self.plans.clear()
            self.plans.update(kept[-_MOST_PLANS // 4 :])
        self.plans[key] = found

    def _call_with_new_types(self, values: list[Array], options: Options) -> list[Array]:
        plan = new_plan(self, values, options)  # registers the types of the arrays
        return plan.for_batch(plan.problem.batch)(values)


SIGNATURES[PointerBatch] = PointerBatch._signature
SIGNATURES.update(dict.fromkeys((int, float, complex, *(np.dtype(c).type for c in "ilfdFD")), type))
SIGNATURES[type(None)] = SIGNATURES[object] = id  # None and UNWANTED
