"""Reverse-mode rules, in PyTorch's convention for complex numbers.

A rule takes `run`, which calls a manymat function by name as an operator; the call's results and
their gradients; and its arguments by name. It returns a gradient for each array argument.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from manymat._foreign import leaves
from manymat._foreign.deferred import Deferred
from manymat._foreign.tensor_views import is_traced

Run = Callable[..., Any]
Tensors = Sequence[Tensor]


def of_inputs(
    apply: Run, call: Deferred, tensors: Tensors, results: Tensors, given: Tensors
) -> list[Tensor | None]:
    def run(name: str, *args: Any, **kwargs: Any) -> Any:
        return apply(name, *args, **kwargs, **({} if name == "matmul" else {"check": False}))

    # Views tell the arguments apart, even if one tensor was passed twice.
    bound = call.bound(views := [tensor.view_as(tensor) for tensor in tensors])
    bound.apply_defaults()
    found = RULES[call.name](run, results, given, **bound.arguments)
    in_order = [id(value) for value in leaves(bound.arguments) if isinstance(value, Tensor)]
    by_id = dict(zip(in_order, found, strict=False))
    return [_reduced(by_id.get(id(view)), view) for view in views]


def _reduced(gradient: Tensor | None, tensor: Tensor) -> Tensor | None:
    """Undoes broadcasting and promotion."""
    if gradient is None or not (tensor.is_floating_point() or tensor.is_complex()):
        return None
    gradient = gradient if tensor.is_complex() else gradient.real
    return gradient.sum_to_size(tensor.shape).to(tensor.dtype)


def _refuse_second_gradient(what: str, tensor: Tensor) -> None:
    if torch.is_grad_enabled() and tensor.requires_grad:
        raise NotImplementedError(
            f"manymat's {what} has no second gradient, which create_graph=True asks for"
        )


def _nan_slope_at_ties(w: Tensor) -> Tensor | int:
    """Zero. Where eigenvalues repeat, it makes NaN of a second gradient that would lack terms."""
    if not torch.is_grad_enabled():
        return 0
    return 0 * (w[..., 1:] - w[..., :-1]).sqrt().sum(-1, keepdim=True)


def _triangle(x: Tensor, lower: bool, strict: bool = False) -> Tensor:
    return x.tril(-int(strict)) if lower else x.triu(int(strict))


def _folded(gradient: Tensor, lower: bool) -> Tensor:
    """For a function that reads one triangle, from the gradient for the whole Hermitian matrix."""
    diagonal = torch.diag_embed(gradient.diagonal(0, -2, -1).real)
    return _triangle(gradient + gradient.mH, lower, strict=True) + diagonal


def _of_system(
    run: Run, solve_adjoint: Callable[[Tensor], Tensor], x: Tensor, gx: Tensor, b: Tensor
) -> tuple[Tensor, Tensor]:
    """For the whole matrix, and for b."""
    if b.ndim == 1:
        x, gx = x[..., None], gx[..., None]
    gb = solve_adjoint(gx)
    return -run("matmul", gb, x.mH), gb[..., 0] if b.ndim == 1 else gb


def _inv(run: Run, results: Tensors, given: Tensors, **_: Any) -> Tensors:
    return [-run("matmul", run("matmul", results[0].mH, given[0]), results[0].mH)]


def _solve(run: Run, results: Tensors, given: Tensors, a: Tensor, b: Tensor, **_: Any) -> Tensors:
    return _of_system(run, lambda g: run("solve", a.mH, g), results[0], given[0], b)


def _solve_triangular(
    run: Run,
    results: Tensors,
    given: Tensors,
    a: Tensor,
    b: Tensor,
    trans: int | str,
    lower: bool,
    unit_diagonal: bool,
    **_: Any,
) -> Tensors:
    letter = trans if isinstance(trans, str) else "NTC"[int(trans)]
    matrix, undoing = (a.conj() if letter == "T" else a), ("C" if letter == "N" else "N")

    def solve_adjoint(g: Tensor) -> Any:
        return run("solve_triangular", matrix, g, undoing, lower, unit_diagonal)

    g_op, gb = _of_system(run, solve_adjoint, results[0], given[0], b)
    return _triangle({"N": g_op, "T": g_op.mT, "C": g_op.mH}[letter], lower, unit_diagonal), gb


def _cho_solve(
    run: Run,
    results: Tensors,
    given: Tensors,
    c_and_lower: tuple[Tensor, bool],
    b: Tensor,
    **_: Any,
) -> Tensors:
    c, lower = c_and_lower
    ga, gb = _of_system(run, lambda g: run("cho_solve", (c, lower), g), results[0], given[0], b)
    factors = (ga + ga.mH, _triangle(c, lower))
    return _triangle(run("matmul", *(factors if lower else factors[::-1])), lower), gb


def _cholesky(run: Run, results: Tensors, given: Tensors, upper: bool, **_: Any) -> Tensors:
    factor, gl = (results[0].mH, given[0].mH) if upper else (results[0], given[0])
    inner = run("matmul", factor.mH, gl.tril()).tril()
    inner = inner - torch.diag_embed(inner.diagonal(0, -2, -1)) / 2
    half = run("solve_triangular", factor, inner, "C", True)
    return [_folded(run("solve_triangular", factor, half.mH, "C", True), not upper)]


def _det(
    run: Run, results: Tensors, given: Tensors, a: Tensor, check: bool, return_info: bool, **_: Any
) -> Tensors:
    value = results[0][..., None, None]
    cofactors = value.conj() * run("inv", a).mH
    # Without `check` nothing may wait for the device, and a singular matrix gets NaN.
    if check and not return_info and (is_traced([a]) or (value == 0).any()):
        _refuse_second_gradient("det at a singular matrix", a)
        u, s, vh = run("svd", a)
        others = (
            s[..., None, :].masked_fill(torch.eye(a.shape[-1], device=a.device) > 0, 1).prod(-1)
        )
        phase = (run("det", u) * run("det", vh)).conj()[..., None, None]
        cofactors = torch.where(
            value == 0, phase * run("matmul", u * others[..., None, :], vh), cofactors
        )
    return [given[0][..., None, None] * cofactors]


def _slogdet(run: Run, results: Tensors, given: Tensors, a: Tensor, **_: Any) -> Tensors:
    turn = given[0] * results[0].conj()
    return [(given[1] + (turn - turn.conj()) / 2)[..., None, None] * run("inv", a).mH]


def _matmul(
    run: Run, results: Tensors, given: Tensors, x1: Tensor, x2: Tensor, **_: Any
) -> Tensors:
    g, a, b = given[0], x1, x2
    if x2.ndim == 1:
        g, b = g[..., None], b[:, None]
    if x1.ndim == 1:
        g, a = g[..., None, :], a[None]
    ga, gb = run("matmul", g, b.mH), run("matmul", a.mH, g)
    return ga[..., 0, :] if x1.ndim == 1 else ga, gb[..., 0] if x2.ndim == 1 else gb


def _eigh(run: Run, results: Tensors, given: Tensors, UPLO: str, **_: Any) -> Tensors:
    w, v = results[:2]
    turn = run("matmul", v.mH, given[1])
    skew, gaps = (turn - turn.mH) / 2, w[..., None, :] - w[..., :, None]
    on_diagonal = torch.eye(w.shape[-1], device=w.device) > 0
    # At a tie the gradient cannot be told from w and v, unless neither vector is used.
    is_tie = gaps.abs() <= 8 * torch.finfo(w.dtype).eps * w.abs().amax(-1)[..., None, None]
    is_used = (given[1] != 0).any(-2)
    inner = skew / gaps.masked_fill(is_tie, 1)
    inner = inner.masked_fill(is_tie & (is_used[..., None] | is_used[..., None, :]), torch.nan)
    # A complex vector's phase is arbitrary, so a result that depends on it has no gradient.
    scale = given[1].detach().abs().sum(-2)
    depends_on_phase = skew.diagonal(0, -2, -1).abs() > scale * torch.finfo(w.dtype).eps ** 0.25
    inner = inner.masked_fill(on_diagonal, 0) + torch.diag_embed(
        given[0].masked_fill(depends_on_phase, torch.nan) + _nan_slope_at_ties(w)
    )
    return [_folded(run("matmul", run("matmul", v, inner), v.mH), UPLO.upper() == "L")]


def _eigvalsh(
    run: Run, results: Tensors, given: Tensors, a: Tensor, UPLO: str, **_: Any
) -> Tensors:
    w, v = run("eigh", a, UPLO)
    gw = given[0] + _nan_slope_at_ties(w)
    return [_folded(run("matmul", v * gw[..., None, :], v.mH), UPLO.upper() == "L")]


def _svdvals(run: Run, results: Tensors, given: Tensors, x: Tensor, **_: Any) -> Tensors:
    _refuse_second_gradient("svdvals", x)
    u, _s, vh = run("svd", x, False)
    return [run("matmul", u * given[0][..., None, :], vh)]


# Their rules don't read the results, which the caller may therefore write.
IGNORE_RESULTS = ("eigvalsh", "matmul", "svdvals")

RULES: dict[str, Callable[..., Tensors]] = {
    "cho_solve": _cho_solve,
    "cholesky": _cholesky,
    "det": _det,
    "eigh": _eigh,
    "eigvalsh": _eigvalsh,
    "inv": _inv,
    "matmul": _matmul,
    "slogdet": _slogdet,
    "solve": _solve,
    "solve_triangular": _solve_triangular,
    "svdvals": _svdvals,
}
