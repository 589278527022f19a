"""Calls the C library through ctypes, with signatures that it derives from the specs."""

import ctypes
import enum
import functools
import itertools
import subprocess
from pathlib import Path

import filelock
import numpy as np
import pytest

from generator import c_interface
from generator.load import load_routines
from manymat._backends import gpu, source

from .toolchains import ROOT

GUARD = 77
ENUMS = {
    "operation": {"N": 111, "T": 112, "C": 113},
    "fill": {"U": 121, "L": 122},
    "diagonal": {"N": 131, "U": 132},
    "side": {"L": 141, "R": 142},
    "svect": {"A": 191, "S": 192, "O": 193, "N": 194},
    "evect": {"V": 211, "N": 213},
}
# Enough to have every kind of argument, and quick to build.
SAMPLE = ("ROUTINES=getrf,getrs,getri,trsv,gemv,iamax", "DTYPES=d", "OPTIMISE=-O0")


class Status(enum.IntEnum):
    success = 0
    invalid_handle = 1
    not_implemented = 2
    invalid_pointer = 3
    invalid_size = 4
    memory_error = 5
    internal_error = 6
    size_query_mismatch = 8
    size_increased = 9
    size_unchanged = 10
    invalid_value = 11
    check_numerics_fail = 13


@functools.cache
def specs():
    return {r.name: r for r in load_routines(ROOT / "specs", source.include_folder())}


