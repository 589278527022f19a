format: 1
name: solve_banded
doc: Solves op(A) X = B for a band matrix.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/banded.hpp
options:
  trans:
    letters: [N, T, C]
    doc: op(A) is A, its transpose or its conjugate transpose.
operands:
  ab:
    type: in T[m, n]
    doc: Row j has column j of A, from n / 2 rows above the diagonal downwards.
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
limits: ["1 <= n"]
kernels:
  padded: {dim: {n: 1..7}, special: {nrhs: 1}, up_to: [m], launch_bounds: 64}
  streamed:
    dim: {n: 1..7}
    special: {nrhs: 1}
    workspace: {checkpoints: "T[m, 4]"}
    launch_bounds: 64
  partitioned:
    dim: {n: 1..5}
    special: {nrhs: 1}
    workspace: {states: "T[m, 9]"}
    launch_bounds: 128
  wide: {workspace: {rows: "T[m, n]"}, launch_bounds: 64}
dispatch:
  gpu:
    - {m: 1..8, n: 1..7, kernel: padded, block: 32}
    - {dtype: [float32, float64, complex64], m: 1..16, n: 1..7, kernel: padded, block: 32}
    - {dtype: float32, m: 1..32, n: 1..7, kernel: padded, block: 32}
    - {dtype: [float32, float64, complex64], m: 4097.., n: 1..5, kernel: partitioned,
       lanes: 32, groups: 4, block: 128}
    - {layout: batch_last, n: 1..7, kernel: streamed, block: 32}
    - {dtype: float32, m: 384..512, n: 1..5, nrhs: 1, kernel: partitioned, lanes: 16, block: 32}
    - {dtype: [float32, float64, complex64], m: 384.., n: 1..5, nrhs: 1, kernel: partitioned,
       lanes: 32, block: 32}
    - {n: 1..7, kernel: streamed, block: 32}
    - {kernel: wide, lanes: 32, block: 32}
  cpu:
    - {m: 1..32, n: 1..7, kernel: padded, simd: true}
    # Longer systems come in small batches, which would not fill a pack.
    - {m: 1..4096, n: 1..7, kernel: streamed, simd: true}
    - {n: 1..7, kernel: streamed}
    - {kernel: wide}
