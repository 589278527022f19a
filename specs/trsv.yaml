format: 1
name: trsv
doc: Solves op(A) x = alpha b, for a triangular A. A zero on the diagonal gives infinities or NaN.
dtypes: [float32, float64, complex64, complex128]
header: manymat/trsm.hpp
options:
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
    doc: Where it is 0, so is the solution, whatever a and x hold.
  a:
    type: in T[n, n]
    triangle: [uplo, diag]
    ignored_if_zero: alpha
    doc: The triangular matrix.
  x:
    type: inout T[n]
    ignored_if_zero: alpha
    doc: The right-hand side b; overwritten by the solution.
kernels:
  small:
    dim: {n: 1..32}
    launch_bounds: 128
    knobs:
      lanes: [1, 2, 4, 8, 16, 32]
      block: [32, 64, 128]
  streamed:
    launch_bounds: 128
    knobs:
      lanes: [8, 16, 32]
      block: [32, 64, 128]
  pipelined: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    - {n: 1..3, kernel: small, block: 128}
    - {dtype: float32, n: 4, kernel: small, lanes: 2, block: 64}
    - {dtype: float32, n: 9..15, kernel: small, lanes: 4, block: 128}
    - {dtype: float32, n: 5..16, kernel: small, block: 32}
    - {dtype: float32, n: 17..23, kernel: small, lanes: 16, block: 128}
    - {dtype: [float64, complex64], n: 4..8, kernel: small, block: 32}
    - {dtype: [float64, complex64], n: 9..11, kernel: small, lanes: 4, block: 64}

    - {dtype: float32, n: 24, kernel: streamed, lanes: 8, block: 64}
    - {dtype: complex128, n: 4..24, kernel: streamed, lanes: 8, block: 32}
    - {dtype: [float64, complex64], n: 12, kernel: streamed, lanes: 8, block: 32}
    - {n: 13..32, kernel: streamed, lanes: 16, block: 32}
    - {n: 33..256, kernel: streamed, lanes: 32, block: 32}
    - {kernel: pipelined, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu:
    - {n: 1..16, kernel: small, simd: true}
    - {kernel: streamed}
c: {follows: rocblas, without: [alpha], least_ld: 1, idle_if_zero: [n]}
