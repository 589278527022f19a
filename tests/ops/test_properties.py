"""Every kernel on random calls: any shape, batch, strides, scale and structure.

`Case.run` also sees that no input changes, and nothing outside an output.
"""

import numpy as np
import pytest
import scipy.linalg

from manymat._ops import residuals
from manymat._ops.op import OPS
from manymat._ops.residuals import THRESHOLD, adjoint
from support.cases import DEFICIENT, REGULAR, WELL_CONDITIONED, Case
from support.devices import open_device
from support.layouts import Placed
from support.routines import ROUTINES
from support.spectra import assert_singular_vectors, explicit_q, only_triangle, reflectors_of
from support.triangles import hidden, meant, op

COVERED = []


def holds_for(*names):
    """Makes a test of a property that takes a `Case`."""
    COVERED.extend(names)

    def decorate(check):
        @pytest.mark.routines(*names)
        def test(forced, request):
            for seed in range(request.config.getoption("examples")):
                case = Case(forced, seed, poisons=not request.config.getoption("sanitize"))
                try:
                    with np.errstate(all="ignore"):
                        check(case)
                except AssertionError as error:
                    raise AssertionError(case.description) from error

        return test

    return decorate


def assert_small(scaled_residuals, among=slice(None)):
    assert np.all(scaled_residuals[among] < THRESHOLD), scaled_residuals


def result_of(after, *names):
    return next(after[name] for name in names if name in after)


def wide(a):
    return a.astype(np.promote_types(a.dtype, float))


def roundoff(case):
    return max(case.sizes.values()) * float(np.finfo(case.dtype).eps) / 2


def upper_times(scale, factors):
    return np.tril(factors, -1) + np.triu(factors) * scale


def lapack_lu(a):
    getrf = scipy.linalg.get_lapack_funcs("getrf", (a,))
    lu, piv, _ = zip(*map(getrf, a), strict=True)
    return np.array(lu), np.array(piv)


def in_pivot_order(a):
    a = a.copy()
    for matrix, pivots in zip(a, lapack_lu(a)[1], strict=True):
        for k, p in enumerate(pivots):
            matrix[[k, p]] = matrix[[p, k]]
    return a


def lu_input(case, kinds=REGULAR + DEFICIENT):
    a = case.matrices(case.sizes.get("m", case.sizes["n"]), case.sizes["n"], kinds)
    return in_pivot_order(a) if "npvt" in case.name else a


def assert_failures_show(after, failed, result=None):
    if "info" in after:
        np.testing.assert_array_equal(after["info"] != 0, failed)
    if result is not None:
        assert np.isnan(result[failed]).all()


@holds_for("getrf", "getf2", "lu_factor", "getrf_npvt", "getf2_npvt", "lu_factor_npvt")
def test_lu(case):
    a = lu_input(case)
    after = case.run(a * case.scale)
    lu = upper_times(1 / case.scale, result_of(after, "lu", "a"))
    unmoved = np.zeros((case.count, 1), int) + np.arange(min(a.shape[1:]))
    piv = after["ipiv"] - 1 if "ipiv" in after else after.get("piv", unmoved)
    assert_small(residuals.lu_residual(a, lu, piv))
    zeros = np.diagonal(lu, axis1=1, axis2=2) == 0
    np.testing.assert_array_equal(after["info"], case.deficient * (zeros.argmax(1) + 1))
    if "npvt" not in case.name:
        bound = np.sqrt(2) if case.dtype.kind == "c" else 1
        assert abs(np.tril(lu, -1)).max() <= bound * (1 + 4 * np.finfo(case.dtype).eps)


@holds_for("lu_balanced")
def test_balanced_lu(case):
    a, regular = lu_input(case), ~case.deficient
    after = case.run(a * case.scale)
    assert_failures_show(after, case.deficient, after["scales"])
    lu, balanced = upper_times(1 / case.scale, after["lu"]), a * after["scales"][..., None]
    assert_small(residuals.lu_residual(balanced, lu, after["piv"]), regular)
    # The determinant is that of those factors.
    pivots = wide(np.diagonal(after["lu"], axis1=1, axis2=2))
    pivots = np.where(after["piv"] == np.arange(a.shape[1]), pivots, -pivots) / after["scales"]
    logarithms = np.log(abs(pivots))
    assert_small(abs(np.sign(pivots).prod(1) - after["sign"]) / roundoff(case), regular)
    error = abs(logarithms.sum(1) - after["logabsdet"]) / (1 + abs(logarithms).max(1))
    assert_small(error / roundoff(case), regular)
    assert not after["det"][case.deficient].any()


