format: 1
name: solve_tridiagonal
doc: Solves op(A) X = B for a tridiagonal matrix.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/banded.hpp
options:
  trans:
    letters: [N, T, C]
    doc: op(A) is A, its transpose or its conjugate transpose.
operands:
  dl:
    type: in T[k]
    doc: The diagonal below the main one, of which m - 1 entries are used.
  d:
    type: in T[m]
    doc: The main diagonal.
  du:
    type: in T[k]
    doc: The one above it.
  b:
    type: in T[m, nrhs?]
    doc: The right-hand sides.
  out:
    type: out T[m, nrhs]
    may_be: b
    doc: The solutions.
  info:
    type: out int32
    doc: 0, or the position of the first pivot that is zero, from 1.
kernels:
  padded: {special: {nrhs: 1}, up_to: [m], launch_bounds: 64}
  streamed: {special: {nrhs: 1}, workspace: {checkpoints: "T[m]"}, launch_bounds: 64}
  partitioned: {special: {nrhs: 1}, workspace: {states: "T[m, 3]"}, launch_bounds: 128}
dispatch:
  gpu:
    - {m: 1..8, kernel: padded, block: 32}
    - {dtype: [float32, float64, complex64], m: 1..16, kernel: padded, block: 32}
    - {dtype: float32, m: 1..32, kernel: padded, block: 32}
    - {m: 4097.., kernel: partitioned, lanes: 32, groups: 4, block: 128}
    - {layout: batch_last, m: 1..512, kernel: streamed, block: 32}
    - {layout: batch_last, nrhs: 1, kernel: partitioned, lanes: 4, block: 32}
    # Up to 32 rows for each thread stay on chip between the way down and the way up.
    - {m: 33..48, nrhs: 1, kernel: partitioned, lanes: 2, block: 32}
    - {m: 49..128, nrhs: 1, kernel: partitioned, lanes: 4, block: 32}
    - {m: 129..256, nrhs: 1, kernel: partitioned, lanes: 8, block: 32}
    - {m: 257..512, nrhs: 1, kernel: partitioned, lanes: 16, block: 32}
    - {m: 513.., nrhs: 1, kernel: partitioned, lanes: 32, block: 32}
    - {kernel: streamed, block: 32}
  cpu:
    - {m: 1..32, kernel: padded, simd: true}
    # Longer systems come in small batches, which would not fill a pack.
    - {m: 1..4096, kernel: streamed, simd: true}
    - {kernel: streamed}
