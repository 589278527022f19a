"""JAX's arrays. Outside a transform, a checked call raises as it does for any other array."""

from __future__ import annotations

from collections.abc import Sequence

import jax
import numpy as np

from manymat._arrays.eager import EAGER
from manymat._arrays.xla.primitives import Traced
from manymat._errors import LinAlgError
from manymat._ops.arrays import MARKED, RETRIED, Mode
from manymat._ops.op import Op
from manymat._runtime import Array
from manymat._runtime.routine import Options
from manymat._runtime.watch import is_watched


class Jax(Traced):
    def bind(
        self, op: Op, inputs: Sequence[Array], options: Options, mode: Mode, out: Array = None
    ) -> list[Array]:
        results = super().bind(op, inputs, options, mode, out)
        if not all(map(self.is_concrete, results)):
            return results
        if not (is_watched() or (mode >= RETRIED and np.asarray(results[-1]).any())):
            return results
        # The host knows how to scan, to try again and to report, and this is rare.
        on_host = [np.asarray(x) if isinstance(x, jax.Array) else x for x in inputs]
        try:
            again = EAGER.bind(op, on_host, options, max(mode, MARKED))
        except LinAlgError as error:
            error.info = jax.device_put(error.info, results[-1].sharding)
            raise
        return [jax.device_put(x, old.sharding) for x, old in zip(again, results, strict=True)]


JAX = Jax()
