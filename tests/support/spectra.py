"""One batch of matrices with every kind of spectrum that has tripped an orthogonal method."""

import numpy as np
import scipy.linalg

from manymat._ops.residuals import (
    THRESHOLD,
    adjoint,
    orthogonality_residual,
    solve_residual,
    svd_residual,
)

from .zoo import assert_stable, random


class Spectra:
    """`a` is the batch. The other attributes are indices into it, or say what they are."""

    def __init__(self, dtype, m, n, at_least, hermitian=False):
        self._rng, self._dtype, self._hermitian = np.random.default_rng([m, n]), dtype, hermitian
        self._shape, limits, count = (m, n), np.finfo(dtype), min(m, n)
        twin, grades = self._random(), np.geomspace(1, limits.eps**2, max(m, n))
        kinds = {
            "random": twin,
            "repeated": self._with_values(1.0 + np.arange(count) % 2),
            "rank_one": np.outer(*(2.0 ** (np.arange(size) % 3) for size in (m, n))),
            "graded": self._random() * np.sqrt(np.outer(grades[:m][::-1], grades[:n][::-1])),
            "diagonal": np.eye(m, n) * (1 + np.arange(n) % 3),
            "tiny": twin * 2.0 ** (limits.minexp + 40),
            "huge": twin * 2.0 ** (limits.maxexp - 14),
            "zero": np.zeros((m, n)),
            "nan": self._with(np.nan),
            "inf": self._with(np.inf),
        }
        for index, name in enumerate(kinds):
            setattr(self, name, index)
        others = [self._random() for _ in range(at_least - len(kinds) - 1)]
        self.a = np.array([*kinds.values(), *others, twin], dtype)
        self.not_finite = [self.nan, self.inf]
        self.ordinary = [i for i in range(len(self.a)) if i not in (self.zero, *self.not_finite)]
        self.full_rank = [i for i in self.ordinary if i not in (self.rank_one, self.graded)]

    def scaled(self, array, power=1, among=None):
        """The ordinary matrices' results, as if the tiny and the huge had not been scaled."""
        limits, array = np.finfo(self._dtype), array.copy()
        array[self.tiny] *= 2.0 ** (-power * (limits.minexp + 40))
        array[self.huge] *= 2.0 ** (-power * (limits.maxexp - 14))
        return array[self.ordinary if among is None else among]

    def sides(self, rows, count):
        b = random(self._rng, (len(self.a), rows, count), self._dtype)
        b[-1] = b[0]
        return b

    def assert_twins_agree(self, *results):
        for result in results:
            assert result[0].tobytes() == result[-1].tobytes()

    def assert_values(self, found, solver):
        """Within LAPACK's bound of what the solver finds in double precision."""
        expected = solver(self.scaled(self.a).astype(np.promote_types(self._dtype, float)))
        unit = max(self._shape) * np.finfo(self._dtype).eps / 2 * abs(expected).max(1)
        assert (abs(self.scaled(found) - expected).max(1) < THRESHOLD * unit).all()
        assert (found[self.zero] == 0).all()
        assert np.isnan(found[self.not_finite]).all()

    def _random(self):
        a = random(self._rng, self._shape, self._dtype)
        return a + adjoint(a) if self._hermitian else a

    def _with(self, value):
        a, k = self._random(), min(self._shape) - 1
        a[k, k // 2] = a[k // 2, k] = value
        return a

    def _with_values(self, values):
        u, _, vh = np.linalg.svd(self._random(), full_matrices=False)
        a = u * values @ (adjoint(u) if self._hermitian else vh)
        return a + adjoint(a) if self._hermitian else a


def only_triangle(a, uplo):
    """NaN in all that must not be used: the other triangle, and the diagonal's imaginary part."""
    lower = np.tri(a.shape[-1], dtype=bool)
    a = np.where(lower if uplo == "L" else lower.T, a, np.nan)
    if a.dtype.kind == "c":
        a.imag[:, lower & lower.T] = np.nan
    return a


def assert_singular_vectors(a, after, left_svect, right_svect):
    """Those that gesvd has left. Without the other side's, they must make A A^H diagonal."""
    s, k = after["s"], min(a.shape[1:])
    u = after["a"][:, :, :k] if left_svect == "O" else after["u"]
    vh = after["a"][:, :k] if right_svect == "O" else after["vh"]
    if "N" not in (left_svect, right_svect):
        assert_stable(svd_residual(a, u, s, vh))
    for letter, matrix, vectors in [(left_svect, a, u), (right_svect, adjoint(a), adjoint(vh))]:
        rows = matrix.shape[1]
        assert vectors.shape[1:] == {"A": (rows, rows), "N": (0, 0)}.get(letter, (rows, k))
        if letter != "N":
            assert_stable(orthogonality_residual(vectors))
            image = adjoint(vectors[..., :k]) @ (matrix / s[:, :1, None]).astype(complex)
            error = image @ adjoint(image) - (s / s[:, :1])[:, None] ** 2 * np.eye(k)
            assert_stable(abs(error).max((1, 2)) / (max(a.shape[1:]) * np.finfo(a.dtype).eps))


def hard_spectra(n, dtype):
    """By name: Hermitian matrices whose values are clustered, graded or of low rank."""
    rng, eps, steps = np.random.default_rng(n), np.finfo(dtype).eps, np.arange(n)
    q, noise = np.linalg.qr(random(rng, (n, n), dtype))[0], random(rng, (n, n), dtype)
    noise, grades = noise + adjoint(noise), np.geomspace(1, eps, n)

    def tridiagonal(d, e):
        return np.diag(d + np.zeros(n)) + np.diag(e[1:], 1) + np.diag(e[1:], -1)

    def with_values(values):
        a = q * values @ adjoint(q)
        return a + adjoint(a)

    kinds = {
        "Wilkinson": tridiagonal(abs(steps - n // 2), np.ones(n)),
        "glued": tridiagonal(abs(steps % 11 - 5), np.where(steps % 11, 1, np.sqrt(eps))),
        "barely glued": tridiagonal(abs(steps % 7 - 3), np.where(steps % 7, 1, 4 * eps)),
        "one cluster": with_values(1 + eps * steps),
        "three clusters": with_values(steps % 3 - 1 + np.sqrt(eps) * steps / n),
        "geometric": with_values(grades),
        "graded down": noise * np.outer(grades, grades),
        "graded up": noise * np.outer(grades, grades)[::-1, ::-1],
        "tridiagonal, graded up": tridiagonal(grades[::-1] ** 3, grades[::-1] ** 3 / 3),
        "valley": tridiagonal(1e-3 * (dip := np.maximum(grades, grades[::-1]) ** 5), dip),
        "hollow": noise * (1 - np.eye(n)),
        "hollow and tridiagonal": tridiagonal(0, np.ones(n)),
        "Clement": tridiagonal(0, np.sqrt(steps * (n - steps))),
        "exchange": np.eye(n)[::-1],
        "ones": np.ones((n, n)),
        "rank three": with_values(1.0 * (steps < 3)),
        "identity": np.eye(n),
        "near the identity": np.eye(n) + eps * noise,
    }
    return {name: a.astype(dtype) for name, a in kinds.items()}


def reflectors_of(a):
    """LAPACK's reflectors and taus, in the precision of a."""
    pairs = [scipy.linalg.qr(matrix, mode="raw")[0] for matrix in a]
    return (np.array(part) for part in zip(*pairs, strict=True))


def explicit_q(h, tau):
    m, wide = h.shape[1], np.promote_types(h.dtype, float)
    q, v = np.zeros((len(h), m, m), wide) + np.eye(m), np.tril(h, -1) + np.eye(*h.shape[1:])
    for k in range(tau.shape[1]):
        q -= tau[:, k, None, None] * (q @ v[..., k : k + 1]) * adjoint(v[..., k : k + 1])
    return q


def assert_least_squares(a, b, x):
    """The residual is orthogonal to A's columns, or there is none and x lies among A's rows."""
    m, n = a.shape[1:]
    wide = a.astype(np.promote_types(a.dtype, float))
    if m <= n:
        assert_stable(solve_residual(a, b, x) / n)
        y = np.linalg.pinv(adjoint(wide)) @ x
        assert_stable(solve_residual(adjoint(wide), x, y.astype(x.dtype)) / n)
    else:
        norms = [
            np.linalg.norm(z, 1, axis=(1, 2)) for z in (adjoint(wide) @ (wide @ x - b), a, x, b)
        ]
        scale = norms[1] * (norms[1] * norms[2] + norms[3])
        assert_stable(norms[0] / (m * scale * np.finfo(x.dtype).eps / 2))
