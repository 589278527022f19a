"""The decorator, and what a call of a fused function does before and after its op."""

from __future__ import annotations

import functools
import inspect
import itertools
import operator
import os
import sys
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from manymat._arrays import interpreter_for
from manymat._arrays.interpreter import UNSEEN, Interpreter
from manymat._arrays.promotion import working_name
from manymat._fuse import reports
from manymat._fuse.graph.build import matrix_shape
from manymat._fuse.program import Program
from manymat._fuse.signature import Signature
from manymat._fuse.trace import Form, Trace, at_users_line, inlined, traced
from manymat._fuse.tracing import scope
from manymat._fuse.tracing.interpreter import TRACING
from manymat._linalg.calls import scalar_if_single
from manymat._ops.arrays import CHECKED, MARKED, UNCHECKED, Mode
from manymat._runtime import Array
from manymat._runtime.shapes import broadcast_batches

_PLAIN = (bool, int, float, complex, str, bytes, type(None))
_OWN_KEYWORDS, _LIBRARIES = ("out", "check", "return_info"), ("manymat", "numpy")
_MOST_TRACES = 256

_handles = itertools.count()


def fuse(signature: str) -> Callable[[Callable[..., Any]], Fused]:
    """Makes one kernel, for any batch and kind of array, of a NumPy function for one problem.

    The result means what `numpy.vectorize(function, signature=signature)` means.

    Parameters
    ----------
    signature : str
        The shapes of one problem's inputs and results, such as `"(n,n),(n),()->(n)"`.

    Examples
    --------
    >>> @manymat.fuse("(m,n),(m),()->(n)")
    ... def ridge(a, b, weight):
    ...     return np.linalg.solve(a.T @ a + weight * np.eye(a.shape[1]), a.T @ b)
    """
    return functools.partial(Fused, signature=Signature(signature).text)


