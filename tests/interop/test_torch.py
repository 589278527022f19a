"""Tensors: in place, mapped, compiled and captured."""

import numpy as np
import pytest
import torch
from torch.func import functionalize, grad, vmap
from torch.fx.experimental.proxy_tensor import make_fx

import manymat
from manymat import lapack
from support.calls import CALLS, determined, every_op, inputs_for, leaves
from support.tensors import assert_same, needs_gpu, on_each_device, tensors_for


@pytest.fixture(autouse=True)
def afresh():
    torch.manual_seed(0)
    torch.compiler.reset()


@on_each_device
@every_op
def test_eager_and_compiled(place, name):
    call = CALLS[name]
    compiled = torch.compile(lambda *x: call(*x), fullgraph=True, backend="aot_eager")
    for count in (5, 2, 7):  # the second makes the batch symbolic
        tensors = tensors_for(name, place, (count,), needs_gradient=True)
        eager, traced = call(*tensors), compiled(*tensors)
        assert_same(traced, eager)
        losses = (sum(x.abs().square().sum() for x in determined(name, y)) for y in (traced, eager))
        assert_same(*(torch.autograd.grad(loss, tensors[-1]) for loss in losses))
    arrays = inputs_for(name, (count,))
    assert {x.device.type for x in leaves(eager)} == {place}
    # The signs of vectors may differ between devices.
    assert_same(determined(name, eager), determined(name, call(*arrays)))
    assert_same(tensors[-1], arrays[-1])


@on_each_device
@every_op
def test_vmap(place, name):
    def call(*inputs):  # vmap can't return a None
        return tuple(leaves(CALLS[name](*inputs)))

    *others, last = tensors_for(name, place, (4, 2))
    axes = [0 if torch.is_tensor(x) else None for x in others]
    assert_same(vmap(call, (*axes, 2))(*others, last.movedim(0, 2)), call(*others, last))
    # Now only the last is mapped, and the others have more batch axes than it.
    found = vmap(lambda x: call(*others, x))(last[:, 0])
    assert_same(tuple(x[1] for x in found), call(*others, last[1, 0]))


@on_each_device
def test_vmap_keeps_a_vector_a_vector(place):
    a, b = tensors_for("solve", place, (3,))
    assert_same(vmap(manymat.solve)(a, b[..., 0]), manymat.solve(a, b)[..., 0])
    factors, x = a.clone(), b[..., 0].clone()
    vmap(lapack.gesv)(factors, x)
    assert_same(x, manymat.solve(a, b)[..., 0])
    with pytest.raises(ValueError, match="a is written, so vmap must map over it"):
        vmap(lapack.gesv, (None, 0))(factors[0], x)


@on_each_device
def test_vmap_inside_vmap(place):
    a, b = tensors_for("solve", place, (3, 4))
    found = vmap(vmap(manymat.solve, (0, None)), (1, 0))(a, b[0])
    assert_same(found, manymat.solve(a, b[0]).transpose(0, 1))


@on_each_device
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_and_autocast(place, dtype):
    a, b = (x.to(dtype).requires_grad_() for x in tensors_for("solve", place))
    x, expected = manymat.solve(a, b), manymat.solve(a.float(), b.float())
    assert torch.equal(x, expected.to(dtype))
    assert_same(*(torch.autograd.grad(y.sum(), a) for y in (x, expected)))
    assert [y.dtype for y in manymat.lstsq(a, b)] == [dtype, dtype, torch.int32, dtype]
    assert manymat.solve(a, b.float()).dtype == torch.float32
    out = torch.empty_like(x.detach())
    assert torch.equal(manymat.solve(a.detach(), b.detach(), out=out), x)
    with torch.autocast(place, dtype):
        for inputs in ((a, b), (a.float(), b.float())):
            torch.testing.assert_close(manymat.solve(*inputs), expected, rtol=0, atol=0)


def compiled(function):
    return torch.compile(function, fullgraph=True, backend="aot_eager")


@pytest.mark.parametrize(
    "transform", [lambda f: f, vmap, torch.func.jacfwd, torch.func.jacrev, compiled]
)
def test_mistake_names_its_argument(transform):
    a = torch.ones(2, 3, 3)
    for mistake, message in [
        (lambda a: manymat.inv(a[..., :2]), r"a must have shape \(..., n, n\)"),
        (lambda a: manymat.solve(a, a[..., :2, :]), "b has shape"),
        (lambda a: manymat.lu_solve((a, a[..., 0]), a), "piv must hold integers"),
        (lambda a: manymat.solve(a, a.to(torch.float8_e5m2)), "b has dtype"),
    ]:
        with pytest.raises(Exception, match=message):
            transform(mistake)(a)


@on_each_device
def test_errors(place):
    a = torch.zeros(2, 3, 3, device=place)
    for inv in (manymat.inv, vmap(manymat.inv), compiled(manymat.inv)):
        with pytest.raises(manymat.LinAlgError, match="2 of 2") as caught:
            inv(a)
        assert caught.value.info.device == a.device
    with pytest.raises(ValueError, match="one device"):
        manymat.solve(a, a.to("meta"))
    with pytest.raises(TypeError, match="out must be one"):
        manymat.inv(a, out=np.zeros((2, 3, 3), np.float32))
    with pytest.raises(TypeError, match="a has layout"):
        manymat.inv(a.to_sparse())
    with pytest.raises(TypeError, match="NumPy or CuPy"):
        manymat.PointerBatch(list(a))


