"""Runs ops at once, on arrays whose memory a back end can reach."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from manymat._arrays import failures
from manymat._arrays.interpreter import Interpreter
from manymat._backends import backend_of
from manymat._errors import OverlapError
from manymat._ops.arrays import CHECKED, MARKED, RETRIED, Mode
from manymat._ops.op import Op, op_of
from manymat._runtime import Array, Routine
from manymat._runtime.layout import one_backend
from manymat._runtime.routine import Options


class Concrete(Interpreter):
    signatures: dict[type, Callable[[Any], Hashable]]

    @abstractmethod
    def may_overlap(self, x: Array, y: Array) -> bool: ...

    def launch(
        self, routine: Routine, inputs: Sequence[Array], options: Options = ()
    ) -> list[Array]:
        return self.bind(op_of(routine), inputs, options, MARKED)

    def runs_at_once(self, values: Sequence[Any]) -> bool:
        return True

    def is_on_gpu(self, x: Array) -> bool:
        return backend_of(x, "").target == "gpu"

    def bind(
        self, op: Op, inputs: Sequence[Array], options: Options, mode: Mode, out: Array = None
    ) -> list[Array]:
        found: list[Array] = op.fitting(lambda: self._bind(op, inputs, options, mode, out))
        return found

    def _bind(
        self, op: Op, inputs: Sequence[Array], options: Options, mode: Mode, out: Array
    ) -> list[Array]:
        results = op.compute(self, *inputs) if op.compute else None
        is_written = out is None
        if results is None and not is_written:
            results = self._into(out, op, inputs, options, mode)
            is_written = results is not None
        if results is None:
            results = self._run(op, inputs, op.blanks if mode else op.blanks_without_info, options)

        if mode >= RETRIED and backend_of(results[-1], "info").any(results[-1]):
            self._settle(op, inputs, options, mode, results, None if is_written else out)
        elif not is_written:
            results[0] = self.write(out, results[0])
        return results

    def repeat(
        self, op: Op, values: Sequence[Any], options: Options, mode: Mode, is_vector: bool = False
    ) -> list[Array] | None:
        if not (op.has_kernel and op.is_in_order):
            return None
        signatures, routine, count = self.signatures, op.routine, len(values)
        try:
            mode = mode if op.fault else self.needed(mode, op, values[0])
            operands = [*values, *(op.blanks if mode else op.blanks_without_info)]
            key: list[Hashable] = [options]
            if is_vector and type(values[-1]) in signatures:
                operands[count - 1] = values[-1][:, None]
            for x in operands:
                key.append(signatures[type(x)](x))
        except (KeyError, AttributeError):
            return None
        if not (run := routine.plans.get(known := tuple(key)) or routine.resized(known)):
            return None
        results = run(operands)[count:]
        if mode >= RETRIED and backend_of(results[-1], "info").any(results[-1]):
            self._settle(op, operands[:count], options, mode, results, None)
        return results

    def _settle(
        self,
        op: Op,
        inputs: Sequence[Array],
        options: Options,
        mode: Mode,
        results: list[Array],
        out: Array,
    ) -> None:
        """For results with a failure. Any `out` is filled before an error is raised."""
        has_failed = True
        if op.tries_again and self.is_single[results[0].dtype]:
            has_failed = failures.again_in_double(self, op, inputs, options, results)
        if out is not None:
            results[0] = self.write(out, results[0])
        if has_failed and mode == CHECKED:
            failures.report(op, results[-1])

    def write(self, out: Array, result: Array) -> Array:
        backend = one_backend({"the input": backend_of(result, ""), "out": backend_of(out, "out")})
        found, wanted = backend.outline(out), backend.outline(result)
        if found.dtype != wanted.dtype:
            raise TypeError(f"out has dtype {found.dtype}, but must have {wanted.dtype}")
        if found.shape != wanted.shape:
            raise ValueError(f"out has shape {found.shape}, but must have {wanted.shape}")
        if not found.is_writeable:
            raise ValueError("out is read-only")
        if any(n > 1 and not stride for n, stride in zip(found.shape, found.strides, strict=True)):
            raise ValueError("out is written, but overlaps itself")
        backend.copy(result, out)
        return out

    def _run(
        self, op: Op, inputs: Sequence[Array], outputs: Sequence[Array], options: Options
    ) -> list[Array]:
        if op.is_in_order:
            return self.call_routine(op.routine, [*inputs, *outputs], options)[len(inputs) :]
        return op.results(self.call_routine(op.routine, op.operands(inputs, outputs), options))

    def _into(
        self, out: Array, op: Op, inputs: Sequence[Array], options: Options, mode: Mode
    ) -> list[Array] | None:
        """None if the result must go by way of a copy."""
        backend = backend_of(out, "out")
        may_need_inputs = mode >= RETRIED and op.tries_again and self.is_single.get(out.dtype)
        if may_need_inputs and any(
            backend_of(x, "") is backend and self.may_overlap(x, out) for x in inputs
        ):
            return None
        _, *blanks = op.blanks if mode else op.blanks_without_info
        try:
            return self._run(op, inputs, [out, *blanks], options)
        except OverlapError:
            return None