class Fused:
    """Call it with its inputs, and with `out`, `check` and `return_info` as for `manymat.inv`.

    Any other keyword is static: the function gets it as it is, and each value has its own kernel.
    """

    def __init__(self, function: Callable[..., Any], signature: str) -> None:
        if not callable(function):
            raise TypeError(f"fuse takes a function, not {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self.__name__: str = getattr(function, "__name__", "fused")
        self.function, self.signature = function, Signature(signature)
        self._names = _input_names(function, len(self.signature.inputs))
        self._ranks = [len(axes) for axes in self.signature.inputs]
        self._traces: dict[Hashable, Trace] = {}
        self._shortcuts: dict[Hashable, Trace] = {}
        self._handle = f"fused {next(_handles)}"
        UNSEEN[self._handle] = self

    def __reduce__(self) -> Any:
        module, name = sys.modules.get(self.__module__), getattr(self, "__qualname__", "")
        if self.__module__ != "__main__" and getattr(module, name, None) is self:
            return name
        return Fused, (self.function, self.signature.text)

    def __repr__(self) -> str:
        return f"<fused {self.__name__} {self.signature.text}>"

    def __call__(
        self,
        *args: Any,
        out: Any = None,
        check: bool = True,
        return_info: bool = False,
        **static: Any,
    ) -> Any:
        if len(args) != len(self._ranks):
            args = self._all_inputs(args, static)
        xp = interpreter_for(args)
        mode = MARKED if return_info else CHECKED if check else UNCHECKED
        if xp.is_compiling():
            *results, info = xp.unseen(self._handle, args, static, mode)
        elif scope.current():
            xp, (*results, info) = (
                TRACING,
                inlined(self.function, self.signature, args, static, mode),
            )
        else:
            *results, info = self.repeated(xp, args, static, mode) or self.run(
                xp, args, static, mode
            )
        if out is not None:
            results = _written(xp, out if isinstance(out, tuple) else (out,), results)
        found = tuple(results) if len(results) > 1 else results[0]
        return (found, info) if return_info else found

    def explain(self, *args: Any, target: str | None = None, **static: Any) -> str:
        """What a call with these arguments runs, and with how many registers and shared memory.

        That is for their device, or for a `target` such as "sm_90" or "gfx90a".
        """
        trace, values, _ = self._traced_for(args, static)
        target = target or reports.target_of(values)
        return str(trace.program.fitting(lambda: reports.explanation(trace.program, target)))

    def export(self, folder: str | os.PathLike[str], *args: Any, **static: Any) -> Path:
        """Writes a spec and its header, for the shapes and dtype of these arguments.

        Returns the spec's path. `manymat generate` makes a package of the folder, with launchers.
        """
        trace, _, _ = self._traced_for(args, static)
        program = trace.program
        if program.placement:  # the same, but with this function's own lines
            facts = program.ranks, program.is_single, program.faults, program.placement.tier
            program = Program(program.name, trace.graph, *facts)
        return reports.exported(program, Path(folder), self.function, self._names)

    def _traced_for(
        self, args: Sequence[Any], static: dict[str, Any]
    ) -> tuple[Trace, list[Any], str | None]:
        args = self._all_inputs(args, static)
        return self._prepared(interpreter_for(args), args, static)

    def _all_inputs(self, args: Sequence[Any], keywords: dict[str, Any]) -> tuple[Any, ...]:
        """Takes those that are given by name out of the keywords."""
        missing = [name for name in self._names[len(args) :] if name not in keywords]
        if missing or len(args) > len(self._names):
            raise TypeError(
                f"{self.__name__} takes the inputs {', '.join(self._names)}, but "
                + (f"lacks {missing[0]}" if missing else f"got {len(args)}; pass others by keyword")
            )
        return (*args, *(keywords.pop(name) for name in self._names[len(args) :]))

    def repeated(
        self, xp: Interpreter, args: Sequence[Any], static: dict[str, Any], mode: Mode
    ) -> list[Array] | None:
        """A shortcut for arguments that the op takes as they are."""
        try:
            trace = self._shortcuts.get(self._shortcut_key(args, static))
        except (AttributeError, TypeError):
            return None
        if not (trace and trace.surroundings.is_unchanged()):
            return None
        results = xp.repeat(trace.program, args, (), mode)
        return (
            list(map(scalar_if_single, results[:-1])) + results[-1:]
            if results and trace.program.has_scalar
            else results
        )

    def _shortcut_key(self, args: Sequence[Any], static: dict[str, Any]) -> Hashable:
        key: list[Any] = [_static_key(static) if static else None]
        for x, rank in zip(args, self._ranks):  # noqa: B905 (small calls notice `strict`)
            key.append((x.dtype, x.shape[-rank:]) if rank else (type(x), getattr(x, "dtype", None)))
        return tuple(key)

    def run(
        self, xp: Interpreter, args: Sequence[Any], static: dict[str, Any], mode: Mode
    ) -> list[Array]:
        """The results and `info`."""
        trace, values, rounded = self._prepared(xp, args, static)
        program = trace.program
        inputs = program.prepared(xp, values)
        # PyTorch 2.11 denies that it is compiling while it records what it has not read.
        op = trace.pinned() if xp.is_compiling() or xp.records_for_other_processes() else program
        first = next(x for x in inputs if hasattr(x, "shape"))
        *results, info = xp.bind(op, inputs, (), xp.needed(mode, op, first))
        is_plain = all(len(x.shape) <= 2 and x.kind in "fc" for x in trace.results)
        if is_plain and op is program and all(map(operator.is_, inputs, args)):
            _remember(self._shortcuts, self._shortcut_key(args, static), trace)
        pairs = zip(results, trace.results, strict=True)
        return [*(_finished(xp, x, form, rounded) for x, form in pairs), info]

    def _prepared(
        self, xp: Interpreter, args: Sequence[Any], static: dict[str, Any]
    ) -> tuple[Trace, list[Any], str | None]:
        """The trace; the inputs, with at most two axes of their own; and any half precision."""
        named = {
            name: _as_number(x) if isinstance(x, xp.numbers) else xp.array(x, name)
            for name, x in zip(self._names, args, strict=True)
        }
        shapes = [tuple(getattr(x, "shape", ())) for x in named.values()]
        own = self.signature.own_shapes(self._names, shapes)
        batches = [
            shape[: len(shape) - rank] for shape, rank in zip(shapes, self._ranks, strict=True)
        ]
        broadcast_batches(dict(zip(self._names, batches, strict=True)))
        forms = tuple(map(Form, own, (_kind(xp, x) for x in named.values())))
        is_single, rounded = _precision(xp, named)

        key = forms, is_single, _static_key(static)
        if not ((trace := self._traces.get(key)) and trace.surroundings.is_unchanged()):
            try:
                trace = traced(self.function, self.signature, forms, is_single, static)
            except (TypeError, ValueError, IndexError, AttributeError) as error:
                raise at_users_line(error) from None
            _remember(self._traces, key, trace)
        values = [
            x.reshape((*batch, *matrix_shape(shape))) if len(shape) > 2 else x
            for x, batch, shape in zip(named.values(), batches, own, strict=True)
        ]
        return trace, values, rounded


def _input_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # a built-in function
        parameters = []
    names = [x.name for x in parameters if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD)]
    for name in {x.name for x in parameters}.difference(names[:count]).intersection(_OWN_KEYWORDS):
        if inspect.isfunction(function) and function.__module__.partition(".")[0] not in _LIBRARIES:
            raise TypeError(f"every fused function has a keyword `{name}`; rename this one")
    return [*names, *(f"input {n}" for n in range(len(names), count))][:count]