@on_each_device
def test_bindings(place):
    def factor_and_solve(a, b):
        a, b = a * 1, b * 1
        ipiv, info = lapack.getrf(a)
        lapack.getrs(a, ipiv, b, trans="T")
        lapack.axpy(b[..., 0], b[..., 1], alpha=2)
        return b, info

    for function in (factor_and_solve, compiled(factor_and_solve)):
        assert_same(function(*tensors_for("solve", place)), factor_and_solve(*inputs_for("solve")))


@on_each_device
def test_inductor_with_transforms_inside(place):
    def loss(library, a, b):
        return (library.solve(a @ a.mT, b) ** 2).sum() + library.det(a).sum()

    def each_gradient(library, a, b):
        return vmap(grad(lambda a, b: loss(library, a, b)))(a, b)

    a, b = tensors_for("solve", place, needs_gradient=True)
    expected = torch.autograd.grad(loss(torch.linalg, a, b), (a, b))
    found = torch.autograd.grad(torch.compile(loss, fullgraph=True)(manymat, a, b), (a, b))
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        compiled(each_gradient)(manymat, a.detach(), b.detach()), expected[0]
    )


def test_backward_graph_has_only_ops_that_every_process_defines():
    """PyTorch keeps it on disk, and a later run does not trace it again."""
    from torch._dynamo.backends.common import aot_autograd

    codes, (a,) = [], tensors_for("inv", "cpu", needs_gradient=True)
    backend = aot_autograd(fw_compiler=lambda graph, _: codes.append(graph.code) or graph)
    torch.compile(lambda a: manymat.inv(a).sum(), backend=backend)(a).backward()
    assert "manymat" in codes[1]
    assert "fused" not in codes[1]


def test_compiled_forward_mode():
    (a,) = tensors_for("inv", "cpu")
    found = compiled(lambda a: torch.func.jvp(manymat.inv, (a,), (a,))[1])(a)
    torch.testing.assert_close(found, -torch.linalg.inv(a))


@on_each_device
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


@on_each_device
def test_lazy_conjugates_and_negatives(place):
    a = torch.randn(5, 3, 3, dtype=torch.complex128, device=place)
    for view in (a.conj(), a.mH, a.conj().imag):
        assert view.is_conj() or view.is_neg()
        torch.testing.assert_close(manymat.inv(view), torch.linalg.inv(view))
    with pytest.raises(ValueError, match="lazily conjugated"):
        lapack.getrf(a.conj())


def test_arguments_of_other_kinds_beside_a_gradient():
    a, b = tensors_for("solve", "cpu", (2,), needs_gradient=True)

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


def test_subclass_is_kept():
    class Tagged(torch.Tensor):
        pass

    a = tensors_for("inv", "cpu")[0]
    assert type(manymat.inv(a.as_subclass(Tagged))) is Tagged
    assert type(manymat.inv(torch.nn.Parameter(a))) is torch.Tensor


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.* is deprecated")
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_other_tracers_record_the_call():
    def function(a):
        return manymat.inv(a)

    a = tensors_for("inv", "cpu")[0]
    for traced in (torch.jit.trace(function, a), make_fx(function)(a), functionalize(function)):
        torch.testing.assert_close(traced(2 * a), torch.linalg.inv(2 * a))


def test_compiled_with_numbers_that_vary():
    def function(a, trans, alpha):
        x = manymat.solve_triangular(a, a, trans)
        lapack.axpy(a, x, alpha=alpha)
        return x

    a = tensors_for("inv", "cpu")[0]
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    for numbers in ((0, 0.1), (1, 0.2), (2, 0.3)):
        torch.testing.assert_close(compiled(a, *numbers), function(a, *numbers))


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


@needs_gpu
@every_op
def test_every_op_and_its_gradient_in_a_cuda_graph(name):
    def step():
        results = determined(name, CALLS[name](*inputs, check=False))
        return *results, *torch.autograd.grad(sum(x.abs().sum() for x in results), inputs[-1])

    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(side):
        inputs = tensors_for(name, "cuda", needs_gradient=True)
        step()
        with torch.cuda.graph(graph, stream=side):
            results = step()
        inputs[-1].detach().mul_(1.1)
        graph.replay()
        assert_same(results, step())
    side.synchronize()


@needs_gpu
def test_compiled_into_cuda_graphs_around_a_checked_call():
    def function(a):
        return manymat.inv(manymat.inv(a * 2, check=False) * 3) + 1

    graphed = torch.compile(function, fullgraph=True, mode="reduce-overhead")
    for scale in range(1, 5):
        a = scale * tensors_for("inv", "cuda")[0]
        torch.testing.assert_close(graphed(a), a * 2 / 3 + 1)


def test_rank_of_halves_has_the_cutoff_of_its_computation():
    assert manymat.matrix_rank(torch.diag(torch.tensor([1, 0.01, 0])).bfloat16()) == 2


def test_special_points_of_the_further_functions():
    def gradient(f, a):
        return torch.func.grad(lambda x: f(x).sum().real)(torch.as_tensor(a).double())

    eye, roots = torch.eye(3).double(), torch.randn(50, 3, 2, generator=torch.Generator()).double()
    hessian = torch.autograd.functional.hessian(lambda x: manymat.matrix_norm(x) ** 2, eye)
    torch.testing.assert_close(hessian.reshape(9, 9), 2 * torch.eye(9).double())
    assert gradient(lambda x: manymat.eigvals(x) ** 2, eye.roll(1, 1).triu() + eye).isnan().all()
    torch.testing.assert_close(gradient(lambda x: manymat.eigvals(x) ** 2, eye), 2 * eye)
    assert gradient(lambda x: manymat.powmh(x, 1.5), roots @ roots.mT).isfinite().all()
    assert not gradient(lambda x: manymat.powmh(x, 0), eye * torch.arange(3)).any()
    assert manymat.matrix_power(eye.requires_grad_(), 0).requires_grad
