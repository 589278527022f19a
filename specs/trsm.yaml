format: 1
name: trsm
doc: Solves op(A) X = alpha B, or X op(A) = alpha B, for a triangular A. A zero on the diagonal
  gives infinities or NaN.
dtypes: [float32, float64, complex64, complex128]
header: manymat/trsm.hpp
options:
  side:
    letters: [L, R]
    doc: Whether op(A) stands on the left or on the right.
  uplo:
    letters: [L, U]
    doc: Whether A is the lower or the upper triangle of a. The other is not used.
  trans:
    letters: [N, T, C]
    doc: op(A) is A, its transpose or its conjugate transpose.
  diag:
    letters: [N, U]
    doc: With U, the diagonal counts as 1 and is not used.
operands:
  alpha:
    type: in T
    default: 1
    doc: Where it is 0, so is X, whatever a and b hold.
  a:
    type: in T[n, n]
    triangle: [uplo, diag]
    ignored_if_zero: alpha
    doc: The triangular matrix.
  b:
    type: inout T[n, nrhs]
    ignored_if_zero: alpha
    transposed_if: {side: [R]}
    doc: The right-hand sides; overwritten by X.
kernels:
  small: {dim: {n: 1..32}, special: {nrhs: 1}, launch_bounds: 128}
  lanes: {thread_each: n, launch_bounds: 128}
  sides:
    up_to: [n]
    launch_bounds: 256
    knobs:
      lanes: [2, 4, 8, 16, 32]
      groups: [1, 2, 4, 8, 16, 32]
      block: [32, 64, 128]
      registers: [0, 96, 128, 168]
  streamed: {special: {nrhs: 1}, launch_bounds: 128}
  pipelined: {crew: true, launch_bounds: 256}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    - {n: 1..4, nrhs: 2..4096, kernel: lanes, lanes: 4, block: 128}
    - {n: 5..8, nrhs: 2..4096, kernel: lanes, lanes: 8, block: 128}
    - {n: 9..16, nrhs: 3..4096, kernel: lanes, lanes: 16, block: 64}
    - {n: 17..32, nrhs: 3..4096, kernel: lanes, lanes: 32, block: 64}
    - {n: 33..64, nrhs: 5..16, kernel: sides, lanes: 8, groups: 4, block: 32}
    - {n: 33..64, nrhs: 17..512, kernel: sides, lanes: 8, groups: 8, block: 64}
    - {n: 65..128, nrhs: 5..512, kernel: sides, lanes: 8, groups: 16, block: 128}
    - {nrhs: 5.., kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
    # One thread, as for one right-hand side, would spill.
    - {dtype: float32, n: 16, nrhs: 2.., kernel: small, lanes: 4, block: 128}
    - trsv.small
    - trsv.streamed
    - trsv.pipelined
  cpu:
    - {n: 1..16, nrhs: 1..16, kernel: small, simd: true}
    - {nrhs: 1..8, kernel: streamed}
    - {kernel: blocked}
c: {follows: rocblas, sizes: [m, n], shape_of: b, idle_if_zero: [m, n]}
