"""Tensors: in place, differentiated, compiled and captured."""

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

import manymat
from manymat import lapack
from manymat._foreign import leaves
from support.calls import CALLS, inputs_for

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def place(request):
    torch.manual_seed(0)
    torch.compiler.reset()
    return request.param


def assert_same(found, expected, place):
    assert type(found) is type(expected) or isinstance(found, torch.Tensor)
    for tensor, array in zip(leaves(found), leaves(expected), strict=True):
        assert tensor.device.type == place
        expected = array.cpu() if isinstance(array, torch.Tensor) else torch.as_tensor(array)
        torch.testing.assert_close(tensor.cpu(), expected, check_stride=False)


@pytest.mark.parametrize("name", CALLS)
def test_eager_and_compiled(place, name):
    call = CALLS[name]
    compiled = torch.compile(call, fullgraph=True, backend="aot_eager")
    for count in (5, 2, 7):  # the second makes the batch symbolic
        a, b = inputs_for(count)
        tensors = torch.tensor(a, device=place), torch.tensor(b, device=place)
        eager = call(*tensors)
        assert_same(compiled(*tensors), eager, place)
    # The signs of eigenvectors and singular vectors may differ between devices.
    if place == "cpu" or name not in ("eigh", "svd"):
        assert_same(eager, call(a, b), place)
    assert [t.tolist() for t in tensors] == [a.tolist(), b.tolist()]


def test_views_are_read_and_written_where_they_are(place):
    store = torch.randn(4, 4, 6, dtype=torch.float64, device=place)
    a, before = store[1:, :3, ::2].permute(2, 1, 0), store.clone()
    expected = torch.linalg.inv(a)
    assert manymat.inv(a, out=a) is a
    torch.testing.assert_close(a, expected)
    assert torch.equal(store[0], before[0])
    shared = torch.eye(3, dtype=torch.int64, device=place).expand(2, 3, 3) * 2
    assert manymat.det(shared).tolist() == [8, 8]
    assert manymat.inv(store[:0, :3, :3]).shape == (0, 3, 3)


def test_lazy_conjugates_and_negatives(place):
    a = torch.randn(5, 3, 3, dtype=torch.complex128, device=place)
    for view in (a.conj(), a.mH, a.conj().imag):
        assert view.is_conj() or view.is_neg()
        torch.testing.assert_close(manymat.inv(view), torch.linalg.inv(view))
    with pytest.raises(ValueError, match="lazily conjugated"):
        lapack.getrf(a.conj())


def test_errors(place):
    a = torch.zeros(2, 3, 3, device=place)
    with pytest.raises(manymat.LinAlgError, match="2 of 2") as caught:
        manymat.inv(a)
    assert caught.value.info.device == a.device
    for dtype in (torch.float16, torch.bfloat16):
        with pytest.raises(TypeError, match="float32"):
            manymat.inv(a.to(dtype))
    with pytest.raises(ValueError, match="one device"):
        manymat.solve(a, a.to("meta"))
    with pytest.raises(TypeError, match="must be one"):
        manymat.inv(a, out=np.zeros((2, 3, 3), np.float32))


def test_bindings(place):
    def factor_and_solve(a, b):
        a, b = a * 1, b * 1
        ipiv, info = lapack.getrf(a)
        lapack.getrs(a, ipiv, b, trans="T")
        lapack.axpy(b[..., 0], b[..., 1], alpha=2)
        return b, info

    compiled = torch.compile(factor_and_solve, fullgraph=True, backend="aot_eager")
    arrays = inputs_for(5)
    tensors = [torch.tensor(array, device=place) for array in arrays]
    for function in (factor_and_solve, compiled):
        assert_same(function(*tensors), factor_and_solve(*arrays), place)


def test_inductor_forward_and_backward(place):
    def loss(library, a, b):
        return (library.solve(a @ a.mT, b) ** 2).sum() + library.det(a).sum()

    a, b = (torch.tensor(x, device=place, requires_grad=True) for x in inputs_for(5))
    found = torch.autograd.grad(torch.compile(loss, fullgraph=True)(manymat, a, b), (a, b))
    torch.testing.assert_close(found, torch.autograd.grad(loss(torch.linalg, a, b), (a, b)))


def triangular(trans, lower, unit):
    return lambda a, b: manymat.solve_triangular(a, b, trans, lower, unit)


