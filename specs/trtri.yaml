format: 1
name: trtri
doc: The inverse of a triangular matrix.
dtypes: [float32, float64, complex64, complex128]
header: manymat/trtri.hpp
options:
  uplo:
    letters: [L, U]
    doc: Whether A is the lower or the upper triangle of a. The other is not used.
  diag:
    letters: [N, U]
    doc: With U, the diagonal counts as 1 and is not used.
operands:
  a:
    type: inout T[n, n]
    triangle: [uplo, diag]
    doc: The matrix; its triangle is overwritten by the inverse's where info is 0.
  info:
    type: out int32
    doc: 0, or the position of the first zero on the diagonal, from 1.
kernels:
  small: {dim: {n: 1..32}, pad: identity, launch_bounds: 64}
  lanes: {thread_each: n, launch_bounds: 128}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    - {n: 1..4, kernel: lanes, lanes: 4, block: 128}
    - {n: 5..8, kernel: lanes, lanes: 8, block: 64}
    - {n: 9..16, kernel: lanes, lanes: 16, block: 64}
    - {n: 17..32, kernel: lanes, lanes: 32, block: 64}
    - {kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu:
    - {n: 1..32, kernel: small, simd: true}
    - {kernel: blocked}
buckets: getrf
c: {follows: rocsolver}
