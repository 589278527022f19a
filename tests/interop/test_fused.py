"""Fused functions on other libraries' arrays, under their transforms."""

import pickle
import re

import dask.array as da
import jax
import jax.numpy as jnp
import jax.test_util
import numpy as np
import pytest
import torch

import manymat
from support.devices import forget_plans
from support.fusing import in_several_calls, random_arrays
from support.tensors import on_each_device, tensors_for

SIGNATURE, SCALE = "(n,n),(n),()->(n),()", 2.0


def plain(a, b, shift):
    x = np.linalg.solve(a + shift * np.eye(len(a)), np.sin(b))
    return SCALE * x, abs(x @ x.conj())


def filtered(a, zs):
    last, each = manymat.scan(lambda x, z: (np.tanh(a @ x) + z, np.outer(x, z)), np.zeros(2), zs)
    return last, each


def root(x):
    return manymat.while_loop(lambda y: abs(y * y - x) > 1e-12, lambda y: (y + x / y) / 2, x, 50)


fused = manymat.fuse(SIGNATURE)(plain)
fused_filter = manymat.fuse("(n,n),(t,n)->(n),(t,n,n)")(filtered)
fused_root = manymat.fuse("()->()")(root)
A, B = random_arrays("float64", (2, 2), (2,), batch=(4,))
X, SIZE = np.vectorize(plain, signature=SIGNATURE)(A, B, 3.0)
ZS = random_arrays("float64", (5, 2), batch=(4,))[0]


def leaves(*arrays, device):
    return [torch.tensor(x, device=device, requires_grad=True) for x in arrays]


# ---- PyTorch


@pytest.mark.parametrize("factor", [1, 1 + 0.5j], ids=["real", "complex"])
@on_each_device
def test_gradcheck(place, factor):
    inputs = leaves(A[:2], factor * B[0], np.array(3.0), device=place)
    assert torch.autograd.gradcheck(fused, inputs, check_forward_ad=True, fast_mode=True)
    if factor == 1:
        assert torch.autograd.gradgradcheck(fused, inputs, fast_mode=True)


@on_each_device
def test_torch_func(place):
    a, b = leaves(A, B, device=place)
    np.testing.assert_allclose(torch.vmap(fused, (0, 0, None))(a, b, 3)[0].numpy(force=True), X)

    def theirs(a):
        return SCALE * torch.linalg.solve(a + 3 * torch.eye(2, device=place), b[0].sin())

    for transform in (torch.func.jacrev, torch.func.jacfwd):
        found = transform(lambda a: fused(a, b[0], 3)[0])(a[0])
        torch.testing.assert_close(found, transform(theirs)(a[0]))


@on_each_device
def test_gradients_through_loops(place):
    assert torch.autograd.gradcheck(fused_filter, leaves(A, ZS, device=place), fast_mode=True)
    (x,) = leaves(np.array([4.0, 9]), device=place)
    _, slope = torch.func.jvp(fused_root, (x,), (torch.ones_like(x),))
    np.testing.assert_allclose(slope.numpy(force=True), [1 / 4, 1 / 6])
    with pytest.raises(
        NotImplementedError, match=r"reverse mode can't go through manymat\.while_loop"
    ):
        fused_root(x).sum().backward()


@on_each_device
def test_compile_is_never_stale(place, monkeypatch):
    a, b = leaves(A, B, device=place)
    compiled = torch.compile(
        lambda a, b: fused(a * 1, b, 3.0)[0].sum(), fullgraph=True, backend="aot_eager"
    )
    (found,) = torch.autograd.grad(compiled(a, b), a)
    torch.testing.assert_close(found, torch.autograd.grad(fused(a, b, 3.0)[0].sum(), a)[0])
    assert compiled(a[:3], b[:3]).item() == pytest.approx(X[:3].sum())
    monkeypatch.setitem(globals(), "SCALE", 4.0)
    with in_several_calls(), pytest.raises(RuntimeError, match=r"has changed since torch\.compile"):
        compiled(a, b)


@pytest.mark.parametrize("name", ["inv", "solve", "cholesky"])
@on_each_device
def test_backward_pass_is_one_launch(place, name, monkeypatch, capfd):
    inputs = tensors_for(name, place, (7, 3), needs_gradient=True)
    result = getattr(manymat, name)(*inputs)
    monkeypatch.setenv("MANYMAT_LAYER", "1")
    forget_plans()
    result.backward(torch.ones_like(result))
    forget_plans()
    assert re.findall("manymat: ([a-z]+)", capfd.readouterr().err) == ["fused"]


@on_each_device
def test_half_precision(place):
    x, size = fused(*(torch.tensor(x, device=place).bfloat16() for x in (A, B)), 3)
    assert x.dtype == size.dtype == torch.bfloat16
    np.testing.assert_allclose(x.float().cpu(), X, atol=0.01)


# ---- JAX


@pytest.fixture
def _in_double():
    with jax.enable_x64():
        yield


@pytest.mark.usefixtures("_in_double")
def test_jax_transforms():
    a, b = jnp.asarray(A), jnp.asarray(B)
    np.testing.assert_allclose(jax.jit(jax.vmap(fused, (0, 0, None)))(a, b, 3.0)[0], X)
    np.testing.assert_allclose(jax.lax.map(lambda both: fused(*both, 3.0)[1], (a, b)), SIZE)
    assert "callback" not in jax.jit(fused).lower(a, b, 3.0).as_text()
    jax.test_util.check_grads(fused, (a, b[0], jnp.asarray(3.0)), order=1)
    jax.test_util.check_grads(fused_filter, (a, jnp.asarray(ZS)), order=1, modes=["rev"])
    hessian = jax.hessian(lambda b: fused(a[0], b, 3.0)[1])(b[0])
    theirs = jax.hessian(lambda b: (jnp.linalg.solve(a[0] + 3 * jnp.eye(2), jnp.sin(b)) ** 2).sum())
    np.testing.assert_allclose(hessian, theirs(b[0]))
    with pytest.raises(manymat.LinAlgError):
        fused(-jnp.eye(2), b, 1.0)
    assert np.isnan(jax.jit(fused)(-jnp.eye(2), b, 1.0)[0]).all()


# ---- Several calls, and Dask


@pytest.mark.usefixtures("_in_double")
@pytest.mark.parametrize("convert", [torch.tensor, jnp.asarray], ids=["torch", "jax"])
def test_several_calls(convert):
    def function(a, zs, x):
        last, each = filtered(a, zs)
        return np.where(last > 0, each.sum(0).T @ last, root(x) + 1j), plain(a, last, 3)[0]

    signature = "(n,n),(t,n),()->(n),(n)"
    with in_several_calls():
        found = manymat.fuse(signature)(function)(convert(A), convert(ZS), 2.0)
    for x, y in zip(found, np.vectorize(function, signature=signature)(A, ZS, 2.0), strict=True):
        np.testing.assert_allclose(x, y)


def test_dask():
    x, size = fused(da.from_array(A, (3, 1, 1)), B, 3.0)
    assert isinstance(x, da.Array)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(x)).compute(), X)
    np.testing.assert_allclose(size.compute(), SIZE)
    each = fused_filter(A, da.from_array(ZS, (2, 2, 1)))[1]
    np.testing.assert_allclose(each.compute(), fused_filter(A, ZS)[1])
