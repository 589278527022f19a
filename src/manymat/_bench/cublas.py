"""cuBLAS as a peer: called directly, on column-major copies, with ready pointer arrays."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from manymat._backends import Array
from manymat._bench.case import Case, Contender

_LEFT = _LOWER = _NON_UNIT = _PLAIN = 0


def contenders(case: Case) -> Iterator[Contender]:
    ways = dict.fromkeys(("lu_factor", "inv", "solve"), _factored)
    ways |= {"solve_triangular": _triangular, "matmul": _product, "qr": _reflected}
    if case.operation in ways and case.shape.m == case.shape.n:
        yield from ways[case.operation](_Cublas(case), case)


@functools.cache
def _library(cupy: Any) -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    cupy.cuda.device.get_cublas_handle()  # has CuPy find and load the library
    library = ctypes.CDLL(f"libcublas.so.{cupy.cuda.runtime.runtimeGetVersion() // 1000}")
    handle = ctypes.c_void_p()
    if status := library.cublasCreate_v2(ctypes.byref(handle)):
        raise RuntimeError(f"cublasCreate gave status {status}")
    return library, handle


class _Cublas:
    """`a` and `x` are column-major copies of the case's first and last input."""

    def __init__(self, case: Case) -> None:
        self._case, self._cupy = case, case.device.xp
        self.a, self.x = (case.inputs[i].swapaxes(1, 2).copy("C") for i in (0, -1))
        self.to_a, self.to_x = map(self.pointers, (self.a, self.x))
        self.one, self.zero = np.ones(1, case.dtype).ctypes, np.zeros(1, case.dtype).ctypes

    def pointers(self, batch: Array) -> Array:
        return batch.data.ptr + batch.strides[0] * self._cupy.arange(len(batch), dtype=np.int64)

    def reset(self) -> None:
        self.a[...] = self._case.inputs[0].swapaxes(1, 2)
        self.x[...] = self._case.inputs[-1].swapaxes(1, 2)

    def run(self, routine: str, *arguments: Any) -> None:
        library, handle = _library(self._cupy)
        name = f"cublas{'SDCZ'['fdFD'.index(self.a.dtype.char)]}{routine}"
        words = [
            ctypes.c_void_p(w.data.ptr) if isinstance(w, self._cupy.ndarray) else w
            for w in arguments
        ]
        if status := getattr(library, name)(handle, *words):
            raise RuntimeError(f"{name} gave status {status}")


def _factored(blas: _Cublas, case: Case) -> Iterator[Contender]:
    (_, n, nrhs), count, to_a, to_x = case.shape, case.count, blas.to_a, blas.to_x
    if count == 1:
        return  # its batched routines would use one block; the other peers call cuSOLVER
    piv, info = (case.device.xp.empty(shape, np.int32) for shape in ((count, n), count))

    def call() -> None:
        blas.run("getrfBatched", n, to_a, n, piv, info, count)
        if case.operation == "inv":
            blas.run("getriBatched", n, to_a, n, piv, to_x, n, info, count)
        if case.operation == "solve":
            status = ctypes.byref(ctypes.c_int())
            blas.run("getrsBatched", _PLAIN, n, nrhs, to_a, n, piv, to_x, n, status, count)

    def invert() -> None:
        blas.run("matinvBatched", n, to_a, n, to_x, n, info, count)

    def result(_: None) -> Any:
        if case.operation == "lu_factor":
            return blas.a.swapaxes(1, 2), piv - 1
        return blas.x.swapaxes(1, 2)

    yield Contender(call, result, blas.reset)
    if case.operation == "inv" and n <= 32:
        yield Contender(invert, result, blas.reset)


def _reflected(blas: _Cublas, case: Case) -> Iterator[Contender]:
    n = case.shape.n
    tau = case.device.xp.empty((case.count, n), case.dtype)
    to_tau, status = blas.pointers(tau), ctypes.byref(ctypes.c_int())
    if case.count > 1:
        yield Contender(
            lambda: blas.run("geqrfBatched", n, n, blas.to_a, n, to_tau, status, case.count),
            lambda _: (blas.a.swapaxes(1, 2), tau),
            blas.reset,
        )


def _triangular(blas: _Cublas, case: Case) -> Iterator[Contender]:
    (_, n, nrhs), options = case.shape, (_LOWER, _PLAIN, _NON_UNIT)

    def call() -> None:
        if case.count == nrhs == 1:
            blas.run("trsv_v2", *options, n, blas.a, n, blas.x, 1)
        else:
            operands = (blas.one, blas.to_a, n, blas.to_x, n)
            blas.run("trsmBatched", _LEFT, *options, n, nrhs, *operands, case.count)

    yield Contender(call, lambda _: blas.x.swapaxes(1, 2), blas.reset)


def _product(blas: _Cublas, case: Case) -> Iterator[Contender]:
    """Row-major A B is column-major B A, so the input serves as it is."""
    (a, b), (_, n, nrhs) = case.inputs, case.shape
    (to_a, to_b), x = map(blas.pointers, case.inputs), blas.x.reshape(b.shape)
    of_a, of_b = ctypes.c_longlong(n * n), ctypes.c_longlong(n * nrhs)
    start = (_PLAIN, _PLAIN, nrhs, n, n, blas.one)

    def strided() -> None:
        operands = (b, nrhs, of_b, a, n, of_a, blas.zero, x, nrhs, of_b)
        blas.run("gemmStridedBatched", *start, *operands, case.count)

    def indirect() -> None:
        blas.run("gemmBatched", *start, to_b, nrhs, to_a, n, blas.zero, blas.to_x, nrhs, case.count)

    for call in (strided, indirect):
        yield Contender(call, lambda _: x, blas.reset)
