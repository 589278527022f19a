"""The stand-in for one problem's array.

It is a view of a buffer, which holds a node. The view is a real NumPy array of the entries' places
in the buffer, so whatever NumPy does to that is what it would have done to the values.
"""

from __future__ import annotations

import functools
import math
import numbers
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from manymat._arrays.interpreter import Symbolic
from manymat._dense import require_dense
from manymat._fuse.graph import build
from manymat._fuse.graph.nodes import Constant, Node
from manymat._fuse.tracing import scope
from manymat._fuse.tracing.scope import Scope, refusal

# What stands for each of NumPy's functions and ufuncs. The modules beside this one fill it.
TRACED: dict[Any, Callable[..., Any]] = {}
KINDS = "bifc"  # NumPy's, each of which holds those before it
_METHODS = """all any clip cumprod cumsum diagonal dot max mean min prod ravel repeat round squeeze
std sum swapaxes take trace var""".split()


@dataclass
class Buffer:
    node: Node
    kind: str
    scope: Scope
    why_read_only: str = ""


class Traced(NDArrayOperatorsMixin, Symbolic):
    def __init__(self, buffer: Buffer, places: NDArray[Any]) -> None:
        self.buffer, self.places = buffer, places

    @staticmethod
    def of(node: Node, shape: Sequence[int], kind: str = "f", like: Any = None) -> Traced:
        """A new array, in the memory order of another: that decides which reshapes are views."""
        here = scope.required()
        here.count()
        places = np.arange(node.size, dtype=np.int32).reshape(shape)
        if isinstance(like, np.ndarray) and not like.flags.c_contiguous:
            places, in_order = np.empty_like(like, np.int32), places
            places[...] = in_order
        return Traced(Buffer(node, "c" if node.element == "complex" else kind, here), places)

    def node(self, shape: Sequence[int] | None = None) -> Node:
        """Its value now, perhaps broadcast to a shape."""
        if self.buffer.scope.root is not scope.required().root:
            raise refusal("this value was kept from an earlier trace; pass it as an argument")
        places = self.places if shape in (None, self.shape) else np.broadcast_to(self.places, shape)
        require_size(places.shape)
        return build.gather([self.buffer.node], places.reshape(build.matrix_shape(places.shape)))

    def moved(self, places: NDArray[Any]) -> Traced:
        """After a function of its places: a view if they are one, and else a copy."""
        view = Traced(self.buffer, np.asarray(places))
        if np.may_share_memory(places, self.places):
            return view
        return Traced.of(view.node(), view.shape, self.kind, places)

    # ---- As an ndarray

    @property
    def kind(self) -> str:
        return self.buffer.kind

    @property
    def shape(self) -> tuple[int, ...]:
        return self.places.shape

    @property
    def ndim(self) -> int:
        return self.places.ndim

    @property
    def size(self) -> int:
        return self.places.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(("?ifF" if self.buffer.scope.is_single else "?idD")[KINDS.index(self.kind)])

    @property
    def T(self) -> Traced:
        return self.moved(self.places.T)

    @property
    def mT(self) -> Traced:
        return self.moved(self.places.mT)

    @property
    def real(self) -> Traced:
        return self._part("real") if self.kind == "c" else self

    @property
    def imag(self) -> Traced:
        return self._part("imag")

    def _part(self, function: str) -> Traced:
        part = Traced.of(build.apply(function, self.node()), self.shape)
        part.buffer.why_read_only = "`.real` and `.imag` are copies here; assign to the whole entry"
        return part

    def conj(self) -> Any:
        return np.conjugate(self) if self.kind == "c" else self

    conjugate = conj

    def reshape(self, *shape: Any, **keywords: Any) -> Traced:
        return self.moved(self.places.reshape(*shape, **keywords))

    def transpose(self, *axes: Any) -> Traced:
        return self.moved(self.places.transpose(*axes))

    def flatten(self, order: Any = "C") -> Traced:
        return self.moved(self.places.flatten(order))

    def copy(self, order: Any = "C") -> Traced:
        return self.moved(self.places.copy(order))

    def __copy__(self) -> Traced:
        return self.copy("K")

    def __deepcopy__(self, _: Any) -> Traced:
        return self.copy("K")

    def fill(self, value: Any) -> None:
        self[...] = value

    def astype(self, dtype: Any, *, copy: bool = True) -> Any:
        """Only the kind changes: a fused function has one precision."""
        kind, found = kind_of(np.dtype(dtype)), self
        if kind == self.kind:
            return self.copy("K") if copy else self
        if kind == "b":
            return self != 0
        if kind == "i":
            found = TRACED[np.trunc](self.real)
        node = build.converted(found.node(), "complex" if kind == "c" else "real")
        return Traced.of(node, self.shape, kind, self.places)

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Traced]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> Traced:
        return self.moved(self.places[as_index(key)])

    def __setitem__(self, key: Any, value: Any) -> None:
        buffer, value = self.buffer, lift(value)
        if not self.places.flags.writeable:
            raise ValueError("assignment destination is read-only")
        if buffer.why_read_only:
            raise refusal(buffer.why_read_only)
        if buffer.scope is not scope.required():
            raise refusal("this array is from outside the step; make it part of the state")
        if value.kind == "c" != self.kind:
            raise refusal("a real array can't take a complex value; make it with dtype=complex")
        value, targets = value.astype(self.dtype, copy=False), self.places[as_index(key)]
        sources = np.empty(np.shape(targets), np.int32)
        sources[...] = buffer.node.size + np.arange(value.size).reshape(value.shape)
        table = build.places(buffer.node)
        table.flat[np.ravel(targets)] = sources.ravel()
        buffer.node = build.gather([buffer.node, value.node()], table)
        buffer.scope.count()

    def __repr__(self) -> str:
        return f"<traced {self.dtype}{list(self.shape)}>"

    # ---- Only a constant has a value

    @property
    def is_constant(self) -> bool:
        return isinstance(self.node(), Constant)

    def concrete(self, otherwise: str) -> NDArray[Any]:
        if not isinstance(node := self.node(), Constant):
            raise refusal(otherwise)
        array = node.value.reshape(self.shape).astype("?ldD"[KINDS.index(self.kind)])
        array.flags.writeable = False
        return array

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        array = self.concrete(
            "a traced value can't go into a real array. Use manymat's and NumPy's functions, and "
            "make arrays with np.array, np.zeros or np.stack inside the fused function"
        )
        return array.astype(dtype or array.dtype, copy=bool(copy))

    def __bool__(self) -> bool:
        advice = "write np.where for `if`, & and | for `and` and `or`, np.maximum for `max`"
        return bool(self.concrete(f"this value is not known yet: {advice}, or manymat.while_loop"))

    def item(self) -> Any:
        advice = "write np.sqrt for math.sqrt, and make an array for it with np.array(..., float)"
        return self.concrete(f"a traced value can't become a Python number: {advice}").item()

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return operator.index(_whole(self.concrete("a size or an index must be a constant")))

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS:
            return functools.partial(dispatch_method, getattr(np, name), self)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        return getattr(self.concrete(f"manymat.fuse does not trace `.{name}`"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("buffer", "places"):
            raise refusal(f"manymat.fuse does not trace an assignment to `.{name}`")
        super().__setattr__(name, value)

    # ---- NumPy's protocols

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        return dispatch(function, args, keywords)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **keywords: Any) -> Any:
        return dispatch(ufunc if method == "__call__" else getattr(ufunc, method), args, keywords)


def _in_place(name: str) -> Callable[[Traced, Any], Any]:
    """A value without axes is one of NumPy's scalars, which never change."""
    changing, plain = (getattr(NDArrayOperatorsMixin, f"__{x}{name}__") for x in ("i", ""))
    return lambda self, other: (changing if self.ndim else plain)(self, other)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    setattr(Traced, f"__i{_name}__", _in_place(_name))


def is_instance(thing: Any, kinds: Any) -> bool:
    """As for the NumPy array or scalar that a traced value stands for."""
    if isinstance(thing, Traced):
        return issubclass(np.ndarray if thing.ndim else thing.dtype.type, kinds)
    return isinstance(thing, kinds)


def require_size(shape: Sequence[int]) -> None:
    if math.prod(shape) > scope.MOST_ENTRIES:
        raise refusal(f"an array in a fused function may have {scope.MOST_ENTRIES} entries")


def kind_of(dtype: np.dtype[Any]) -> str:
    if (kind := dtype.kind.replace("u", "i")) not in KINDS:
        raise refusal(f"a fused function computes with numbers, and not with {dtype}")
    return kind


def as_index(key: Any) -> Any:
    otherwise = "an index must be a constant; choose between values with np.where"
    return map_traced(lambda x: _whole(x.concrete(otherwise)), key)


def _whole(x: NDArray[Any]) -> NDArray[Any]:
    """Arithmetic on integers has made them floating-point numbers."""
    return x.astype(int) if x.dtype.kind == "f" and (x % 1 == 0).all() else x


def map_traced(function: Callable[[Traced], Any], nested: Any) -> Any:
    if isinstance(nested, dict):
        return {key: map_traced(function, x) for key, x in nested.items()}
    if type(nested) in (list, tuple):
        return type(nested)(map_traced(function, x) for x in nested)
    return function(nested) if isinstance(nested, Traced) else nested


def traced_in(nested: Any) -> list[Traced]:
    found: list[Traced] = []
    map_traced(found.append, nested)
    return found


def lift(value: Any) -> Traced:
    """Whatever NumPy would make an array of."""
    if isinstance(value, Traced):
        return value
    if isinstance(value, (list, tuple)) and traced_in(list(value)):
        return rearranged(np.array, [lift(x) for x in value])
    if not isinstance(value, (np.ndarray, np.generic, numbers.Number, list, tuple, range)):
        raise refusal(
            f"a fused function can't take a {type(value).__name__} as a constant; if it is an "
            "array, pass it as an input"
        )
    require_dense(value, "a constant")
    array = np.asarray(value)
    require_size(array.shape)
    kind, shape = kind_of(array.dtype), build.matrix_shape(array.shape)
    return Traced.of(build.constant(array.reshape(shape), shape), array.shape, kind, array)


def rearranged(function: Callable[[Any], Any], nested: Any) -> Traced:
    """By a function that only moves the entries of arrays, in nested lists, and fills in zeros."""
    arrays: list[Traced] = []

    def numbered(x: Traced) -> NDArray[Any]:
        first, found = 1 + sum(each.size for each in arrays), np.empty_like(x.places, np.int64)
        found[...] = np.arange(first, first + x.size).reshape(x.shape)
        arrays.append(x)
        return found

    table = np.asarray(function(map_traced(numbered, nested)))
    require_size(table.shape)
    flat = table.reshape(build.matrix_shape(table.shape)) - 1
    node = build.gather([x.node() for x in arrays], flat)
    return Traced.of(node, table.shape, max((x.kind for x in arrays), key=KINDS.index), table)


def adopted(result: Any) -> Any:
    """NumPy's floating-point array becomes a constant, to which values can be assigned."""
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(map(adopted, result))
    is_floating = type(result) is np.ndarray and result.dtype.kind in "fc"
    return lift(result) if is_floating and scope.current() else result


def dispatch(function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """A call of NumPy's with a traced value among its arguments."""
    try:
        if function in TRACED:
            return TRACED[function](*args, **keywords)
    except TypeError:  # NumPy may know how to do it to constants
        writes = "out" in keywords or function.__name__ in ("at", "copyto", "fill_diagonal")
        if writes or not all(x.is_constant for x in traced_in((args, keywords))):
            raise
    return untraced(function, args, keywords)


def dispatch_method(function: Any, *args: Any, **keywords: Any) -> Any:
    return dispatch(function, args, keywords)


def untraced(function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """NumPy's own, which can only take constants."""
    owner = getattr(getattr(function, "__self__", None), "__name__", "")
    name = f"{owner}.{function.__name__}" if isinstance(getattr(np, owner, 0), np.ufunc) else None
    otherwise = (
        f"manymat.fuse does not trace np.{name or function.__name__}. Write it with arithmetic, "
        "np.where and constant indices, or call it outside"
    )
    if function.__name__ == "at":  # it would write to a copy
        raise refusal(otherwise)
    args, keywords = map_traced(lambda x: x.concrete(otherwise), (tuple(args), keywords))
    return adopted(function(*args, **keywords))


def refuse_keywords(function: Any, names: Any) -> NoReturn:
    raise refusal(f"manymat.fuse does not trace np.{function.__name__} with {', '.join(names)}")
