"""Triangular matrices, with NaN wherever a routine must not look."""

import numpy as np

from .zoo import random


def well_conditioned(rng, count, n, dtype):
    """Either triangle is, with or without its diagonal."""
    a = random(rng, (count, n, n), dtype) / (2 * n)
    a[:, range(n), range(n)] += rng.choice([-2, -1, 1, 2], (count, n))
    return a


def ill_conditioned(rng, count, n, dtype):
    """Each diagonal block of 64 has a condition of some 10^6, which no scaling would remove."""
    order = min(64, n)
    spread = np.sqrt((1e5 ** (2 / order) - 1) / (2 if np.dtype(dtype).kind == "c" else 1))
    block = np.arange(n) // order
    a = random(rng, (count, n, n), dtype)
    a *= np.where(block[:, None] == block, spread, 1e-9)
    a[:, range(n), range(n)] = rng.choice([-1, 1], (count, n))
    return a


def hidden(a, uplo, diag):
    """What a caller passes."""
    used = np.tri(a.shape[-1], k=-(diag == "U"), dtype=bool)
    return np.where(used if uplo == "L" else used.T, a, np.nan).astype(a.dtype)


def meant(a, uplo, trans, diag):
    """What that stands for."""
    t = np.tril(a) if uplo == "L" else np.triu(a)
    if diag == "U":
        t[..., range(a.shape[-1]), range(a.shape[-1])] = 1
    return op(t, trans)


def op(a, trans):
    return a if trans == "N" else a.swapaxes(-1, -2).conj() if trans == "C" else a.swapaxes(-1, -2)
