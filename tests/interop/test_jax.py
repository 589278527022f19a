"""JAX's arrays: eager, compiled, mapped, differentiated and sharded."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from jax.test_util import check_grads

import manymat
from manymat import lapack
from support.calls import CALLS, determined, every_op, inputs_for, leaves, shapes_for

jax.config.update("jax_enable_x64", True)


@pytest.fixture(params=["cpu", "gpu"])
def place(request):
    try:
        device = jax.devices(request.param)[0]
    except RuntimeError:
        pytest.skip("JAX has no GPU")
    with jax.default_device(device):
        yield device


@pytest.fixture
def quick_compiler():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def of_arrays(name, inputs):
    """The call with its numbers filled in, and the arrays that it still takes."""
    numbers = [x for x in inputs if isinstance(x, float)]
    return lambda *x: CALLS[name](*numbers, *x), list(map(jnp.asarray, inputs[len(numbers) :]))


def assert_same(found, expected):
    for ours, theirs in zip(leaves(found), leaves(expected), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-11, strict=True)


@every_op
def test_eager_compiled_and_mapped(place, name):
    inputs = inputs_for(name)
    call, arrays = of_arrays(name, inputs)
    eager, expected = call(*arrays), CALLS[name](*inputs)
    assert type(eager) is type(expected) or isinstance(eager, jax.Array)
    assert all(x.devices() == {place} for x in leaves(eager))
    assert_same(determined(name, eager), determined(name, expected))
    assert_same(jax.jit(jax.vmap(call))(*arrays), eager)
    text = jax.jit(call).lower(*arrays).as_text()
    assert "custom_call @manymat" in text
    assert "callback" not in text


@every_op
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.usefixtures("quick_compiler")
def test_derivatives(place, name, dtype, request):
    shapes, turn = shapes_for(name), list(CALLS).index(name)
    if not request.config.getoption("sweep"):  # PyTorch's tests take them all
        if (dtype == "float64") == turn % 2:
            pytest.skip("needs --sweep")
        shapes = [shapes[-1 - turn // 2 % min(2, len(shapes))]]
    for m, n in shapes:
        call, arrays = of_arrays(name, inputs_for(name, (2,), dtype, m, n))
        if len(arrays) > 1:  # the batch axes broadcast
            arrays[-1] = arrays[-1][:, None]
        varying = [i for i, x in enumerate(arrays) if x.dtype != "int32"]

        def function(*values, call=call, arrays=arrays, varying=varying):
            given = dict(zip(varying, values, strict=True))
            return determined(name, call(*(given.get(i, x) for i, x in enumerate(arrays))))

        check_grads(jax.jit(function), [arrays[i] for i in varying], order=2, eps=1e-6)


def test_hard_points(place):
    singular = jnp.array([[0.3, 0.7], [0.9, 2.1]])
    assert_same(jax.hessian(manymat.det)(singular), jax.hessian(jnp.linalg.det)(singular))
    tiny = 1e-15 * jnp.diag(jnp.array([1, 1, 2], "f4"))
    np.testing.assert_allclose(jax.grad(manymat.det)(tiny), 1e-30 * np.diag([2, 2, 1]), 1e-5)
    tied = jnp.diag(jnp.array([1.0, 1, 3]))
    for transform in (jax.jacfwd, jax.jacrev):
        assert jnp.isnan(transform(lambda a: manymat.eigh(a).eigenvectors[0, 0])(tied)).any()
        assert jnp.isfinite(transform(lambda a: manymat.eigh(a).eigenvectors[0, 2])(tied)).all()
    phase = jax.grad(lambda a: manymat.svd(a).U.imag.sum())(singular + 1j * jnp.eye(2))
    assert jnp.isnan(phase).all()


def test_scan_and_its_gradient(place):
    a, b = map(jnp.asarray, inputs_for("cho_solve"))

    def loss(solve, a):
        return jax.lax.scan(lambda x, _: (solve(a, x), None), b, length=4)[0].sum()

    ours, theirs = (
        jax.jit(jax.value_and_grad(loss, 1), static_argnums=0)(f, a)
        for f in (manymat.solve, jnp.linalg.solve)
    )
    assert_same(ours, theirs)


def test_as_a_linear_operator(place):
    a, b = map(jnp.asarray, inputs_for("solve", ()))
    assert_same(
        jax.linear_transpose(lambda x: manymat.solve(a, x), b)(b)[0], np.linalg.solve(a.T, b)
    )
    with pytest.raises(TypeError, match="not linear"):
        jax.linear_transpose(manymat.inv, a)(a)


@pytest.mark.parametrize(("count", "n"), [(60_000, 3), (40, 70), (2, 300), (0, 3)])
def test_threads_workspace_and_crews(place, count, n):
    a = np.random.default_rng(0).standard_normal((count, n, n))
    np.testing.assert_allclose(jax.jit(manymat.inv)(a) @ a - np.eye(n), 0, atol=1e-8)
    x = jax.jit(jax.vmap(manymat.solve, (None, 0)))(np.eye(n) * 2, a[:, 0])
    np.testing.assert_array_equal(x, a[:, 0] / 2)


def test_subnormals_are_kept(place):
    a, b = (np.array([[x]], "f4") for x in (2.0**-130, 2.0**-128))
    assert jax.jit(manymat.solve)(a, b).tolist() == [[4]]


def test_precisions(place):
    a = jnp.asarray(inputs_for("cholesky")[0])
    for dtype in ("float16", "bfloat16"):
        half = a.astype(dtype)
        x = jax.jit(manymat.inv)(half)
        assert x.dtype == jax.grad(lambda a: manymat.inv(a).sum())(half).dtype == dtype
        assert (x == manymat.inv(half.astype("f4")).astype(dtype)).all()
    with jax.enable_x64(False):
        assert manymat.inv(jnp.eye(2, dtype=int)).dtype == "float32"
        assert manymat.pinv(jnp.diag(jnp.array([1, 1e-30])), 0)[1, 1] == pytest.approx(1e30)


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_sharded_batch_is_not_gathered(kind):
    def loss(a, b):
        parts = manymat.solve(a, b), manymat.det(a), manymat.lu_factor(a)[0], manymat.svd(a).S
        return sum((x**2).sum() for x in parts)

    a, b = inputs_for("solve", (8,))
    mesh = jax.make_mesh((4,), ("x",), (kind,), devices=jax.devices("cpu"))
    by_batch, gradients = PartitionSpec("x"), jax.grad(loss, (0, 1))
    sharded, expected = jax.device_put(a, NamedSharding(mesh, by_batch)), gradients(a, b[0])
    assert manymat.inv(sharded).sharding.is_equivalent_to(sharded.sharding, 3)
    with jax.set_mesh(mesh):
        each = jax.shard_map(
            lambda a, b: jax.lax.psum(loss(a, b), "x"),
            in_specs=(by_batch, PartitionSpec()),
            out_specs=PartitionSpec(),
        )
        for function in (gradients, jax.grad(each, (0, 1))):
            compiled = jax.jit(function).lower(sharded, b[0]).compile()
            assert "all-gather" not in compiled.as_text()
            for found, plain in zip(compiled(sharded, b[0]), expected, strict=True):
                np.testing.assert_allclose(found, plain, 1e-9)
    split = jax.device_put(np.eye(4) * [1, 2, 4, 8], NamedSharding(mesh, by_batch))
    assert manymat.det(split) == 64


def test_bindings(place):
    a = jnp.array([[1.0, -3], [2, 1]])
    with pytest.raises(TypeError, match="getrf writes a"):
        lapack.getrf(a)
    with pytest.raises(TypeError, match="out cannot be used"):
        manymat.inv(a, out=a)
    assert jax.jit(jax.vmap(lapack.iamax))(a).tolist() == [2, 1]
    with pytest.raises(NotImplementedError, match="has no derivative"):
        jax.grad(lambda a: lapack.getri_outofplace(a, jnp.array([1, 2], "i4"))[0].sum())(a)


def test_failures(place):
    zero = jnp.zeros((2, 3, 3))
    with pytest.raises(manymat.LinAlgError) as caught:
        manymat.inv(zero)
    assert caught.value.info.devices() == {place}
    assert jnp.isnan(jax.jit(manymat.inv)(zero)).all()
    assert jax.jit(lambda a: manymat.inv(a, return_info=True)[1])(zero).tolist() == [1, 1]
    assert manymat.inv(jnp.array([[1, 1], [1, 1 + 2.0**-23]], "f4"))[1, 1] == 2**23


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit, jax.vmap, jax.jacrev])
def test_mistake_names_its_argument(transform):
    for mistake, message in [
        (lambda a: manymat.inv(a[..., :2]), r"a must have shape \(..., n, n\)"),
        (lambda a: manymat.solve(a, a[..., :2, :]), "b has shape"),
        (lambda a: manymat.solve(a, a.astype("float8_e5m2")), "b has dtype float8_e5m2"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            transform(mistake)(jnp.ones((2, 3, 3)))
