"""An MMSE equaliser for a radio link of 4 streams and 8 antennas: a complex solve on each of 50,000
subcarriers, each with its own channel."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

import manymat

CARRIERS, ANTENNAS, STREAMS, NOISE = 50_000, 8, 4, 0.05
rng = np.random.default_rng(0)


def gaussian(*shape: int) -> Any:
    return (rng.standard_normal((*shape, 2)) @ [1, 1j] / np.sqrt(2)).astype(np.complex64)


sent = (rng.choice([1, -1], (CARRIERS, STREAMS, 1, 2)) @ [1, 1j] / np.sqrt(2)).astype(np.complex64)
channel = gaussian(CARRIERS, ANTENNAS, STREAMS)
received = manymat.matmul(channel, sent) + NOISE**0.5 * gaussian(CARRIERS, ANTENNAS, 1)

# The estimate solves (H^H H + noise I) x = H^H y, whose matrix is positive definite.
adjoint = channel.conj().mT
factor = manymat.cholesky(manymat.matmul(adjoint, channel) + NOISE * np.eye(STREAMS, dtype="f4"))
estimate = manymat.cho_solve((factor, True), manymat.matmul(adjoint, received))

# The same filter in its other form, H^H inv(H H^H + noise I), by NumPy in double precision.
wide = channel.astype(np.complex128)
expected = wide.conj().mT @ np.linalg.solve(
    wide @ wide.conj().mT + NOISE * np.eye(ANTENNAS), received
)
error = abs(estimate - expected).max()
wrong = (np.sign(estimate.view("f4")) != np.sign(sent.view("f4"))).sum()
print(f"{wrong} wrong bits in {2 * sent.size:,}; largest difference from NumPy {error:.1e}")
print("The results agree." if error < 1e-4 else "THE RESULTS DO NOT AGREE.")
sys.exit(int(not error < 1e-4))