@holds_for("inv", "getri", "getri_npvt", "getri_outofplace", "getri_after_trtri")
def test_inverse(case):
    is_half_done = case.name == "getri_after_trtri"
    a = lu_input(case, REGULAR if is_half_done else REGULAR + DEFICIENT)
    lu, piv = lapack_lu(a)
    if case.name == "inv":
        after = case.run(a * case.scale)
    elif is_half_done:
        trtri = scipy.linalg.get_lapack_funcs("trtri", (a,))
        lu = np.array([trtri(factors)[0] for factors in lu])
        after = case.run(upper_times(1 / case.scale, lu), piv + 1)
    else:
        after = case.run(upper_times(case.scale, lu), piv + 1)
    x = result_of(after, "out", "c", "a") * case.scale
    assert_failures_show(after, case.deficient, after.get("out", after.get("c")))
    assert_small(residuals.inverse_residual(a, x), ~case.deficient)


@holds_for("solve", "gesv", "getrs", "lu_solve")
def test_solve(case):
    a, b = lu_input(case), case.integers(case.sizes["n"], case.sizes["nrhs"])
    inputs = [a * case.scale]
    if case.options:
        lu, piv = lapack_lu(a)
        inputs = [upper_times(case.scale, lu), piv + (case.name == "getrs")]
    after = case.run(*inputs, b * case.scale)
    x = result_of(after, "out", "b")
    assert_failures_show(after, case.deficient, None if case.name == "gesv" else x)
    assert_small(
        residuals.solve_residual(op(a, case.options.get("trans", "N")), b, x), ~case.deficient
    )


@holds_for("getrs", "lu_solve", "getri", "getri_outofplace", "getri_after_trtri")
def test_any_pivots(case):
    """Any in range are a series of exchanges. One that is not fails its own problem."""
    n, base = case.sizes["n"], int(case.name != "lu_solve")
    piv = case.rng.integers(n, size=(case.count, n))
    exchanged = np.tile(np.eye(n, dtype=case.dtype), (case.count, 1, 1))
    for matrix, pivots in zip(exchanged, piv, strict=True):
        for k, p in enumerate(pivots):
            matrix[[k, p]] = matrix[[p, k]]
    piv, failed = piv + base, case.rng.random(case.count) < 0.5
    strays = [-(2**31), base - 1, base + n, 2**16, 2**31 - 1]
    piv[failed, case.rng.integers(n)] = case.rng.choice(strays, failed.sum())

    b = case.integers(n, case.sizes.get("nrhs", 1))
    after = case.run(np.broadcast_to(np.eye(n), exchanged.shape), piv, b)
    x = result_of(after, "out", "c", "b", "a")
    expected = op(exchanged, case.options["trans"]) @ b if case.options else exchanged
    np.testing.assert_array_equal(x[~failed], expected[~failed])
    if "info" in after:
        np.testing.assert_array_equal(after["info"], -2 * failed)
    if x is not after.get("a"):
        assert np.isnan(x[failed]).all()


@holds_for("det", "slogdet")
def test_determinant(case):
    a, n = lu_input(case), case.sizes["n"]
    signs, logarithms = np.linalg.slogdet(wide(a))
    exponents = np.log2(case.scale[:, 0, 0].astype(float))
    if case.name == "det":  # the determinant, and not the matrix, is to have the scale
        wanted = (exponents / 2 - logarithms / np.log(2)) / n
        exponents = np.where(case.deficient, 0, wanted.round())
    after = case.run(a * 2 ** exponents[:, None, None])
    logarithms += n * exponents * np.log(2)

    assert_failures_show(after, case.deficient)
    assert not result_of(after, "out", "sign")[case.deficient].any()
    sensitivity = roundoff(case) * np.linalg.cond(wide(a), 1).real
    logarithm = after["logabsdet"] if "sign" in after else np.log(abs(wide(after["out"])))
    rounding = np.finfo(case.dtype if "sign" in after else float).eps * abs(logarithms)
    sign = result_of(after, "out", "sign")
    assert_small(abs(sign / abs(sign) - signs) / sensitivity, ~case.deficient)
    assert_small(abs(logarithm - logarithms) / (sensitivity + rounding), ~case.deficient)


