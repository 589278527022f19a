"""Derivatives of tensors: of every op, and at the points where they are hard."""

import itertools
import math

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.func import grad, hessian, jacfwd, jacrev
from torch.utils.checkpoint import checkpoint

import manymat
from manymat import lapack
from support.calls import CALLS, determined, every_op, leaves, shapes_for
from support.tensors import on_each_device, tensors_for

pytestmark = on_each_device


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def check_both_orders(function, inputs):
    """Forward and reverse, and each of those under vmap."""
    modes = {"check_batched_grad": True, "fast_mode": True}
    # PyTorch's own conj() fails the check of batched tangents.
    is_real = not any(
        torch.is_tensor(x) and x.is_complex() for x in (*inputs, *leaves(function(*inputs)))
    )
    forward = {"check_forward_ad": True, "check_batched_forward_grad": is_real}
    assert gradcheck(function, inputs, **forward, **modes)
    assert gradgradcheck(function, inputs, check_fwd_over_rev=True, **modes)


def double(values, place):
    return torch.tensor(values, dtype=torch.float64, device=place)


@every_op
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_every_op(place, name, dtype):
    for m, n in shapes_for(name):
        inputs = tensors_for(name, place, (2,), dtype, m, n, needs_gradient=True)
        if sum(map(torch.is_tensor, inputs)) > 1:  # the batch axes broadcast
            inputs[-1] = inputs[-1].detach()[:, None].requires_grad_()
        check_both_orders(lambda *x: determined(name, CALLS[name](*x)), inputs)


@every_op
def test_every_operator(place, name):
    inputs = tensors_for(name, place, (2,), needs_gradient=True)
    CALLS[name](*inputs)  # which defines the operators
    inputs = [x if torch.is_tensor(x) else double(x, place) for x in inputs]
    packet = getattr(torch.ops.manymat, name)
    for overload in (getattr(packet, each) for each in packet.overloads()):
        letters = [
            "N" if x.name != "uplo" else "L" for x in overload._schema.arguments[len(inputs) :]
        ]
        # Its sum of the results depends on a null space's basis, where the gradient is NaN.
        square = (
            [x[..., :2, :].detach().requires_grad_() for x in inputs]
            if name in ("svd_full", "qr_complete")
            else inputs
        )
        torch.library.opcheck(overload, (*square, *letters))


OPTIONS = {
    "solve, twice the same": lambda a, b: manymat.solve(a, a.mT) + manymat.matmul(a, a),
    "solve": lambda a, b: manymat.solve(b=b, a=a, return_info=True)[0],
    "solve_triangular T": lambda a, b: manymat.solve_triangular(a, b, "T"),
    "solve_triangular C": lambda a, b: manymat.solve_triangular(a, b, 2, True, True),
    "lu_solve T": lambda a, b: manymat.lu_solve(manymat.lu_factor(a.flip(-1)), b, 1),
    "lu_solve C": lambda a, b: manymat.lu_solve(manymat.lu_factor(a.roll(1, -1)), b, 2),
    "upper": lambda a, b: manymat.cho_solve((manymat.cholesky(a, upper=True), False), b),
    "matmul": lambda a, b: (manymat.matmul(a, b), manymat.matmul(b, a), manymat.matmul(b, b)),
    "eigh U": lambda a, b: (manymat.eigvalsh(a, "U"), manymat.eigh(a, "U")[1].abs()),
    "hermitian": lambda a, b: (
        manymat.pinv(a, hermitian=True) + manymat.svd(a, hermitian=True).S[..., None]
    ),
    "pivoted and ragged": lambda a, b: (
        manymat.qr(a.real[..., :2], pivoting=True)[1],
        manymat.inv(manymat.Ragged.from_list([a[0], a[1, :2, :2]])).data,
    ),
    "lstsq": lambda a, b: manymat.lstsq(a[0, :, :2], b)[:2],
    "low rank": lambda a, b: (
        manymat.pinv(a[..., :1] @ a[..., :1, :2], 1e-9),
        manymat.lstsq(a[..., :1] @ a[..., :1, :], b, 1e-9)[0],
    ),
}


