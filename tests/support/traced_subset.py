"""All that manymat.fuse traces, as expressions in a square matrix, an oblong one and a vector."""

import numpy as np

import manymat

la = np.linalg


def definite(a):
    return a @ a.conj().T + len(a) * np.eye(len(a))


def projector(vectors):
    return vectors @ vectors.conj().T


def skew(w):
    return np.array([[0, -w[2], w[1]], [w[2], 0, -w[0]], [-w[1], w[0], 0]])


def filled(a, b, v):
    x = np.zeros((len(a) + 1, len(a) + 1), a.dtype)
    x[1:, :-1], x[0, 1:], x[[0, 2], [0, -1]] = a, v, v[0]
    np.fill_diagonal(x[1:3, 1:3], 2.5)
    x[-1] *= b[0, 0]
    return x


def through_views(a, b, v):
    x = a.copy()
    row, turned, flat, copy = x[1], x.T, x.reshape(-1), x[[0, 1]]
    row += v
    turned[0, 1:] = 7
    flat[::2] *= 2
    first = x[0, 0]
    first += 1
    x[1:] = x[:-1]
    return np.concatenate([x, copy, row[None] + first])


def by_memory_order(a, b, v):
    """A transpose's multiple is column-major, so to flatten it makes a copy."""
    x = 2 * a.T
    x.reshape(-1)[0] = 5
    x.T.reshape(-1)[1] = 6
    return x


def with_a_loop(a, b, v):
    last, each = manymat.scan(lambda x, row: (np.tanh(x) / 2 + a @ row / 9, x * row), v, b.T)
    return each + last


def by_lu(a, b, v):
    return manymat.lu_solve(manymat.lu_factor(definite(a) + np.triu(a)), b, trans=1)