DIFFERENTIABLE = {
    "inv": lambda a, b: manymat.inv(a, return_info=True)[0],
    "solve": lambda a, b: manymat.solve(b=b, a=a),
    "solve, twice the same": lambda a, b: manymat.solve(a, a.mT) + manymat.matmul(a, a),
    "solve_triangular N": triangular(0, True, False),
    "solve_triangular T": triangular("T", False, False),
    "solve_triangular C": triangular(2, True, True),
    "cho_solve L": lambda a, b: manymat.cho_solve((a, True), b),
    "cho_solve U": lambda a, b: manymat.cho_solve((a, False), b),
    "cholesky": lambda a, b: (manymat.cholesky(a), manymat.cholesky(a, upper=True)),
    "det": lambda a, b: manymat.det(a),
    "slogdet": lambda a, b: tuple(manymat.slogdet(a)),
    "matmul": lambda a, b: (manymat.matmul(a, b), manymat.matmul(a[0, 0, 0], b)),
    "eigh": lambda a, b: (manymat.eigh(a)[0], manymat.eigh(a, "U")[1].abs()),
    "eigvalsh": lambda a, b: (manymat.eigvalsh(a), manymat.eigvalsh(a, "U")),
    "svdvals": lambda a, b: (manymat.svdvals(a[..., :2]), manymat.svdvals(a[..., :2, :])),
}


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients(place, name, dtype):
    a = torch.randn(2, 1, 3, 3, dtype=dtype) / 2 + torch.diag(torch.tensor([3.0, 5, 8]))
    a = a.to(place).requires_grad_()
    for shape, kind in (((2, 3, 2), dtype), ((3,), torch.float64)):
        b = torch.randn(shape, dtype=kind, device=place, requires_grad=True)
        assert gradcheck(DIFFERENTIABLE[name], (a, b), fast_mode=place != "cpu")
    if name != "svdvals":
        assert gradgradcheck(DIFFERENTIABLE[name], (a, b), fast_mode=True)


def test_gradients_at_hard_points(place):
    singular = torch.tensor([[1, 2j], [2, 4j]], dtype=torch.complex128, device=place)
    assert manymat.det(singular) == 0
    assert gradcheck(manymat.det, singular.requires_grad_())
    repeated = torch.eye(3, dtype=torch.float64, device=place, requires_grad=True)
    manymat.eigh(repeated).eigenvalues.sum().backward()
    torch.testing.assert_close(repeated.grad, repeated.detach())
    manymat.eigh(singular).eigenvectors.imag.sum().backward()  # depends on the phases
    assert singular.grad[1, 0].isnan()


def test_gradient_through_tied_eigenvectors(place):
    turn = torch.linalg.qr(torch.randn(3, 3, dtype=torch.float64, device=place))[0]
    for tied in (torch.eye(2), turn * torch.tensor([1, 1, 3], device=place) @ turn.T):
        a = tied.to(place).requires_grad_()
        w, v = manymat.eigh((a + a.T) / 2)
        assert torch.autograd.grad((v * w @ v.T)[0, 1], a, retain_graph=True)[0].isnan().all()
    assert torch.autograd.grad(v[0, 2] ** 2 + w.sum(), a)[0].isfinite().all()


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoint(place, reentrant):
    a = torch.tensor(inputs_for(2)[0], device=place, requires_grad=True)
    checkpoint(manymat.inv, a, use_reentrant=reentrant).sum().backward()
    torch.testing.assert_close(a.grad, torch.autograd.grad(torch.linalg.inv(a).sum(), a)[0])


def test_no_gradient_is_dropped(place):
    a, b = (torch.tensor(x, device=place) for x in inputs_for(2))
    leaf = a.clone().requires_grad_()
    refusing = [manymat.qr, manymat.svd, manymat.pinv, manymat.lu_factor, lapack.geqrf]
    refusing += [lambda x: manymat.lstsq(x, b), lambda x: manymat.inv(x, out=a.clone())]
    refusing += [lambda x: manymat.lu_solve(manymat.lu_factor(a), x)]
    for function in refusing:
        with pytest.raises(NotImplementedError, match="has no gradient"):
            function(leaf)
        with torch.no_grad():
            function(leaf.clone())
    forward = torch.autograd.forward_ad
    with forward.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        manymat.inv(forward.make_dual(a, a))
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(manymat.inv, (a,), (a,))


@pytest.mark.parametrize("transform", [torch.func.vmap, torch.func.functionalize, torch.func.grad])
def test_torch_func_is_refused(transform):
    for function in (manymat.det, lapack.iamax):
        with pytest.raises(NotImplementedError, match=r"torch\.func"):
            transform(function)(torch.eye(3))


def test_compiled_forward_mode_is_refused():
    def by_duals(a):
        with torch.autograd.forward_ad.dual_level():
            return manymat.inv(torch.autograd.forward_ad.make_dual(a, a))

    for function in (by_duals, lambda a: torch.func.jvp(manymat.inv, (a,), (a,))):
        with pytest.raises(Exception, match="forward-mode"):
            torch.compile(function, fullgraph=True, backend="eager")(torch.eye(3))


