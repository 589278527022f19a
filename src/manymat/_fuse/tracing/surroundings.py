"""All that a traced function reaches by name: globals, closures, defaults, and theirs in turn.

The trace runs on a copy of the function, in which each name gives a stand-in. For NumPy that is a
module whose new arrays can take traced values; for a helper, another such copy. Nothing that other
threads see is touched. Each lookup is noted, so that a later call can tell whether it has changed.
"""

from __future__ import annotations

import builtins
import contextlib
import dataclasses
import dis
import enum
import functools
import inspect
import numbers
import operator
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NoReturn

import numpy as np

from manymat._fuse.tracing.array import Traced, adopted, dispatch, is_instance, traced_in
from manymat._fuse.tracing.scope import refusal

_MISSING: Any = object()
_FIXED: tuple[type, ...]
_FIXED = (numbers.Number, np.generic, np.dtype, str, bytes, range, slice, frozenset, enum.Enum)
_FIXED += (types.NoneType, types.EllipsisType, Traced)
_PLAIN_DATA = (*_FIXED, np.ndarray, tuple, list, dict)
_BUILT_IN, _OWNERS = types.BuiltinFunctionType, (types.NoneType, types.ModuleType, type)
# What classes, dataclasses and named tuples have of themselves.
_BOOKKEEPING = """__annotations__ __dataclass_fields__ __dataclass_params__ __delattr__ __dict__
__doc__ __eq__ __getnewargs__ __hash__ __match_args__ __module__ __orig_bases__ __replace__ __repr__
__slots__ __weakref__ _asdict _field_defaults _fields _make _replace""".split()
_FIELDS = ("_tuplegetter", "member_descriptor")
# Their functions give the same for the same arguments.
_PURE = {"manymat", "builtins", "math", "cmath", "operator", "_operator", "itertools", "typing"}
_PURE |= {"functools", "_functools", "collections", "fractions"}
# Theirs run as they are, on constants, at every call.
_FOREIGN = {*sys.stdlib_module_names, "scipy", "sympy", "torch", "jax", "cupy", "dask", "pandas"}
_RANDOM = ("numpy.random", "random", "_random", "secrets")
_READS_ANYTHING = {"eval", "exec", "globals", "input", "open", "vars"}
_READS_FILES = {"load", "loadtxt", "genfromtxt", "fromfile", "fromregex"}

_current: ContextVar[Surroundings | None] = ContextVar("manymat_surroundings", default=None)


