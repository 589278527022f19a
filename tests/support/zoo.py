"""One batch with every kind of matrix that has tripped a solver, each beside ordinary ones."""

from typing import NamedTuple

import numpy as np

from manymat._ops.residuals import THRESHOLD


class Known(NamedTuple):
    """A matrix whose factorization involves no rounding."""

    a: np.ndarray
    lu: np.ndarray
    piv: np.ndarray
    info: int


def random(rng, shape, dtype):
    real = rng.standard_normal(shape)
    is_complex = np.dtype(dtype).kind == "c"
    return (real + 1j * rng.standard_normal(shape) if is_complex else real).astype(dtype)


def assert_stable(residuals):
    assert np.size(residuals)
    assert np.all(residuals < THRESHOLD), residuals


class Zoo:
    """`a` is the batch. The other attributes are lists of indices into it, or say what they are."""

    def __init__(self, dtype, m, n, pivoting, at_least):
        self._rng = np.random.default_rng([m, n])
        self._dtype, self._shape, self._pivoting = dtype, (m, n), pivoting
        self._units = [1, -1, 1j, -1j] if dtype.kind == "c" else [1, -1]
        self._matrices, self.known = [], {}
        limits, steps = np.finfo(dtype), min(m, n)

        twin = self._random()
        self.rounded = self._add(twin, self._close_call(), self._ill_conditioned())
        self.not_finite = self._add(np.full((m, n), np.nan), self._with(np.nan), self._with(np.inf))
        self.has_nan = self.not_finite[:2]
        self.rounded += self._add(
            *(self._random() * 2.0 ** (s * limits.maxexp // 2) for s in (1, -1))
        )
        self.exact = self._add_known(self._exact())
        self.singular = self._add_known(
            self._exact(zero_pivots={steps // 2, steps - 1}),
            Known(np.zeros((m, n)), np.zeros((m, n)), np.arange(steps), 1),
        )
        # The scale of each, by its index: every entry subnormal, and near overflow.
        self.extreme = {}
        for scale in (2.0 ** (limits.minexp - 12), 2.0 ** (limits.maxexp - 10)):
            a, lu, piv, _ = self._exact()
            (index,) = self._add_known(
                Known(a * scale, np.tril(lu, -1) + np.triu(lu) * scale, piv, 0)
            )
            self.extreme[index] = scale
        while len(self._matrices) < at_least - 1:
            self.rounded += self._add(self._random())
        self.twins = [0, *self._add(twin)]
        self.a = np.array(self._matrices, dtype)

        self.info = np.zeros(len(self.a), np.int32)
        self.info[self.singular] = [self.known[i].info for i in self.singular]

    def right_sides(self, count, matrices=None):
        """B, and by index the solutions that involve no rounding."""
        matrices = self.a if matrices is None else matrices
        b = random(self._rng, (*self.a.shape[:2], count), self._dtype)
        solutions = {
            i: self._rng.choice(self._units, b.shape[1:]) for i in (*self.exact, *self.extreme)
        }
        for i, x in solutions.items():
            b[i] = matrices[i] @ x
        b[self.twins[1]] = b[0]
        return b, solutions

    def factors(self):
        """(lu, piv) from a plain elimination in NumPy, which is exact for the known matrices."""
        with np.errstate(all="ignore"):
            pairs = [
                self.known[i][1:3] if i in self.known else self._eliminate(a)
                for i, a in enumerate(self.a)
            ]
        lu, piv = zip(*pairs, strict=True)
        return np.array(lu, self._dtype), np.array(piv, np.int32)

    def assert_twins_agree(self, *results):
        for result in results:
            assert result[self.twins[0]].tobytes() == result[self.twins[1]].tobytes()

    def _eliminate(self, a):
        a, piv = a.astype(np.promote_types(a.dtype, float)), np.arange(len(a))
        for k in range(len(a)):
            piv[k] += np.argmax(abs(a[k:, k])) if self._pivoting else 0
            a[[k, piv[k]]] = a[[piv[k], k]]
            a[k + 1 :, k] /= a[k, k]
            a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
        return a, piv

    def _add(self, *matrices):
        self._matrices += matrices
        return list(range(len(self._matrices) - len(matrices), len(self._matrices)))

    def _add_known(self, *known):
        indices = self._add(*(case.a for case in known))
        self.known.update(zip(indices, known, strict=True))
        return indices

    def _random(self):
        a = random(self._rng, self._shape, self._dtype)
        return a if self._pivoting else a + 8 * max(self._shape) * np.eye(*self._shape)

    def _with(self, value):
        a = self._random()
        a[tuple(self._rng.integers(min(self._shape), size=2))] = value
        return a

    def _close_call(self):
        """The first column's entries differ only in their last bits."""
        a = self._random()
        if self._pivoting:
            a[:, 0] = 1 + np.finfo(self._dtype).eps * self._rng.permutation(len(a))
        return a

    def _ill_conditioned(self):
        if not self._pivoting:
            return self._random()
        u, values, vh = np.linalg.svd(self._random(), full_matrices=False)
        return u * np.geomspace(1, 1000 * np.finfo(self._dtype).eps, len(values)) @ vh

    def _exact(self, zero_pivots=()):
        """P L U from powers of two. Many pivots tie with a row that is later at their step."""
        (m, n), rng = self._shape, self._rng
        steps = min(m, n)
        order, piv = np.arange(m), np.arange(steps)
        multipliers = np.zeros((m, steps))  # by original row
        for k in (k for k in range(steps) if k not in zero_pivots):
            piv[k] = p = rng.integers(k, m) if self._pivoting else k
            multipliers[order[k:p], k] = rng.choice([0, 0.5], p - k)
            multipliers[order[p + 1 :], k] = rng.choice([0, 0.5, 1], m - p - 1)
            order[[k, p]] = order[[p, k]]
        lower = multipliers[order] * rng.choice(self._units, (m, steps))
        diagonal = 4 * rng.choice(self._units, steps) * ~np.isin(range(steps), list(zero_pivots))
        upper = (
            np.triu(rng.choice([0, *self._units], (steps, n)), 1)
            + np.eye(steps, n) * diagonal[:, None]
        )
        a, lu = np.empty((m, n), self._dtype), np.zeros((m, n), self._dtype)
        a[order] = (lower + np.eye(m, steps)) @ upper
        lu[:, :steps] += lower
        lu[:steps] += upper
        return Known(a, lu, piv, min(zero_pivots, default=-1) + 1)