def triangles(case, kinds):
    """As passed, and as meant from the left. They are LU factors, so as hard as their matrices."""
    n, uplo, diag = case.sizes["n"], case.options["uplo"], case.options["diag"]
    lu, _ = lapack_lu(case.matrices(n, n, kinds))
    if diag == "U":
        case.deficient[:], case.scale[:] = False, 1
    stored = lu if (diag == "U") == (uplo == "L") else lu.swapaxes(1, 2)
    t = meant(stored, uplo, case.options.get("trans", "N"), diag)
    return hidden(stored * case.scale, uplo, diag), from_left(case, t)


def from_left(case, a):
    return a.swapaxes(1, 2) if case.options.get("side") == "R" else a


def scalar(case):
    """As passed, by value or for each problem, and as a batch of 1 x 1 matrices."""
    each = case.integers()
    passed = each if case.rng.random() < 0.5 else each[0].item()
    return passed, np.broadcast_to(passed, each.shape).astype(case.dtype)[:, None, None]


@holds_for("trsv", "trsm", "solve_triangular")
def test_triangular_solve(case):
    is_checked = case.name == "solve_triangular"
    a, t = triangles(case, REGULAR + DEFICIENT * is_checked)
    b = case.integers(case.sizes["n"], case.sizes.get("nrhs", 1))
    alpha, each = (None, 1) if is_checked else scalar(case)
    after = case.run(a, from_left(case, b * case.scale), **{} if is_checked else {"alpha": alpha})
    x = from_left(case, result_of(after, "out", "x", "b")).reshape(b.shape)
    assert_failures_show(after, case.deficient, x)
    assert_small(residuals.solve_residual(t, each * b, x), ~case.deficient)


@holds_for("trmm", "trmm_outofplace")
def test_triangular_product(case):
    a, t = triangles(case, REGULAR + DEFICIENT)
    b, (alpha, each) = case.integers(case.sizes["n"], case.sizes["k"]), scalar(case)
    after = case.run(a, from_left(case, b), alpha=alpha)
    c = from_left(case, result_of(after, "c", "b")) / case.scale
    assert_small(residuals.product_residual(t, each * b, c))


@holds_for("trtri")
def test_triangular_inverse(case):
    a, t = triangles(case, REGULAR + DEFICIENT)
    after = case.run(a)
    x = meant(after["a"] * case.scale, case.options["uplo"], "N", case.options["diag"])
    assert_failures_show(after, case.deficient)
    assert_small(residuals.inverse_residual(t, x), ~case.deficient)
    assert np.isnan(after["a"][np.isnan(a)]).all()


def definite(case, kinds):
    """Positive definite, but where the matrix that it comes from has a column of zeros."""
    root = wide(case.matrices(case.sizes["n"], case.sizes["n"], kinds))
    a = adjoint(root) @ root * (1 + np.eye(case.sizes["n"]) / 4)
    return ((a + adjoint(a)) / 2).astype(case.dtype), ~root.any(1).all(1)


@holds_for("potrf", "cholesky", "posv")
def test_cholesky(case):
    (a, failed), uplo = definite(case, REGULAR + DEFICIENT), case.options["uplo"]
    b = case.integers(case.sizes["n"], case.sizes.get("nrhs", 1))
    after = case.run(only_triangle(a * case.scale, uplo), b * case.scale)
    factor = result_of(after, "out", "a") / np.sqrt(case.scale)
    lower = np.tril(factor if uplo == "L" else adjoint(factor))
    assert_failures_show(after, failed, after.get("out"))
    assert_small(residuals.factors_residual(a, lower, adjoint(lower)), ~failed)
    if "b" in after:
        assert_small(residuals.solve_residual(a, b, after["b"]), ~failed)


@holds_for("potrs", "cho_solve")
def test_cholesky_solve(case):
    (a, _), uplo = definite(case, REGULAR), case.options["uplo"]
    factor = np.linalg.cholesky(a, upper=uplo == "U") * np.sqrt(case.scale)
    b = case.integers(case.sizes["n"], case.sizes["nrhs"])
    after = case.run(hidden(factor, uplo, "N"), b * case.scale)
    assert_small(residuals.solve_residual(a, b, result_of(after, "out", "b")))


