"""manymat and the libraries that it is measured against, each called in its fastest way."""

from __future__ import annotations

import functools
import importlib.util
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from manymat._bench import cublas
from manymat._bench.case import Case, Contender
from manymat._bench.devices import Device, copy_in
from manymat._bench.shapes import LAYOUTS
from manymat._linalg.calls import PUBLIC_CALLS

# Gives the ways in which a library can do a case; the fastest counts.
Library = Callable[[Case], Iterator[Contender]]


def libraries(device: Device, peers: Sequence[str], layouts: bool) -> dict[str, Library]:
    """manymat, perhaps also on other layouts, then the peers that are installed for the device."""
    usable: dict[str, Library] = {"numpy": _array_module}
    if device.kind == "gpu":
        usable = {} if device.xp.cuda.runtime.is_hip else {"cublas": cublas.contenders}
        usable["cupy"] = _array_module
        optional = {"torch": _torch, "jax": _jax}
        usable |= {name: peer for name, peer in optional.items() if importlib.util.find_spec(name)}
    ours: dict[str, Library] = {"manymat": _manymat}
    ours |= {layout: functools.partial(_in_layout, layout) for layout in LAYOUTS if layouts}
    return ours | {name: peer for name, peer in usable.items() if name in peers}


def _manymat(case: Case) -> Iterator[Contender]:
    yield Contender(case.call())


def _in_layout(layout: str, case: Case) -> Iterator[Contender]:
    if case.shape.m <= LAYOUTS[layout]:
        order = "columns" if layout == "column_major" else layout
        yield Contender(
            case.call([copy_in(order, x) if hasattr(x, "ndim") else x for x in case.inputs])
        )


def _array_module(case: Case) -> Iterator[Contender]:
    module = case.device.xp if case.operation == "matmul" else case.device.xp.linalg
    if case.operation.startswith("qr") and case.device.kind == "gpu" and case.count > 1:
        return  # CuPy launches kernels for each matrix, which would take hours
    if function := _same_named(module, case):
        yield Contender(lambda: function(*case.inputs))


def _same_named(module: Any, case: Case, suffix: str = "") -> Any:
    """The module's function of our name, called as ours is; or None, if there is none."""
    ours = PUBLIC_CALLS[case.operation]
    name = (*ours.args, ours.func)[0].__name__
    is_batched = name != "lstsq" or case.count == 1 or module.__name__ == "torch.linalg"
    if not (is_batched and (theirs := getattr(module, name + suffix, None))):
        return None
    keywords = {key: value for key, value in ours.keywords.items() if key != "lapack_driver"}
    call = functools.partial(ours.func, theirs) if ours.args else theirs
    return functools.partial(call, **keywords)


def _torch(case: Case) -> Iterator[Contender]:
    import torch

    cupy = case.device.xp
    function = {
        "matmul": torch.matmul,
        "cho_solve": lambda c, b: torch.cholesky_solve(b, c),
        "solve_triangular": functools.partial(torch.linalg.solve_triangular, upper=False),
        "qr": torch.geqrf,
        "lu_solve": lambda lu, piv, b: torch.linalg.lu_solve(lu, piv + 1, b),
    }.get(case.operation) or _same_named(torch.linalg, case)
    with_info = _same_named(torch.linalg, case, "_ex")
    if not (function := with_info or function):
        return
    tensors = [torch.from_dlpack(x) if hasattr(x, "ndim") else x for x in case.inputs]

    def result(returned: Any) -> Any:
        if torch.is_tensor(returned):
            return cupy.from_dlpack(returned)
        parts = [cupy.from_dlpack(tensor.resolve_conj()) for tensor in returned]
        if case.operation.startswith("lu_factor"):
            return parts[0], parts[1] - 1
        return parts[0] if with_info else parts

    torch.cuda.empty_cache()
    yield Contender(lambda: function(*tensors), result)


def _jax(case: Case) -> Iterator[Contender]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    import jax.scipy.linalg

    jax.config.update("jax_enable_x64", True)
    plain = {
        "lu_factor": jax.scipy.linalg.lu_factor,
        "matmul": functools.partial(jax.numpy.matmul, precision="highest"),
        "solve_triangular": functools.partial(jax.scipy.linalg.solve_triangular, lower=True),
        "cholesky": functools.partial(jax.lax.linalg.cholesky, symmetrize_input=False),
    }.get(case.operation) or _same_named(jax.numpy.linalg, case)
    if not plain:
        return
    function = jax.jit(plain)
    arrays = [jax.dlpack.from_dlpack(x) if hasattr(x, "ndim") else x for x in case.inputs]
    yield Contender(
        lambda: jax.block_until_ready(function(*arrays)),
        lambda returned: jax.tree.map(case.device.xp.from_dlpack, returned),
        uses_own_stream=True,
    )
