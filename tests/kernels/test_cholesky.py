import numpy as np
import pytest

from manymat._ops.residuals import adjoint, factors_residual, solve_residual
from support.spectra import only_triangle
from support.zoo import assert_stable, random

ORDINARY, EXACT, SUBNORMAL, HUGE, INDEFINITE, NAN, INF, TWIN = [0, 1], 2, 3, 4, 5, 6, 7, -1


class Definite:
    """`a` is the batch, and `factors` has L for those that have one."""

    def __init__(self, forced, n):
        rng, limits = np.random.default_rng(n), np.finfo(forced.dtype)
        count = max(forced.count, 9)
        self.factors = np.tril(random(rng, (count, n, n), forced.dtype), -1) / n + np.eye(n)
        self.factors[1] *= np.geomspace(1, limits.eps, n)[:, None]
        units = [0, 1, -1, 1j] if forced.dtype.kind == "c" else [0, 1, -1]
        exact = np.tril(rng.choice(units, (n, n)), -1) + 4 * np.eye(n)
        for i, exponent in (
            (EXACT, 0),
            (SUBNORMAL, limits.minexp - 12),
            (HUGE, limits.maxexp - 10),
        ):
            self.factors[i] = exact * 2.0 ** (exponent // 2)
        self.factors[TWIN] = self.factors[0]
        self.a = (self.factors @ adjoint(self.factors)).astype(forced.dtype)
        self.factors = self.factors.astype(forced.dtype)

        self.info, k = np.zeros(count, int), n // 2
        self.a[INDEFINITE, k, k] = -1
        self.a[NAN, -1, 0] = self.a[NAN, 0, -1] = np.nan
        self.a[INF, k, k] = np.inf
        self.info[[INDEFINITE, NAN, INF]] = k + 1, n, k + 1
        self.b = random(rng, (count, n, 5), forced.dtype)
        self.b[TWIN] = self.b[0]


@pytest.mark.routines("potrf", "cholesky", "posv")
def test_factor(forced):
    for n in forced.orders([37, 100]):
        zoo = Definite(forced, n)
        for uplo, count in (("L", 1), ("U", 1 if forced.kernel == "small" else 5)):
            given, b = only_triangle(zoo.a, uplo), zoo.b[..., :count]
            after = forced.run(*[given, b][: 1 + (forced.name == "posv")], uplo=uplo)
            result = after.get("out", after["a"])
            result = result if uplo == "L" else adjoint(result)
            lower, above = np.tril(result), result[:, ~np.tri(n, dtype=bool)]
            assert_stable(
                factors_residual(zoo.a[ORDINARY], lower[ORDINARY], adjoint(lower[ORDINARY]))
            )
            np.testing.assert_array_equal(lower[EXACT : HUGE + 1], zoo.factors[EXACT : HUGE + 1])
            assert lower[0].tobytes() == lower[TWIN].tobytes()

            failed = zoo.info > 0
            if forced.name == "cholesky":
                assert not above[~failed].any()
                assert np.isnan(result[failed]).all()
                assert np.flatnonzero(after["info"]).tolist() == [INDEFINITE]
                assert after["info"][INDEFINITE] == zoo.info[INDEFINITE]
                continue
            assert np.isnan(above).all()
            np.testing.assert_array_equal(after["info"], zoo.info)
            assert np.isfinite(lower[INDEFINITE, :, : n // 2]).all()
            if forced.name == "posv":
                assert_stable(solve_residual(zoo.a[ORDINARY], b[ORDINARY], after["b"][ORDINARY]))
                np.testing.assert_array_equal(after["b"][failed], b[failed])


@pytest.mark.routines("potrs", "cho_solve")
def test_solve_with_factor(forced):
    zoo, k = Definite(forced, forced.n), forced.n // 2
    zoo.factors[[INDEFINITE, NAN, INF], k, k] = 0, np.nan, np.inf
    lower = np.where(np.tri(forced.n), zoo.factors, np.nan)
    for uplo, count in (("L", 1), ("U", 1), ("U", 5)):
        b = zoo.b[..., :count]
        after = forced.run(lower if uplo == "L" else adjoint(lower), b, uplo=uplo)
        x = after.get("out", after["b"])
        assert_stable(solve_residual(zoo.a[ORDINARY], b[ORDINARY], x[ORDINARY]))
        assert np.isnan(x[[INDEFINITE, NAN, INF]]).all()
        assert x[0].tobytes() == x[TWIN].tobytes()
        if "info" in after:
            np.testing.assert_array_equal(
                after["info"], (np.arange(len(x)) == INDEFINITE) * (k + 1)
            )