@holds_for("geqrf", "qr_raw", "qr_reduced", "qr_complete", "qr_r")
def test_qr(case):
    a = case.matrices(case.sizes["m"], case.sizes["n"])
    after = case.run(a * case.scale)
    r = upper_times(1 / case.scale, result_of(after, "h", "r", "out", "a"))
    if "tau" in after:
        assert_small(residuals.raw_qr_residual(a, r, after["tau"]))
        return
    assert not np.tril(r, -1).any()
    if "q" in after:
        assert_small(residuals.factors_residual(a, after["q"], r))
        assert_small(residuals.orthogonality_residual(after["q"]))
    else:
        gram = (adjoint(wide(a)) @ a).astype(a.dtype)
        assert_small(residuals.factors_residual(gram, adjoint(r), r))


@holds_for("orgqr")
def test_form_q(case):
    n = case.sizes["n"]
    m = case.sizes["m"] = max(n, case.sizes["m"])
    k = case.sizes["k"] = min(n, case.sizes["k"])
    h, tau = reflectors_of(case.matrices(m, n))
    q = case.run(np.where(np.tri(m, n, -1) * (np.arange(n) < k), h, np.nan), tau[:, :k])["a"]
    assert_small(residuals.factors_residual(q, explicit_q(h, tau[:, :k])[..., :n], np.eye(n)))


@holds_for("ormqr")
def test_apply_q(case):
    m, n, k = (case.sizes[dim] for dim in "mnk")
    h, tau = reflectors_of(case.matrices(m, k))
    q, c = from_left(case, op(explicit_q(h, tau), case.options["trans"])), case.integers(m, n)
    after = case.run(np.where(np.tri(m, k, -1), h, np.nan), tau, from_left(case, c * case.scale))
    assert_small(residuals.factors_residual(from_left(case, after["c"]) / case.scale, q, c))


@holds_for("gels", "lstsq", "pinv")
def test_least_squares(case):
    """The error is within the bound that the condition of the problem sets."""
    m, n, cutoff = case.sizes["m"], case.sizes["n"], 1e-5
    stored = case.matrices(m, n, WELL_CONDITIONED + DEFICIENT * (case.name != "gels"))
    a = wide(op(stored, case.options.get("trans", "N")))
    b = np.eye(m)[None] if case.name == "pinv" else case.integers(max(m, n), case.sizes["nrhs"])
    if case.name == "gels":
        after = case.run(stored * case.scale, b * case.scale)
        x = after["b"][:, : a.shape[2]]
    else:
        after = case.run(stored * case.scale, b[:, :m] * case.scale, rcond=cutoff)
        x = after["x"] if "x" in after else after["out"] * case.scale

    inverse, b = np.linalg.pinv(a, cutoff), b[:, : a.shape[1]]
    error, *norms = (np.linalg.norm(z, 2, (1, 2)) for z in (x - inverse @ b, a, inverse, b))
    assert_small(error / (roundoff(case) * norms[0] * norms[1] ** 2 * norms[2]))
    assert not after["info"].any()
    if "rank" in after:
        np.testing.assert_array_equal(after["rank"], np.linalg.matrix_rank(a, rtol=cutoff))


def assert_values(case, found, expected):
    error = abs(found / case.scale[:, 0] - expected).max(1)
    assert_small(error / (roundoff(case) * abs(expected).max(1)))


@holds_for("eigh", "eigvalsh", "syev")
def test_eigenvalues(case):
    half = np.tril(case.matrices(case.sizes["n"], case.sizes["n"]))
    a = half + adjoint(half) + (half.real == 0).all((1, 2), keepdims=True)
    after = case.run(only_triangle(a * case.scale, case.options["uplo"]))
    w = result_of(after, "w", "out")
    assert not after["info"].any()
    assert_values(case, w, np.linalg.eigvalsh(wide(a)))
    if "v" in after or case.options.get("evect") == "V":
        assert_small(residuals.eigh_residual(a, w / case.scale[:, 0], result_of(after, "v", "a")))


@holds_for("svd", "svd_full", "svdvals")
def test_singular_values(case):
    a = case.matrices(case.sizes["m"], case.sizes["n"])
    after = case.run(a * case.scale)
    s = result_of(after, "s", "out")
    assert not after["info"].any()
    assert_values(case, s, np.linalg.svdvals(wide(a)))
    if "u" in after:
        assert_small(residuals.svd_residual(a, after["u"], s / case.scale[:, 0], after["vh"]))