@pytest.mark.parametrize("name", OPTIONS)
def test_options_and_a_real_vector(place, name):
    a = torch.randn(2, 3, 3, dtype=torch.complex128) / 2 + torch.diag(torch.tensor([3.0, 5, 8]))
    b = torch.randn(3, dtype=torch.float64)
    check_both_orders(OPTIONS[name], [x.to(place).requires_grad_() for x in (a, b)])


@pytest.mark.parametrize("name", ["inv", "det", "cholesky", "svdvals", "qr_r"])
def test_third_order_in_every_mix_of_modes(place, name):
    (a,) = tensors_for(name, place, (), m=2)

    def along_a_line(t):
        return CALLS[name](a + t * (a @ a + 1)).sin().sum()

    t, h = double(0, place), 1e-5
    second = grad(grad(along_a_line))
    expected = (second(t + h) - second(t - h)) / (2 * h)
    for first, middle, last in itertools.product((jacfwd, jacrev), repeat=3):
        torch.testing.assert_close(
            first(middle(last(along_a_line)))(t), expected, rtol=1e-4, atol=0
        )


def leibniz(a):
    rows, total = list(range(len(a))), 0
    for order in itertools.permutations(rows):
        total = total + math.prod(a[rows, order]) * round(
            np.linalg.det(np.eye(len(a))[list(order)])
        )
    return total


@pytest.mark.parametrize(
    "values",
    [
        [[0.3, 0.7], [0.9, 2.1]],
        np.zeros((3, 3)),
        np.ones((3, 3)),
        np.arange(9).reshape(3, 3),
        np.eye(3, k=1),
        np.diag([1, 1e-9, 1e-18]),
    ],
)
@pytest.mark.parametrize("check", [True, False])
def test_determinant_at_any_rank(place, values, check):
    a, ours, exact = double(values, place), lambda a: manymat.det(a, check=check), leibniz
    for transform in (jacrev, jacfwd, jacrev):
        ours, exact = transform(ours), transform(exact)
        torch.testing.assert_close(ours(a), exact(a), rtol=0, atol=1e-12)


def test_determinant_beside_the_inverse(place):
    a = double([[1, 2], [3, 5]], place).requires_grad_()
    manymat.inv(a, check=False)
    assert torch.autograd.grad(manymat.det(a), a)[0].round().tolist() == [[5, -3], [-2, 1]]


def test_determinant_at_any_scale(place):
    for scale in (1e-15, 1e15):
        a = scale * torch.diag(torch.tensor([1.0, 1, 2], device=place))
        expected = torch.diag(torch.tensor([2.0, 2, 1], device=place)) * scale**2
        torch.testing.assert_close(grad(manymat.det)(a), expected, rtol=1e-6, atol=0)
    shift = torch.diag(torch.ones(39, device=place), 1)
    expected = torch.zeros_like(shift)
    expected[-1, 0] = -1
    torch.testing.assert_close(grad(manymat.det)(shift), expected, rtol=0, atol=1e-4)
    q = torch.linalg.qr(torch.randn(150, 150, device=place))[0]
    torch.testing.assert_close(grad(manymat.det)(q), q * torch.linalg.det(q), rtol=0, atol=1e-4)


