format: 1
name: trmm
doc: B = alpha op(A) B, or B = alpha B op(A), for a triangular A.
dtypes: [float32, float64, complex64, complex128]
header: manymat/trmm.hpp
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
    doc: Where it is 0, so is the result, whatever a and b hold.
  a:
    type: in T[n, n]
    triangle: [uplo, diag]
    ignored_if_zero: alpha
    doc: The triangular matrix.
  b:
    type: inout T[n, k]
    ignored_if_zero: alpha
    transposed_if: {side: [R]}
    doc: B; overwritten by the product.
kernels:
  small: {dim: {n: 1..16}, launch_bounds: 64}
  lanes: {thread_each: n, launch_bounds: 128}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    - {n: 1..4, k: 1..4096, kernel: lanes, lanes: 4, block: 128}
    - {n: 5..8, k: 1..4096, kernel: lanes, lanes: 8, block: 128}
    - {n: 9..16, k: 1..4096, kernel: lanes, lanes: 16, block: 64}
    - {n: 17..32, k: 1..4096, kernel: lanes, lanes: 32, block: 64}
    - {kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu:
    - {n: 1..16, k: 1..16, kernel: small, simd: true}
    - {kernel: blocked}