@holds_for("eig", "eigvals")
def test_general_eigenvalues(case):
    a = case.matrices(case.sizes["n"], case.sizes["n"], WELL_CONDITIONED + DEFICIENT)
    after = case.run(a * case.scale)
    assert not after["info"].any()
    w = result_of(after, "w", "out") / case.scale[:, 0]
    vectors = [after["v"]] if "v" in after else []
    assert_small(OPS[case.name].residual(a[:3], *(x[:3] for x in (w, *vectors))))


@holds_for("solve_banded")
def test_band(case):
    m, n = case.sizes["m"], case.sizes["n"]
    places = np.subtract.outer(range(m), range(m)) + n // 2
    is_inside = (places >= 0) & (places < n)
    a, b = case.matrices(m, m, ["random"]) * is_inside, case.integers(m, case.sizes["nrhs"])
    a += np.eye(m) * 4 * (n < 3)  # a random triangle's solution would overflow
    band = np.full((case.count, m, n), np.nan, case.dtype)
    band[:, np.nonzero(is_inside)[1], places[is_inside]] = a[:, is_inside]
    after = case.run(band * case.scale, b * case.scale)
    assert not after["info"].any()
    assert_small(residuals.solve_residual(op(a, case.options["trans"]), b, after["out"]))


@holds_for("solve_tridiagonal")
def test_tridiagonal(case):
    m = case.sizes["m"]
    case.sizes["k"] = m - 1
    a = np.triu(np.tril(case.matrices(m, m, ["random"]), 1), -1)
    b = case.integers(m, case.sizes["nrhs"])
    after = case.run(*((a * case.scale).diagonal(k, 1, 2) for k in (-1, 0, 1)), b * case.scale)
    assert not after["info"].any()
    assert_small(residuals.solve_residual(op(a, case.options["trans"]), b, after["out"]))


@holds_for("gesvd")
def test_some_singular_vectors(case):
    a = case.matrices(case.sizes["m"], case.sizes["n"])
    after = case.run(a * case.scale)
    assert not after["info"].any()
    assert_values(case, after["s"], np.linalg.svdvals(wide(a)))
    after["s"] /= case.scale[:, 0]
    assert_singular_vectors(a, after, **case.options)


@holds_for("matmul", "minus_matmul", "gemm", "gemv")
def test_product(case):
    m, k, n = (case.sizes.get(dim, 1) for dim in ("mn1" if case.name == "gemv" else "mkn"))
    a, b, c = case.matrices(m, k), case.integers(k, n), case.integers(m, n)
    if case.name.endswith("matmul"):
        found, alphas, betas = case.run(a * case.scale, b)["out"], 1 - 2 * ("minus" in case.name), 0
    else:
        (alpha, alphas), (beta, betas) = scalar(case), scalar(case)
        transa, transb = (*case.options.values(), "N")[:2]
        inputs = op(a * case.scale, transa), op(b, transb), c * case.scale
        found = result_of(case.run(*inputs, alpha=alpha, beta=beta), "c", "y").reshape(c.shape)
    error = abs(found / case.scale - (alphas * (wide(a) @ b) + betas * c))
    terms = abs(alphas) * abs(a) @ abs(b) + abs(betas * c)
    assert_small(error / (roundoff(case) * terms), error != 0)


@holds_for("axpy")
def test_axpy(case):
    n, (alpha, each) = case.sizes["n"], scalar(case)
    x, y = case.matrices(1, n), case.integers(1, n)
    found = case.run(x * case.scale, y * case.scale, alpha=alpha)["y"][:, None] / case.scale
    unit = np.finfo(case.dtype).eps / 2 * (abs(each * x) + abs(y))
    assert_small(abs(found - (each * wide(x) + y)) / unit)


@holds_for("iamax")
def test_iamax(case):
    x = case.matrices(1, case.sizes["n"])
    expected = (abs(x.real) + abs(x.imag))[:, 0].argmax(1) + 1
    np.testing.assert_array_equal(case.run(x * case.scale)["position"], expected)


@pytest.mark.parametrize(("intent", "byte"), [("out", -1), ("in", 0)])
def test_stray_write_is_caught(intent, byte):
    rng = np.random.default_rng(0)
    placed = Placed(open_device("cpu"), rng, np.eye(2), 0, is_written=intent == "out")
    placed._store[placed._start + byte] = 1
    with pytest.raises(AssertionError, match="a stray write"):
        placed.read()


def test_every_routine_has_a_property_or_a_residual():
    of_ops = (op.routine.name for op in OPS.values() if op.residual and op.has_kernel)
    assert {*COVERED, *of_ops} == set(ROUTINES)
