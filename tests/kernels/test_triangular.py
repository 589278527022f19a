import itertools

import numpy as np
import pytest

from manymat._ops.residuals import inverse_residual, product_residual, solve_residual
from support.triangles import hidden, ill_conditioned, meant, well_conditioned
from support.zoo import assert_stable, random

# One has its own instance, and the other is more than most teams have threads.
COUNTS = (1, 35)


def cases(forced):
    """Every combination of the routine's options, with a number of columns to suit."""
    options = forced.choice.routine.options
    for turn, letters in enumerate(itertools.product(*options.values())):
        count = COUNTS[turn // 3 % 2]
        if forced.kernel in ("streamed", "pipelined"):
            count = 1 if forced.name == "trsv" else min(count, 2)
        yield dict(zip(options, letters, strict=True)), 1 if forced.name == "trsv" else count


def operands(forced, options, count, kind=well_conditioned):
    """(a as passed, the matrix T that stands on the left, and X), so that B is T X."""
    rng = np.random.default_rng([forced.n, count])
    a = kind(rng, max(forced.count, 3), forced.n, forced.dtype)
    t = meant(a, options["uplo"], options.get("trans", "N"), options["diag"])
    t = t.swapaxes(1, 2) if options.get("side") == "R" else t
    return (
        hidden(a, options["uplo"], options["diag"]),
        t,
        random(rng, (*a.shape[:2], count), a.dtype),
    )


def apply(forced, a, b, options, **keywords):
    """The result, with B and X as they are from the left."""
    if forced.name == "trsv":
        return forced.run(a, b[..., 0], **options, **keywords)["x"][..., None]
    axes = (0, 2, 1) if options.get("side") == "R" else (0, 1, 2)
    after = forced.run(a, b.transpose(axes), **options, **keywords)
    return after.get("out", after.get("c", after["b"])).transpose(axes)


def alphas(forced, turn, count):
    """On the host or on the device, by turns. The device's has a 0 for the last problem."""
    if not forced.allows(alpha=-2):
        return 1, np.ones((count, 1, 1), forced.dtype)
    value = -2j if forced.dtype.kind == "c" else -2
    each = np.array([value] * (count - 1) + [0 if turn % 2 else value], forced.dtype)
    return each if turn % 2 else value, each[:, None, None]


@pytest.mark.routines("trsm", "trsv", "trmm", "trmm_outofplace")
def test_every_option(forced):
    for turn, (options, count) in enumerate(cases(forced)):
        a, t, b = operands(forced, options, count)
        alpha, each = alphas(forced, turn // 2, len(a))
        if each[-1] == 0:
            a[-1], b[-1] = np.nan, np.nan
        x = apply(forced, a, b, options, alpha=alpha)
        kept = each[:, 0, 0] != 0
        assert not x[~kept].any()
        t, b, x = t[kept], (each * b)[kept], x[kept]
        assert_stable(
            product_residual(t, b, x) if "trmm" in forced.name else solve_residual(t, b, x)
        )


@pytest.mark.routines("trsm", "trsv", "solve_triangular")
def test_hard_triangles(forced):
    limits = np.finfo(forced.dtype)
    for options, count in itertools.islice(cases(forced), 0, None, 4):  # none has a unit diagonal
        a, t, x = operands(forced, options, count, ill_conditioned)
        b = t @ x
        assert_stable(solve_residual(t, b, apply(forced, a, b, options)))

        # Subnormal, near overflow, and beside NaN; none involves rounding.
        scales = np.ones((len(a), 1, 1), limits.dtype)
        scales[:3, 0, 0] = 2.0 ** (limits.minexp - 12), 2.0 ** (limits.maxexp - 10), np.nan
        a, t = (np.where(np.isnan(m), m, m != 0) * scales for m in (a, t))
        x = np.sign(x.real).astype(forced.dtype)
        np.testing.assert_array_equal(apply(forced, a, t @ x, options), x * (scales * 0 + 1))


@pytest.mark.routines("solve_triangular")
def test_diagonal_is_checked(forced):
    middle = forced.n // 2
    for options, count in cases(forced):
        a, t, b = operands(forced, options, count)
        is_read = options["diag"] == "N"
        a[0, middle, middle] = a[0, -1, -1] = 0
        a[1, middle, middle] = np.inf
        after = forced.run(a, b, **options)
        assert after["info"].tolist() == [is_read * (middle + 1)] + [0] * (len(a) - 1)
        good = slice(2 * is_read, None)
        assert np.isnan(after["out"][: good.start]).all()
        assert_stable(solve_residual(t[good], b[good], after["out"][good]))


@pytest.mark.routines("trtri")
@pytest.mark.parametrize("kind", [well_conditioned, ill_conditioned])
def test_inverse(forced, kind):
    middle = forced.n // 2
    for options, _ in cases(forced):
        a, t, _ = operands(forced, options, 1, kind)
        is_read = options["diag"] == "N"
        a[0, middle, middle] = a[0, -1, -1] = 0 if is_read else np.nan
        after = forced.run(a, **options)
        assert after["info"].tolist() == [is_read * (middle + 1)] + [0] * (len(a) - 1)
        np.testing.assert_array_equal(after["a"][:is_read], a[:is_read])
        np.testing.assert_array_equal(np.isnan(after["a"]), np.isnan(a))
        x = meant(after["a"], options["uplo"], "N", options["diag"])
        assert_stable(inverse_residual(x[is_read:], t[is_read:]))