def make(*arguments, succeeds=True):
    done = subprocess.run(["make", *map(str, arguments)], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


@functools.cache
def sample_folder():
    (ROOT / "build").mkdir(exist_ok=True)
    with filelock.FileLock(ROOT / "build/sample.lock"):
        make("lib", "TARGET=cpu", "BUILD=build/sample/cpu", *SAMPLE)
    return ROOT / "build/sample/cpu"


class Library:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.dll = ctypes.CDLL(str(self.folder / "libmanymat.so"))
        self.target = "gpu" if (self.folder / "runtime/job_gpu.o").exists() else "cpu"

    @functools.cached_property
    def xp(self):
        return gpu.require_cupy() if self.target == "gpu" else np

    def has(self, name, dtype):
        spec = specs()[name]
        return bool(spec.c) and hasattr(self.dll, f"manymat_{c_interface.names(spec, dtype)[0]}")

    def __getattr__(self, name):
        """A function that takes pointers as integers, and sizes as ctypes values."""

        def call(*arguments):
            typed = [ctypes.c_void_p(a) if isinstance(a, int) else a for a in arguments]
            return Status(getattr(self.dll, f"manymat_{name}")(*typed))

        return call

    def new_handle(self):
        handle = ctypes.c_void_p()
        assert self.create_handle(ctypes.byref(handle)) == Status.success
        return handle

    def put(self, array):
        return self.xp.array(array)

    def get(self, array):
        return array.copy() if isinstance(array, np.ndarray) else array.get()

    def address(self, array):
        return array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr


open_library = functools.cache(Library)


class Call:
    """One call, laid out column-major between guard entries. `values` are its C arguments."""

    def __init__(
        self, library, handle, name, suffix, inputs, options, on_device=False, inc=-2, gaps=2
    ):
        """`inputs` are batches, as for the binding. `on_device` is the pointer mode.
        `gaps` are nowhere (0), between matrices (1), or also between columns (2)."""
        if not library.has(name, dtype := inputs[0].dtype.name):
            pytest.skip(f"this build has no {dtype} {name}")
        self.library, self.spec = library, specs()[name]
        spec, self.dtype, self.count = self.spec, inputs[0].dtype, len(inputs[0])
        self.form = next(form for form in c_interface.forms(spec) if form.suffix == suffix)
        self.function = c_interface.names(spec, self.dtype.name)[0] + suffix
        self.letters = {o.name: options.get(o.name, o.letters[0]) for o in spec.options}
        self._stores, self._tables, self._on_device = {}, [], on_device

        self.given = dict(zip((o.name for o in spec.inputs), inputs, strict=True))
        dims = self._dims()
        self.values = {"handle": handle, "batch_count": self.count}
        self.values |= {
            o.name: ENUMS[c_interface.enum_of(o)][self.letters[o.name]] for o in spec.options
        }
        shaped = self.given[spec.c.shape_of].shape[1:] if spec.c.shape_of else ()
        sizes = [*shaped, *(dims[size] for size in spec.c.sizes[len(shaped) :])]
        self.values |= dict(zip(spec.c.sizes, sizes, strict=True))
        self.values |= {"E": None, "strideE": 0, "fast_alg": 201}
        for passed in self.form.used:
            operand = passed.operand
            if passed.kind == "scalar":
                batch = np.array([options.get(operand.name, operand.default)], self.dtype)
            elif operand.name in self.given:
                batch = self.given[operand.name]
            else:
                shape = [_length(axis, dims) for axis in self._axes(operand)]
                dtype = {"int32": np.int32, "real": self.dtype.char.lower()}.get(
                    operand.type.element, self.dtype
                )
                batch = np.full((self.count, *shape), GUARD, dtype)
            self._lay_out(passed, batch, 2 if name == "iamax" else inc, gaps)
        self.before = self.memory()

    def __call__(self, **changes):
        values, typed = self.values | changes, []
        self.library.set_pointer_mode(self.values["handle"], ctypes.c_int(self._on_device))
        for name in ["handle", *c_interface.parameter_names(self.spec, self.form)]:
            kind = ctypes.c_int64 if name.startswith("stride") else ctypes.c_int32
            is_pointer = name in ("handle", "E") or name in self.pointers
            typed.append(values[name] if is_pointer else kind(values[name]))
        return getattr(self.library, self.function)(*typed)

    @property
    def pointers(self):
        return [passed.name for passed in self.form.used]

    def memory(self):
        return {
            name: self.library.get(store).tobytes() for name, (store, _) in self._stores.items()
        }

    def results(self):
        """Every operand by name, once the guards and the inputs have been seen to be intact."""
        after = {}
        for operand in self.spec.operands:
            if operand.name in self._stores:
                store, places = self._stores[operand.name]
                store = self.library.get(store)
                assert operand.type.intent != "in" or store.tobytes() == self.before[operand.name]
                after[operand.name] = store[places]
                store[places] = GUARD
                assert (store == GUARD).all()
        return after

    def _axes(self, operand):
        if operand.shape_if:
            option, shapes = operand.shape_if
            return dict(shapes).get(self.letters[option], operand.type.shape)
        option, letters = operand.transposed_if or (None, ())
        return operand.type.shape[:: -1 if self.letters.get(option) in letters else 1]

    def _dims(self):
        return {
            str(axis): length
            for operand in self.spec.inputs
            for axis, length in zip(
                self._axes(operand), self.given[operand.name].shape[1:], strict=True
            )
        }

    def _lay_out(self, passed, batch, inc, gaps):
        rows, columns = (*batch.shape[1:], 1, 1)[:2]
        if passed.kind == "matrix":
            step = max(1, rows + (gaps > 1))
            within = np.add.outer(range(rows), step * np.arange(columns))
            stride = step * columns + 3 * (gaps > 0)
        elif passed.kind == "vector":
            step = inc if passed.step else 1
            within, stride = (abs(step) * np.arange(rows))[:: np.sign(step)], abs(step) * rows + 1
        else:
            step, within, stride = None, np.array(0), 1
        starts = 4 + stride * np.arange(len(batch))[:: -1 if passed.is_table else 1]
        places = np.add.outer(starts, within).astype(int)
        store = np.full(8 + stride * len(batch), GUARD, batch.dtype)
        store[places] = batch

        by_mode = passed.kind == "scalar" or (passed.kind == "result" and self.spec.c.is_blas)
        store = self.library.put(store) if self._on_device or not by_mode else store
        self._stores[passed.operand.name] = store, places
        addresses = self.library.address(store) + starts * batch.itemsize
        if passed.is_table:
            self._tables.append(self.library.put(addresses))
        first = self.library.address(self._tables[-1]) if passed.is_table else int(addresses[0])
        self.values |= {passed.name: first, passed.step: step, passed.stride: stride}


def _length(axis, dims):
    return {"min": min, "max": max}[axis.function](dims.get(term, term) for term in axis.terms)


def example(library, handle, name, dtype, suffix="_strided_batched", count=3, dims=(), **keywords):
    """A valid call, on well-conditioned input. Keywords are options, scalars or `on_device`."""
    spec, rng = specs()[name], np.random.default_rng(0)
    dims = {"m": 5, "n": 4, "k": 3, "nrhs": 2} | dict(dims)
    inputs = []
    for operand in spec.inputs:
        shape = [_length(axis, dims) for axis in operand.type.shape]
        if operand.type.element == "int32":
            batch = np.tile(np.arange(1, shape[0] + 1, dtype=np.int32), (count, 1))
        else:
            batch = rng.random((count, *shape)).astype(dtype)
            batch += np.eye(*shape) * sum(shape) if len(shape) == 2 else 0
        inputs.append(batch if suffix else batch[:1])
    on_device = keywords.pop("on_device", False)
    return Call(library, handle, name, suffix, inputs, keywords, on_device, inc=2)


def run_in_calls(library, handle, name, suffix, inputs, options, gaps):
    """As a binding would. A C call has one alpha and beta, so each run of equal ones is a call."""
    arrays = {name: value for name, value in options.items() if isinstance(value, np.ndarray)}
    problems = range(len(inputs[0]))
    runs = itertools.groupby(problems, lambda i: [a[i] for a in arrays.values()] if suffix else i)
    parts = []
    for _, run in runs:
        run = list(run)
        own = options | {name: value[run[0]] for name, value in arrays.items()}
        on_device = bool(arrays) or suffix == "_batched"
        call = Call(
            library, handle, name, suffix, [x[run] for x in inputs], own, on_device, gaps=gaps
        )
        assert call() == Status.success
        parts.append(call.results())
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