class Surroundings:
    def __init__(self) -> None:
        self.is_volatile = False  # whether something was read that can't be watched
        self._names: list[tuple[Any, Any, Any]] = []
        self._others: list[Callable[[], bool]] = []
        self._stand_ins: dict[int, tuple[Any, Any]] = {}
        self._copies: list[
            tuple[Any, list[Any]]
        ] = []  # of containers, with what they held at first

    @contextlib.contextmanager
    def entered(self) -> Iterator[Surroundings]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)
        if not all(_are_same(_contents(copy), first) for copy, first in self._copies):
            raise refusal("the fused function changed an object from outside it; return the value")
        self._stand_ins, self._copies = {}, []

    def is_unchanged(self) -> bool:
        for names, name, value in self._names:
            if names.get(name, _MISSING) is not value:
                return False
        for is_same in self._others:
            if not is_same():
                return False
        return not self.is_volatile

    def looked_up(self, names: Any, name: Any) -> Any:
        """Its stand-in, or _MISSING."""
        self._names.append((names, name, value := names.get(name, _MISSING)))
        return value if value is _MISSING else self.stand_in(value)

    def stand_in(self, value: Any) -> Any:
        if isinstance(value, (*_FIXED, _Refused, _Module, _OfNumpy)):
            return value
        if id(value) not in self._stand_ins:
            self._stand_ins[id(value)] = value, value  # for whatever contains itself
            self._stand_ins[id(value)] = value, self._new_stand_in(value)
        return self._stand_ins[id(value)][1]

    def _new_stand_in(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return self._of_array(value)
        if type(value) in (list, tuple, dict) or _is_named_tuple(value):
            self.is_volatile |= _is_named_tuple(value) and self._members_of(type(value)) is not None
            return self._of_container(value)
        if isinstance(value, functools.partial):
            function, args, keywords = self.stand_in((value.func, value.args, value.keywords))
            return functools.partial(function, *args, **keywords)
        if isinstance(value, types.MethodType):
            return types.MethodType(self.stand_in(value.__func__), self.stand_in(value.__self__))

        module = _module_of(value)
        package = module.partition(".")[0]
        if module.startswith(tuple(f"{name}." for name in _RANDOM)) or module in _RANDOM:
            return _Refused("a fused function can't draw random numbers; pass them as an input")
        if isinstance(value, types.ModuleType):
            return _Module(self, value)
        if package in ("numpy", *_PURE) and package != "manymat" and _holds_state(value):
            self.is_volatile = True
            return value
        if package == "numpy":
            self.is_volatile |= getattr(value, "__name__", "") in _READS_FILES
            return _OfNumpy(value) if callable(value) and not isinstance(value, type) else value
        is_copy = isinstance(value, types.FunctionType) and type(value.__globals__) is _Globals
        if package == "manymat" or is_copy:
            return value
        if package in _PURE and isinstance(value, (type, types.FunctionType, _BUILT_IN)):
            # A method of a list or a dict reads that.
            self.is_volatile |= not isinstance(getattr(value, "__self__", None), _OWNERS)
            return value
        if isinstance(value, types.FunctionType) and package not in _FOREIGN:
            return self._of_function(value)
        if isinstance(value, type):
            self.is_volatile |= package in _FOREIGN or self._members_of(value) is not None
            return value
        if isinstance(value, types.SimpleNamespace) or _is_plain_object(value, package):
            return self._of_object(value)
        self.is_volatile = True
        return value

    def _of_array(self, array: Any) -> Any:
        before = array.shape, array.dtype, array.tobytes()
        self._others.append(lambda: (array.shape, array.dtype, array.tobytes()) == before)
        self.is_volatile |= type(array) is not np.ndarray or array.dtype.hasobject
        if isinstance(found := adopted(array), Traced):
            found.buffer.why_read_only = "this array is from outside the fused function; copy it"
        else:
            found = found.view()
            found.flags.writeable = False
        return found

    def _of_container(self, container: Any) -> Any:
        is_dict, old = isinstance(container, dict), _contents(container)
        if not isinstance(container, tuple):
            self._others.append(lambda: _are_same(_contents(container), old))
        new = list(map(self.stand_in, old))
        if isinstance(container, tuple) and _are_same(new, old):
            return container
        if is_dict:
            found: Any = dict(zip(container, new[len(container) :], strict=True))
        else:
            found = getattr(container, "_make", type(container))(new)
        self._copies.append((found, _contents(found)))
        return found

    def _of_function(self, function: types.FunctionType) -> Any:
        code, cells = function.__code__, function.__closure__ or ()
        if name := _assigned_outside(code, set(code.co_freevars)):
            return _Refused(f"{function.__name__} assigns to {name}, from outside it; return that")
        own = tuple(types.CellType() for _ in cells)
        copy = types.FunctionType(code, _Globals(self, function.__globals__), None, None, own)
        self._stand_ins[id(function)] = function, copy  # it may call itself
        parts = operator.attrgetter("__code__", "__defaults__", "__kwdefaults__")
        before = parts(function)
        self._others.append(lambda: _are_same(parts(function), before))
        copy.__defaults__, copy.__kwdefaults__ = self.stand_in(before[1:])
        copy.__dict__ = self.stand_in(function.__dict__)
        for cell, new in zip(cells, own, strict=True):
            if (value := self.looked_up(_Cell(cell), None)) is not _MISSING:
                new.cell_contents = value
        return copy

    def _members_of(self, kind: type) -> dict[str, Any] | None:
        """Those of a user's class, if it has any code, which may read anything."""
        is_generated = dataclasses.is_dataclass(kind) or issubclass(kind, tuple)
        left_out = _BOOKKEEPING + ["__init__", "__new__", "__setattr__"] * is_generated
        if dataclasses.is_dataclass(kind) and _has_own_start(kind):
            left_out.remove("__init__")
        for names in map(vars, kind.__mro__[:-1]):  # a new one may hide a base's
            self._others.append(functools.partial(lambda x, n: len(x) == n, names, len(names)))
        members = {
            name: self.looked_up(vars(base), name) if isinstance(x, _PLAIN_DATA) else x
            for base in reversed(kind.__mro__)
            if _module_of(base).partition(".")[0] not in _FOREIGN
            for name, x in vars(base).items()
            if name not in left_out and type(x).__name__ not in _FIELDS
        }
        return None if all(isinstance(x, _PLAIN_DATA) for x in members.values()) else members

    def _of_object(self, thing: Any) -> Any:
        """A copy, whose attributes and methods are stand-ins."""
        kind, members = type(thing), self._members_of(type(thing))
        copy = kind() if kind is types.SimpleNamespace else object.__new__(kind)
        self._stand_ins[id(thing)] = thing, copy
        for name, member in (members or {}).items():
            if isinstance(member, types.FunctionType) and not name.startswith("__"):
                vars(copy)[name] = types.MethodType(self.stand_in(member), copy)
        vars(copy).update(self.stand_in(vars(thing)))
        self._copies.append((vars(copy), _contents(vars(copy))))
        self.is_volatile |= members is not None
        return copy


def stand_in(value: Any) -> Any:
    """In the trace that this thread is making."""
    surroundings = _current.get()
    return surroundings.stand_in(value) if surroundings else value


def _module_of(value: Any) -> str:
    if isinstance(value, types.ModuleType):
        return value.__name__
    if isinstance(value, types.FunctionType):  # not its `__module__`, which `wraps` changes
        return str(value.__globals__.get("__name__"))
    if isinstance(value, _BUILT_IN) and not isinstance(value.__self__, _OWNERS):
        return type(value.__self__).__module__
    own = getattr(value, "__module__", None) if isinstance(value, (type, _BUILT_IN)) else None
    return own or type(value).__module__


def _holds_state(value: Any) -> bool:
    """A library's callable that is not just its own code: a polynomial, or a decorated helper."""
    if isinstance(value, types.FunctionType):
        return _module_of(inspect.unwrap(value)).partition(".")[0] not in ("numpy", *_PURE)
    return isinstance(value, (np.poly1d, np.vectorize)) or hasattr(value, "coef")


def _is_named_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_make")


def _has_own_start(record: Any) -> bool:
    """Whether making this dataclass runs the user's code."""
    has_factory = any(
        x.default_factory is not dataclasses.MISSING for x in dataclasses.fields(record)
    )
    source = getattr(getattr(record.__init__, "__code__", None), "co_filename", "<string>")
    return has_factory or source != "<string>"


def _is_plain_object(value: Any, package: str) -> bool:
    """All its state is in its `__dict__`."""
    bases: tuple[Any, ...] = type(value).__mro__
    is_python = all(
        base.__new__ is object.__new__ and not vars(base).get("__slots__") for base in bases
    )
    return is_python and package not in _FOREIGN and hasattr(value, "__dict__")


def _contents(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else [*container]


def _are_same(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


def _assigned_outside(code: types.CodeType, outer: set[str]) -> str | None:
    """A global or one of these variables, if the code or a function inside it assigns to one."""
    for step in dis.get_instructions(code):
        if step.opname == "STORE_GLOBAL" or (step.opname == "STORE_DEREF" and step.argval in outer):
            return str(step.argval)
    inner = (x for x in code.co_consts if isinstance(x, types.CodeType))
    return next(filter(None, (_assigned_outside(x, outer & {*x.co_freevars}) for x in inner)), None)


class _Refused:
    """It may be within reach, as long as it is not used."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise refusal(self._reason)

    __getattr__ = __call__


class _Cell:
    """A closure's variable, read as if from a dict."""

    def __init__(self, cell: types.CellType) -> None:
        self._cell = cell

    def get(self, _: None, missing: Any) -> Any:
        try:
            return self._cell.cell_contents
        except ValueError:
            return missing


class _Globals(dict[str, Any]):
    def __init__(self, surroundings: Surroundings, real: dict[str, Any]) -> None:
        def imported(*args: Any, **keywords: Any) -> Any:
            return surroundings.stand_in(builtins.__import__(*args, **keywords))

        own = {name: real.get(name) for name in ("__name__", "__package__", "__spec__")}
        super().__init__(
            own, __builtins__=vars(builtins) | {"__import__": imported, "isinstance": is_instance}
        )
        self._surroundings, self._real = surroundings, real

    def __missing__(self, name: str) -> Any:
        if (found := self._surroundings.looked_up(self._real, name)) is _MISSING:
            self._surroundings.is_volatile |= name in _READS_ANYTHING
            raise KeyError(name)
        self[name] = found
        return found


class _Module:
    __slots__ = ("_real", "_surroundings")
    _real: types.ModuleType
    _surroundings: Surroundings

    def __init__(self, surroundings: Surroundings, real: types.ModuleType) -> None:
        object.__setattr__(self, "_surroundings", surroundings)
        object.__setattr__(self, "_real", real)

    def __getattr__(self, name: str) -> Any:
        value, surroundings = getattr(self._real, name), self._surroundings
        if self._real.__name__.partition(".")[0] in ("numpy", *_PURE):
            return surroundings.stand_in(value)
        if (found := surroundings.looked_up(vars(self._real), name)) is _MISSING:
            surroundings.is_volatile = True
            return value if name == "__dict__" else surroundings.stand_in(value)
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        raise refusal(f"a fused function can't assign to {self._real.__name__}.{name}; return it")


class _OfNumpy:
    """A function that also finds traced values inside lists, and whose new arrays can take them."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if traced_in((args, keywords)):
            return dispatch(self._function, args, keywords)
        return adopted(self._function(*args, **keywords))

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._function, name)
        return _OfNumpy(found) if callable(found) else found
