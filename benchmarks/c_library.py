"""Times the C library beside `manymat.lapack`, and writes a CSV file to standard output.

    python benchmarks/c_library.py build/cuda

Python gets the same column-major arrays, and then row-major ones. Orders past the benchmark's grid
are those just past a bucket, which show what padding costs.
"""

from __future__ import annotations

import argparse
import ctypes
import functools
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from manymat import lapack
from manymat._backends import Array, backend_of
from manymat._bench.devices import Device, median_after_warm_up, open_device
from manymat._bench.shapes import GRID

PAST_A_BUCKET = (17, 21, 25, 29, 33, 41, 49, 57, 65, 81, 97, 113)
LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
# The operands of each binding, and the arguments of its C function: n is the order, an operand
# brings its strides, and a number is itself.
ROUTINES = {
    "getrf": ("a ipiv info", "n n a ipiv info"),
    "getri": ("a ipiv info", "n a ipiv info"),
    "gesv": ("a b ipiv info", "n 1 a ipiv b info"),
    "trsv": ("a x", "122 111 131 n a x"),
    "gemm": ("a a2 c", "111 111 n n n one a a2 zero c"),
    "geqrf": ("a tau", "n n a tau"),
    "potrf": ("a info", "122 n a info"),
}


class Case:
    def __init__(self, device: Device, routine: str, dtype: str, n: int, count: int) -> None:
        xp, self.routine, self.n, self.count = device.xp, routine, n, count
        a = device.random((count, n, n), dtype)
        if routine in ("getri", "trsv", "potrf"):
            a += (4 * n + 20) * xp.eye(n, dtype=dtype)
        self.device, self.dtype, self._fresh = device, dtype, a
        makers: dict[str, Callable[[], Array]] = {
            "b": lambda: device.random((count, n, 1), dtype),
            "ipiv": lambda: xp.full((count, n), n, np.int32),
            "info": lambda: xp.empty(count, np.int32),
        }
        makers |= dict.fromkeys(("a", "a2", "c"), a.copy)
        makers |= dict.fromkeys(("x", "tau"), lambda: device.random((count, n), dtype))
        self.arrays = {name: makers[name]() for name in ROUTINES[routine][0].split()}
        self._tables: list[Array] = []
        self._scalars = {"one": np.ones(1, dtype), "zero": np.zeros(1, dtype)}

    def in_python(self, column_major: bool) -> Callable[[], object]:
        arrays = {
            name: array.swapaxes(1, 2) if column_major and name in ("a", "a2", "c") else array
            for name, array in self.arrays.items()
        }
        outputs = {"info", "tau"} | ({"ipiv"} if self.routine != "getri" else set())
        keywords = {name: arrays.pop(name) for name in outputs & arrays.keys()}
        return functools.partial(getattr(lapack, self.routine), *arrays.values(), **keywords)

    def in_c(
        self, library: ctypes.CDLL, handle: ctypes.c_void_p, form: str
    ) -> Callable[[], object]:
        values: list[Any] = [handle]
        for word in ROUTINES[self.routine][1].split():
            if word in self._scalars:
                values.append(self._scalars[word].ctypes)
            elif (array := self.arrays.get(word)) is not None:
                address, steps = (
                    backend_of(array, word).address,
                    [self.n] if array.ndim == 3 else [1] * (word == "x"),
                )
                if form == "batched" and steps:
                    table = address(array) + array.strides[0] * self.device.xp.arange(self.count)
                    self._tables.append(table)
                    values += [ctypes.c_void_p(address(table)), *steps]
                else:
                    values += [ctypes.c_void_p(address(array)), *steps]
                    values += [ctypes.c_int64(array[0].size)] * (array.ndim > 1)
            else:
                values.append(self.n if word == "n" else int(word))
        function = getattr(library, f"manymat_{LETTERS[self.dtype]}{self.routine}_{form}")

        def call() -> None:
            if status := function(*values, self.count):
                raise RuntimeError(f"{function.__name__} returned {status}")

        return call

    def nanoseconds(self, call: Callable[[], object]) -> float:
        def seconds() -> float:
            self.arrays["a"][...] = self._fresh
            return self.device.seconds(call)

        return median_after_warm_up(seconds) / self.count * 1e9


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="such as build/cuda")
    parser.add_argument("--routines", nargs="+", default=list(ROUTINES), choices=ROUTINES)
    parser.add_argument("--dtypes", nargs="+", default=list(LETTERS)[:2], choices=LETTERS)
    parser.add_argument("--orders", nargs="+", type=int, default=sorted(GRID + PAST_A_BUCKET))
    parser.add_argument("--mebibytes", type=int, default=256)
    options = parser.parse_args(arguments)

    device = open_device("gpu" if (options.folder / "runtime/job_gpu.o").exists() else "cpu")
    cases = list(itertools.product(options.routines, options.dtypes, options.orders))
    with ThreadPoolExecutor() as pool:  # compiles Python's kernels
        first_calls = [Case(device, *c, 1).in_python(way) for c in cases for way in (True, False)]
        list(pool.map(lambda call: call(), first_calls))

    library, handle = (
        ctypes.CDLL(str(options.folder.resolve() / "libmanymat.so")),
        ctypes.c_void_p(),
    )
    with device.prepared():
        if status := library.manymat_create_handle(ctypes.byref(handle)):
            raise RuntimeError(f"manymat_create_handle returned {status}")
    print("routine,dtype,n,c_ns,c_pointers_ns,python_ns,python_row_major_ns")
    for routine, dtype, n in cases:
        with device.prepared():
            count = max(1, (options.mebibytes << 20) // (n * n * np.dtype(dtype).itemsize))
            case = Case(device, routine, dtype, n, count)
            calls = [case.in_c(library, handle, form) for form in ("strided_batched", "batched")]
            calls += [case.in_python(column_major) for column_major in (True, False)]
            print(routine, dtype, n, *(f"{case.nanoseconds(call):.4g}" for call in calls), sep=",")
    library.manymat_destroy_handle(handle)


if __name__ == "__main__":
    main()
