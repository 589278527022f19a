"""Each bad argument gives its status, in the order of checks, and nothing is written."""

import ctypes
import itertools

import numpy as np
import pytest

import manymat
from generator import c_interface
from support.c_library import GUARD, Status, specs
from support.routines import ROUTINES


def calls(example, name):
    return (example(name, suffix=form.suffix) for form in c_interface.forms(specs()[name]))


def faults(call):
    """In the order of checks: (argument, bad value, status)."""
    c, passed = call.spec.c, call.form.used
    yield "handle", None, Status.invalid_handle
    for option in call.spec.options:
        of_another_enum = 141 if option.name == "uplo" else 122
        for value in (0, -(2**31), of_another_enum, 114, 123, 143):
            yield option.name, value, Status.invalid_value
    for size in [*c.sizes, *["batch_count"] * call.form.is_batched]:
        if size not in c.empty_unless_positive:
            yield size, -1, Status.invalid_size
    yield c.sizes[0], 2**30 + 1, Status.invalid_size
    for each in passed:
        if each.step and each.step not in c.empty_unless_positive:
            too_small = call.values[each.step] - 2 if each.kind == "matrix" else 0
            yield each.step, too_small, Status.invalid_size
    for each in passed:
        yield each.name, None, Status.invalid_pointer
        if each.kind != "scalar":
            yield each.name, call.values[each.name] + 1, Status.invalid_pointer


def test_each_bad_argument(example, name):
    for call in calls(example, name):
        listed = list(faults(call))
        for number, (argument, value, status) in enumerate(listed):
            assert call(**{argument: value}) == status, argument
            later = {other: bad for other, bad, _ in listed[number:]}
            assert call(**later | {argument: value}) == status, argument
        assert call.memory() == call.before
        assert call() == Status.success
        assert call.memory() != call.before


def test_size_query_comes_before_pointers(library, handle, example, name):
    call = example(name)
    assert library.start_device_memory_size_query(handle) == Status.success
    assert call(batch_count=-1) == Status.invalid_size
    assert call(**dict.fromkeys(call.pointers)) in (Status.size_increased, Status.size_unchanged)
    assert call() == Status.size_unchanged
    assert library.stop_device_memory_size_query(handle, ctypes.byref(ctypes.c_size_t())) == 0
    assert call.memory() == call.before


def test_empty_batch_writes_nothing(example, name):
    for call in itertools.islice(calls(example, name), 1, None):
        assert call(batch_count=0) == Status.success
        assert call(batch_count=0, **dict.fromkeys(call.pointers)) == Status.success
        assert call.memory() == call.before


def test_empty_problems(example, name):
    """They match Python, with null for each empty operand."""
    spec = specs()[name]
    for count, suffix in itertools.product((1, 2, 3), ("_batched", "_strided_batched")):
        for zeros in itertools.combinations(spec.dims, count):
            dims = {"m": 5, "n": 4, "k": 3} | dict.fromkeys(zeros, 0)
            if ROUTINES[name].broken_limit(dims) or any(
                dims[str(limit.lesser)] > dims[str(limit.greater)] for limit in spec.c.limits
            ):
                continue
            call = example(name, suffix=suffix, dims=dims)
            if any(call.values[size] == 0 for size in spec.c.idle_if_zero):
                assert call(**dict.fromkeys(call.pointers)) == Status.success
                assert call.memory() == call.before
                continue
            empty = {name for name, array in call.results().items() if not array.size}
            null = {p.name: None for p in call.form.operands if p.operand.name in empty}
            assert call(**null) == Status.success
            expected, binding = dict(call.given), getattr(manymat._generated.bindings, name)
            outputs = binding(*expected.values())
            outputs = outputs if isinstance(outputs, tuple) else (outputs,)
            expected |= dict(zip((o.name for o in spec.outputs), outputs, strict=False))
            for operand, array in expected.items():
                np.testing.assert_allclose(call.results()[operand], array, atol=1e-13)


@pytest.mark.parametrize("routine", ["getrf", "getri", "trtri"])
def test_empty_matrix_has_an_info_of_zero(example, routine):
    call = example(routine, dims={"m": 0, "n": 0})
    assert call(A=None, lda=0) == Status.success
    assert call.results()["info"].tolist() == [0, 0, 0]
    assert call(info=None) == Status.invalid_pointer


def test_trsv_wants_a_positive_lda(example):
    assert example("trsv")(n=0, lda=0) == Status.invalid_size


@pytest.mark.parametrize("changes", [{"n": -1}, {"incx": 0}, {"incx": -1}])
def test_iamax_of_nothing_is_zero(example, changes):
    call = example("iamax")
    assert call(x=None, **changes) == Status.success
    assert call.results()["position"].tolist() == [0, 0, 0]


def test_limits(example):
    assert example("orgqr")(n=6) == Status.invalid_size
    assert example("orgqr")(k=5) == Status.invalid_size
    assert example("ormqr")(k=6) == Status.invalid_size
    assert example("ormqr")(side=142, k=5) == Status.invalid_size
    assert example("gels")(n=7) == Status.invalid_size  # ldb must hold max(m, n)


def test_choices_of_vectors(example):
    assert example("syev")(evect=212) == Status.invalid_value
    assert example("gesvd")(left_svect=193, right_svect=193) == Status.invalid_value
    assert example("gesvd")(right_svect=191, n=5, ldvh=4) == Status.invalid_size
    values_only = example("gesvd", left_svect="N", right_svect="N")
    assert values_only(U=None, ldu=1, VH=None, ldvh=1) == Status.success
    expected = np.linalg.svdvals(values_only.given["a"])
    np.testing.assert_allclose(values_only.results()["s"], expected, rtol=1e-14)


@pytest.mark.parametrize("routine", ["gels", "ormqr"])
def test_only_the_adjoint(example, routine):
    assert example(routine)(trans=113) == Status.invalid_value
    assert example(routine, "complex128")(trans=112) == Status.invalid_value


@pytest.mark.parametrize("n", [4, 20, 70])
def test_trmm_in_place(example, n):
    apart, same = (example("trmm_outofplace", dims={"n": n}, alpha=2) for _ in range(2))
    assert apart() == same(C=same.values["B"], B=same.values["B"]) == Status.success
    assert (np.frombuffer(same.memory()["c"]) == GUARD).all()
    assert same.memory()["b"] == apart.memory()["c"]
