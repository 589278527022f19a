"""A routine, once its spec has been checked. It carries meaning; spelling is in the templates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

DTYPES = ("float32", "float64", "complex64", "complex128")
KNOBS = {"gpu": ("lanes", "groups", "block", "registers"), "cpu": ("simd",)}  # by target
TARGETS = tuple(KNOBS)
LAYOUTS = ("rows", "columns", "batch_last")
C_LAYOUT = "columns"


def kind_of(target: str) -> str:
    """Which of a spec's dispatch tables a target reads."""
    return "cpu" if target == "cpu" else "gpu"


@dataclass(frozen=True)
class Span:
    """The integers from first to last."""

    first: int
    last: int

    def __contains__(self, value: int) -> bool:
        return self.first <= value <= self.last

    def __str__(self) -> str:
        return f"{self.first}..{self.last}"

    @property
    def values(self) -> range:
        return range(self.first, self.last + 1)


@dataclass(frozen=True)
class Extent:
    """The length of an axis: one term, or a function of several. A term is a dim or a number."""

    terms: tuple[str | int, ...]
    function: str = "min"  # or max

    @property
    def dims(self) -> tuple[str, ...]:
        return tuple(term for term in self.terms if isinstance(term, str))

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.terms))
        return f"{self.function}({listed})" if len(self.terms) > 1 else listed


@dataclass(frozen=True)
class Limit:
    """What a call's sizes must keep to."""

    lesser: Extent
    greater: Extent

    def __str__(self) -> str:
        return f"{self.lesser} <= {self.greater}"


@dataclass(frozen=True)
class ArrayType:
    intent: str  # in, out, inout or work
    element: str  # T, real, complex or int32
    shape: tuple[Extent, ...]
    may_be_vector: bool  # whether a 1-D array may stand for one column


@dataclass(frozen=True)
class Operand:
    name: str
    type: ArrayType
    doc: str = ""
    may_be: str | None = None  # the input that this output may overwrite
    default: complex | None = None  # makes it a keyword, and C++ gets its value
    # An option, and those of its letters with which callers pass the transpose of `type`.
    transposed_if: tuple[str, tuple[str, ...]] | None = None
    triangle: tuple[str, ...] = ()  # the options that say which part is used: uplo, perhaps diag
    ignored_if_zero: str | None = None  # a scalar; where it is 0, this input does not matter
    may_be_number: bool = False  # a scalar input that callers need not put in an array
    # An option, and the shape that this output has with some of its letters.
    shape_if: tuple[str, tuple[tuple[str, tuple[Extent, ...]], ...]] | None = None


@dataclass(frozen=True)
class Option:
    name: str
    letters: tuple[str, ...]  # the first is the default
    doc: str


@dataclass(frozen=True)
class Kernel:
    name: str
    launch_bounds: int
    dims: Mapping[str, Span]  # compiled in: an instance for each value
    ties: Mapping[str, str]  # dims that must equal one of those
    special: Mapping[str, int]  # dims that are compiled in only at this value
    crew: bool  # whether several blocks may share a problem
    thread_each: str | None  # a dim that must not exceed the team's size
    up_to: tuple[str, ...]  # dims whose largest value in a row is compiled in
    knobs: Mapping[str, tuple[int, ...]]  # the values that the tuner may try, in order
    workspace: tuple[Operand, ...] = ()
    calls: Kernel | None = None  # one with `up_to`, whose function it shares
    pad: str | None = None  # how an instance can take sizes below its DIMs: identity or bound
    staged: bool = True  # whether a GPU copies its operands of fixed size to shared memory


@dataclass(frozen=True)
class Row:
    """A line of a dispatch table."""

    kernel: Kernel
    dtypes: tuple[str, ...]
    sizes: Mapping[str, Span]
    knobs: Mapping[str, int]
    layout: str | None = None  # of the inputs, if it is for only one

    def takes_all(self, ties: Mapping[str, str], sizes: Mapping[str, Span]) -> bool:
        """Whether it matches every problem with these ties and sizes, dtypes and layout aside."""
        return self.kernel.ties.items() <= ties.items() and all(
            dim in sizes and sizes[dim].first in span and sizes[dim].last in span
            for dim, span in self.sizes.items()
        )


@dataclass(frozen=True)
class Choices:
    """What a routine's rows can choose from."""

    name: str
    dtypes: tuple[str, ...]
    dims: tuple[str, ...]
    kernels: Mapping[str, Kernel]


@dataclass(frozen=True)
class Tuning:
    """A routine's part of a tuning table."""

    targets: tuple[str, ...]  # such as sm_90
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class CInterface:
    """Where a routine's C functions differ from what its operands imply. See docs/specs.md."""

    is_blas: bool  # rocBLAS's conventions, or else rocSOLVER's
    names: tuple[str, ...]
    sizes: tuple[str, ...]
    shape_of: str | None
    without: tuple[str, ...]
    limits: tuple[Limit, ...]
    least_ld: int
    idle_if_zero: tuple[str, ...]
    empty_unless_positive: tuple[str, ...]
    adjoint_only: str | None
    ptr_batched: bool
    strided: tuple[str, ...]
    unused: tuple[str, ...]


@dataclass(frozen=True)
class Routine:
    name: str
    complex_name: str | None
    spec: Path
    doc: str
    public: bool
    header: str
    local_headers: Mapping[str, str]  # the text of those that lie beside the spec
    dtypes: tuple[str, ...]
    dims: tuple[str, ...]
    limits: tuple[Limit, ...]
    options: tuple[Option, ...]
    refuses: tuple[Mapping[str, str], ...]  # letters, by option, that do not go together
    operands: tuple[Operand, ...]
    kernels: tuple[Kernel, ...]
    dispatch: Mapping[str, tuple[Row, ...]]
    buckets: Mapping[str, Mapping[str, tuple[int, ...]]]  # by target and kernel
    c: CInterface | None
    tuned: tuple[Tuning, ...] = ()

    @property
    def choices(self) -> Choices:
        return Choices(self.name, self.dtypes, self.dims, {k.name: k for k in self.kernels})

    @property
    def has_launcher(self) -> bool:
        return self.public or self.c is not None

    @property
    def inputs(self) -> tuple[Operand, ...]:
        return tuple(o for o in self.operands if o.type.intent != "out" and o.default is None)

    @property
    def scalars(self) -> tuple[Operand, ...]:
        return tuple(operand for operand in self.operands if operand.default is not None)

    @property
    def outputs(self) -> tuple[Operand, ...]:
        return tuple(operand for operand in self.operands if operand.type.intent == "out")

    @property
    def has_crews(self) -> bool:
        return any(kernel.crew for kernel in self.kernels)

    @property
    def workspace(self) -> tuple[Operand, ...]:
        """What any of the kernels needs."""
        return tuple({w.name: w for kernel in self.kernels for w in kernel.workspace}.values())