def _remember(traces: dict[Hashable, Trace], key: Hashable, trace: Trace) -> None:
    if len(traces) >= _MOST_TRACES:
        traces.clear()
    traces[key] = trace


def _static_key(value: Any) -> Hashable:
    """1, 1.0 and True differ. Another object is told by its identity: its trace keeps it alive."""
    if type(value) is dict:
        return tuple((name, _static_key(x)) for name, x in value.items())
    if type(value) in (tuple, list):
        return type(value), *map(_static_key, value)
    return repr(value) if isinstance(value, (*_PLAIN, np.generic)) else id(value)


def _as_number(x: Any) -> Any:
    """A kernel takes a float or a complex number."""
    x = x.item() if isinstance(x, np.generic) else x
    return float(x) if type(x) is int else x


def _kind(xp: Interpreter, x: Any) -> str:
    name = xp.dtype_name(x) if hasattr(x, "shape") else type(x).__name__
    return (
        "i"
        if name.startswith(("int", "uint"))
        else name[0]
        if name.startswith(("bool", "complex"))
        else "f"
    )


def _precision(xp: Interpreter, named: dict[str, Any]) -> tuple[bool, str | None]:
    """Whether it is single. Numbers and truths have no say."""
    arrays = {name: x for name, x in named.items() if hasattr(x, "shape") and _kind(xp, x) != "b"}
    names = {working_name(xp, x, name) for name, x in arrays.items()} or {"float64"}
    is_single = {xp.computed_as(name) for name in names}.isdisjoint(("float64", "complex128"))
    is_half = (
        len(names) == 1 and names <= {*xp.halves} and xp.narrows_halves(*[*arrays.values()][:1])
    )
    return is_single, names.pop() if is_half else None


def _finished(xp: Interpreter, x: Array, form: Form, rounded: str | None) -> Array:
    if len(form.shape) > 2:
        x = x.reshape((*x.shape[:-2], *form.shape))
    dtype = {"b": "bool", "i": "int64", "f": rounded}.get(form.kind)
    return scalar_if_single(xp.converted(x, dtype) if dtype else x)


def _written(xp: Interpreter, targets: tuple[Array, ...], results: list[Array]) -> list[Array]:
    if len(targets) != len(results):
        raise ValueError(f"out must be a tuple of {len(results)} arrays, one for each result")
    pairs = list(zip(targets, (xp.array(x, "a result") for x in results), strict=True))
    for target, x in pairs:  # before the first is written
        if (getattr(target, "shape", None), getattr(target, "dtype", None)) != (x.shape, x.dtype):
            raise ValueError(f"out must have arrays like the results: {x.dtype}, {tuple(x.shape)}")
    return [xp.write(target, x) for target, x in pairs]