MOVES = [
    lambda a, b, v: a.T + a.mT[::-1, ::-1],
    lambda a, b, v: b[1:, ::2] - b[0, 1],
    lambda a, b, v: b.reshape(-1, len(b))[:, [2, 0, 0]],
    lambda a, b, v: b.ravel(order="F")[np.arange(b.size) % 3 == 1],
    lambda a, b, v: np.concatenate([a, b, v[:, None]], axis=1),
    lambda a, b, v: np.stack([a, a.T, 2 * a], -1).transpose(1, 2, 0),
    lambda a, b, v: np.block([[a, b], [b.T, np.eye(b.shape[1])]]),
    lambda a, b, v: np.vstack([np.hstack([v, v]), np.tile(v, 2), np.repeat(v, 2)]),
    lambda a, b, v: np.diag(v, 1)[1:, 1:] + np.diag(np.diag(a)),
    lambda a, b, v: np.tril(a, -1) + 2 * np.triu(a.T),
    lambda a, b, v: np.roll(np.flip(b, 0), 1, 1) + np.pad(b, 1)[:-2, 2:],
    lambda a, b, v: np.split(np.append(v, 2 * v), 2)[1],
    lambda a, b, v: np.take_along_axis(a, np.argsort(a.real + np.arange(len(a)) / 64), 1),
    lambda a, b, v: np.full((2, 2), v[0]) + np.ones_like(a)[:2, :2] + np.zeros_like(v)[:2],
    lambda a, b, v: np.asarray([v, [x * 2 for x in v]]),
    lambda a, b, v: skew(v),
    filled,
    through_views,
    by_memory_order,
    with_a_loop,
]
PRODUCTS = [
    lambda a, b, v: v @ a @ b + v @ v,
    lambda a, b, v: np.stack([a, a.T]) @ np.stack([b, -b]) + a @ b[None],
    lambda a, b, v: np.dot(a, v) + np.inner(a, v) + np.vdot(v, a[0]) + np.vecdot(a, v),
    lambda a, b, v: np.outer(v, b[0]) + np.multiply.outer(v, b[1]),
    lambda a, b, v: np.cross(v[:3], a[:, :3]),
    lambda a, b, v: np.kron(a[:2, :2], b[:2]),
    lambda a, b, v: np.einsum("ij,jk,i->k", a, b, v),
    lambda a, b, v: np.einsum("ii,...i->...", a, b.T) + np.einsum("ii", a),
    lambda a, b, v: np.einsum("ij,ik->jki", a, b)[:2],
    lambda a, b, v: np.tensordot(a, b, (0, 0)) + la.multi_dot([a, a, b]),
    lambda a, b, v: la.matrix_power(a / 2, 3) + np.trace(a) + a.trace(1),
    lambda a, b, v: b.sum(0) + b.mean() + np.sum(b, 1, keepdims=True),
    lambda a, b, v: np.prod(b / 2, 0) + np.cumsum(b, 1) + np.cumprod(v)[-1],
    lambda a, b, v: np.var(b, 1) + b.std(ddof=1) + np.diff(v).sum(),
    lambda a, b, v: la.norm(v) + la.norm(b, axis=0) + la.norm(a, 1) + la.norm(v, np.inf),
    lambda a, b, v: la.norm([v[0], v[1]], 3) + la.norm(b, "fro") + la.norm(b, -np.inf),
]
ENTRYWISE = [
    lambda a, b, v: (a - v) * a.T / (3 + abs(a)) + 0.5,
    lambda a, b, v: a.conj() * a.real + a.imag - (+a),
    lambda a, b, v: v**2 + v**3 + (4 + v) ** -1 + (4 + v) ** 0.5 + (4 + v) ** 1.5 + 2**v,
    lambda a, b, v: np.exp(b / 2) + np.log(5 + b) + np.sqrt(5 + b) + np.square(b),
    lambda a, b, v: np.sin(v) + np.cos(v) + np.tan(v / 4),
    lambda a, b, v: np.sinh(v / 2) + np.cosh(v / 2) + np.tanh(v / 4),
    lambda a, b, v: np.where((a.real > 0.1) & ~(abs(v) >= 1.1) | (a == 7), a, v),
    lambda a, b, v: np.sign(v + 0.1) + np.angle(4 + v) + np.isfinite(v) * v,
]
OF_REALS = [
    lambda a, b, v: b.max(0) + b.min() + np.max(v) + np.sort(v)[1],
    lambda a, b, v: np.clip(a, -0.31, v**2) + np.maximum(a, 0.17) + np.minimum(a, v + 0.1),
    lambda a, b, v: np.arcsin(np.tanh(v) / 2) + np.arccos(np.sin(v) / 2) + np.arctan(v),
    lambda a, b, v: np.arcsinh(v) + np.arccosh(2 + v**2) + np.arctanh(np.cos(v) / 2),
    lambda a, b, v: np.arctan2(a, 2 + v**2) + np.hypot(a, v + 9) + np.logaddexp(a, v),
    lambda a, b, v: (
        np.log1p(v**2) + np.expm1(v / 2) + np.exp2(v) + np.log2(1 + v**2) + np.log10(1 + v**2)
    ),
    lambda a, b, v: np.floor(v + 0.01) + np.ceil(v + 0.01) + np.round(v + 0.01, 1) + np.sinc(v),
    lambda a, b, v: (v + 0.01) % 0.7 + (v + 0.01) // -0.7 + np.cbrt(v - 9) + np.copysign(v, -1),
    lambda a, b, v: (a > 0.1).sum(0) + np.any(a > 1.1) + np.all(a < 1.1, 1) * v,
    lambda a, b, v: np.select([v > 0.6, v < -0.6], [v, 2 * v], 0.25) + np.fmax(v, np.nan),
]
FACTORIZATIONS = [
    lambda a, b, v: la.solve(definite(a) + a, b),
    lambda a, b, v: la.solve(definite(a) - a, v) * la.slogdet(definite(a) - a)[1],
    lambda a, b, v: la.inv(definite(a)) * la.det(a / 2),
    lambda a, b, v: la.cholesky(definite(a)),
    lambda a, b, v: manymat.cho_solve((manymat.cholesky(definite(a)), True), v),
    lambda a, b, v: manymat.solve_triangular(definite(a), b, lower=True, trans="C"),
    by_lu,
    lambda a, b, v: projector(la.qr(np.vstack([a, np.eye(len(a))]))[0]),
    lambda a, b, v: la.eigvalsh(a + np.diag(4.0 * np.arange(len(a))), "U"),
    lambda a, b, v: projector(la.eigh(a + np.diag(4.0 * np.arange(len(a))))[1][:, :1]),
    lambda a, b, v: np.matmul(*la.svd(definite(a) + a)[::2]),
    lambda a, b, v: la.norm(np.vstack([b, np.eye(b.shape[1])]), "nuc"),
    lambda a, b, v: la.pinv(np.vstack([a, 2 * np.eye(len(a))])),
    lambda a, b, v: la.lstsq(np.vstack([a, 2 * np.eye(len(a))]), np.tile(v, 2))[0],
]


FILTER = "(n,n),(t,n)->(t,n)"


def robust_filter(a, zs):
    """Each step is Newton's method, in a loop of its own."""

    def step(x, z):
        def misfit(y):
            return y + np.tanh(y[[2, 0, 1]] - z) / 4 + skew(z) @ y / 9 - a @ x / 4

        def newton(y):
            return y - np.linalg.solve(manymat.jacobian(misfit)(y), misfit(y))

        x = manymat.while_loop(lambda y: abs(misfit(y)).max() > 1e-14, newton, x, 20)
        return x, x

    return manymat.scan(step, np.array([0.5, 0.25, 0.125]), zs)[1]


def side_by_side(expressions):
    return lambda a, b, v: np.concatenate([np.ravel(each(a, b, v)) for each in expressions])


def random_program(seed, length, is_complex, factorizations=1):
    """Each step makes new a, b and v of an expression's entries, and keeps them moderate."""
    rng, plain = np.random.default_rng(seed), MOVES + PRODUCTS + ENTRYWISE
    plain += [] if is_complex else OF_REALS
    steps = [plain[n] for n in rng.choice(len(plain), length)]
    steps += [FACTORIZATIONS[n] for n in rng.choice(len(FACTORIZATIONS), factorizations)]
    steps = [(steps[n], int(rng.integers(3))) for n in rng.permutation(len(steps))]

    def program(*arrays):
        arrays = list(arrays)
        for expression, which in steps:
            entries, old = np.ravel(expression(*arrays)), arrays[which]
            new = entries[np.arange(old.size) % entries.size].reshape(old.shape)
            arrays[which] = old / 2 + new / (1 + abs(new) ** 2)
        return tuple(arrays)

    return program