def test_second_gradients_that_do_not_exist():
    eye, hessian = torch.eye(3, dtype=torch.float64), torch.autograd.functional.hessian
    for values in (manymat.eigvalsh, lambda a: manymat.eigh(a).eigenvalues):
        assert hessian(lambda a: values(a).square().sum(), eye).isnan().any()  # noqa: B023
    with pytest.raises(NotImplementedError, match="singular matrix has no second"):
        hessian(manymat.det, 0 * eye)
    with pytest.raises(NotImplementedError, match="svdvals has no second"):
        hessian(lambda a: manymat.svdvals(a)[0], eye)


def test_det_with_info_looks_at_no_values():
    zero = torch.zeros(3, 3, dtype=torch.float64, requires_grad=True)
    manymat.det(zero, return_info=True)[0].backward()
    assert zero.grad.isnan().all()


def test_arguments_of_other_kinds_beside_a_gradient():
    a, b = (torch.tensor(x, requires_grad=True) for x in inputs_for(2))

    def gradients(x, *inputs):
        return torch.autograd.grad(x.sum(), inputs)

    expected = gradients(manymat.cho_solve((a, True), b), a, b)
    for lower in (True, np.True_, np.ones(2, bool), torch.tensor(True)):
        torch.testing.assert_close(gradients(manymat.cho_solve([a, lower], b), a, b), expected)
    expected = gradients(manymat.solve(a, torch.arange(3)), a)
    for vector in ((0, 1, 2), range(3), np.array([2, 1, 0], ">f8")[::-1]):
        torch.testing.assert_close(gradients(manymat.solve(a, vector), a), expected)
    with pytest.raises(TypeError, match="stack them"):
        manymat.inv((a[0], a[1]))


def test_product_may_be_written():
    a, b = (torch.tensor(x, requires_grad=True) for x in inputs_for(2))
    found, expected = (
        torch.autograd.grad(library.matmul(a, b).mul_(2).sum(), (a, b))
        for library in (manymat, torch)
    )
    torch.testing.assert_close(found, expected)


def test_subclass_is_kept():
    class Tagged(torch.Tensor):
        pass

    a = torch.tensor(inputs_for(2)[0])
    assert type(manymat.inv(a.as_subclass(Tagged))) is Tagged
    assert type(manymat.inv(torch.nn.Parameter(a))) is torch.Tensor


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.* is deprecated")
def test_other_tracers_record_the_call():
    def function(a):
        return manymat.inv(a)

    a = torch.tensor(inputs_for(2)[0])
    for traced in (torch.jit.trace(function, a), make_fx(function)(a)):
        torch.testing.assert_close(traced(2 * a), torch.linalg.inv(2 * a))


def test_compiled_with_numbers_that_vary():
    def function(a, trans, alpha):
        x = manymat.solve_triangular(a, a, trans)
        lapack.axpy(a, x, alpha=alpha)
        return x

    a = torch.tensor(inputs_for(2)[0])
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    for numbers in ((0, 0.1), (1, 0.2), (2, 0.3)):
        torch.testing.assert_close(compiled(a, *numbers), function(a, *numbers))


def test_autograd_notices_a_write(place):
    a = torch.tensor(inputs_for(2)[0], device=place)
    loss = (torch.ones_like(a, requires_grad=True) * a).sum()
    lapack.getrf(a)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@needs_gpu
@pytest.mark.parametrize("n", [4, 150])
def test_cuda_graph_uses_pytorchs_stream_and_memory(n):
    import cupy

    def step():
        x = manymat.solve(a, b, check=False)
        return x, *torch.autograd.grad(x.sum(), a)

    def fresh():
        return torch.randn(3, n, n, dtype=torch.float64) + n * torch.eye(n)

    a, b = fresh().cuda().requires_grad_(), fresh().cuda()
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    cupy.get_default_memory_pool().free_all_blocks()
    in_cupys_pool = cupy.get_default_memory_pool().total_bytes()
    with torch.cuda.graph(graph, stream=side):
        results = step()
    with torch.no_grad():
        a.copy_(fresh())
    graph.replay()
    plain = a.detach().requires_grad_()
    x = torch.linalg.solve(plain, b)
    torch.testing.assert_close(results, (x, *torch.autograd.grad(x.sum(), plain)))
    assert cupy.get_default_memory_pool().total_bytes() == in_cupys_pool


@needs_gpu
def test_only_the_result_is_allocated_on_a_gpu():
    a = torch.randn(4096, 8, 8, device="cuda")
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    x = manymat.inv(a.mT, check=False)
    assert torch.cuda.max_memory_allocated() - before == x.nbytes
    del x
    assert torch.cuda.memory_allocated() == before