def test_ties(place):
    turn = torch.linalg.qr(torch.randn(3, 3, dtype=torch.float64, device=place))[0]
    tied = turn * double([1, 1, 3], place) @ turn.T

    def rebuilt(a):
        w, v = manymat.eigh((a + a.T) / 2)
        return (v * w @ v.T)[0, 1]

    def of_the_untied(a):
        w, v = manymat.eigh(a)
        return v[0, 2] ** 2 + w.sum() + manymat.svd(a).Vh[0, 0] ** 2

    for transform in (jacrev, jacfwd):
        for a in (torch.eye(2, device=place), tied):
            assert transform(rebuilt)(a).isnan().all()
        assert transform(lambda a: manymat.svd(a).U[0, 1] ** 2)(tied).isnan().all()
    assert gradcheck(of_the_untied, tied.clone().requires_grad_(), check_forward_ad=True)
    for values in (manymat.eigvalsh, manymat.svdvals):
        for outer, inner in itertools.product((jacfwd, jacrev), repeat=2):
            assert outer(inner(lambda a: values(a).square().sum()))(tied).isnan().any()  # noqa: B023
    assert hessian(lambda a: manymat.pinv(a, 1e-3).sum())(tied).isfinite().all()


def test_phases_and_bases(place):
    tall = torch.randn(4, 2, dtype=torch.complex128, device=place)
    for a, depends in [
        (tall[:2], lambda a: manymat.eigh(a).eigenvectors.imag.sum()),
        (tall, lambda a: manymat.svd(a).Vh.imag.sum()),
        (tall.real, lambda a: manymat.svd(a).U[0, 3]),
        (tall.real.T, lambda a: manymat.svd(a).Vh[3, 0]),
        (tall.real, lambda a: manymat.qr(a, "complete").Q[0, 3]),
        (tall.real[:, [0, 0]], lambda a: manymat.svd(a).U[0, 1] ** 2),
    ]:
        assert grad(depends)(a).isnan().any()
    # The null vector of an exact fit is well defined.
    exact = (tall.real @ double([[1, 0, 2], [0, 1, 3]], place)).requires_grad_()
    assert gradcheck(lambda a: manymat.svd(a, False).Vh[2] ** 2, exact, check_forward_ad=True)


def test_failure_stays_in_its_matrix(place):
    a = torch.stack([torch.eye(2), torch.zeros(2, 2)]).to(place)
    found = grad(lambda a: manymat.solve(a, a, check=False)[0].sum())(a)
    assert found.isfinite().flatten(1).all(1).tolist() == [True, False]


def test_second_try_has_a_gradient(place):
    a, b = torch.tensor([[1, 1], [1, 1 + 2.0**-23]], device=place), torch.eye(2, device=place)
    found = grad(lambda b: manymat.solve(a, b)[0, 0])(b)
    assert found[:, 0].tolist() == [1 + 2**23, -(2**23)]


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoint(place, reentrant):
    (a,) = tensors_for("inv", place, needs_gradient=True)
    checkpoint(manymat.inv, a, use_reentrant=reentrant).sum().backward()
    torch.testing.assert_close(a.grad, torch.autograd.grad(torch.linalg.inv(a).sum(), a)[0])


def test_no_gradient_is_dropped(place):
    (a,) = tensors_for("inv", place)
    for function in (lapack.iamax, lapack.geqrf, lambda x: manymat.inv(x, out=a.clone())):
        with pytest.raises(NotImplementedError, match="has no gradient"):
            function(a.clone().requires_grad_())
        for transform in (jacrev, jacfwd):
            with pytest.raises(NotImplementedError, match="has no gradient"):
                transform(function)(a.clone())
        with torch.no_grad():
            function(a.clone().requires_grad_())


def test_product_may_be_written(place):
    a, b = tensors_for("matmul", place, needs_gradient=True)
    found, expected = (
        torch.autograd.grad(library.matmul(a, b).mul_(2).sum(), (a, b))
        for library in (manymat, torch)
    )
    torch.testing.assert_close(found, expected)


def test_autograd_notices_a_write(place):
    for write in (lapack.getrf, lambda a: manymat.inv(a, out=a)):
        (a,) = tensors_for("inv", place)
        loss = (torch.ones_like(a, requires_grad=True) * a).sum()
        write(a)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


@every_op
def test_empty(place, name):
    (*inputs, last) = tensors_for(name, place, (1,))
    last = last[:0].requires_grad_()
    sum(x.real.sum() for x in determined(name, CALLS[name](*inputs, last))).backward()
    assert last.grad.shape == last.shape
