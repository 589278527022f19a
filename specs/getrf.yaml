format: 1
name: getrf
doc: LU factorization with partial pivoting, A = P L U.
dtypes: [float32, float64, complex64, complex128]
header: manymat/getrf.hpp
operands:
  a:
    type: inout T[m, n]
    doc: The matrix; overwritten by U and, below the diagonal, by L without its unit diagonal.
  ipiv:
    type: out int32[min(m, n)]
    doc: Row i was exchanged with row ipiv[i], counting rows from 1.
  info:
    type: out int32
    doc: 0, or the position of the first zero pivot, from 1.
kernels:
  small: {dim: {n: 1..64, m: n}, launch_bounds: 512}
  general: {launch_bounds: 256}
dispatch:
  gpu:
    - {n: 1..4, kernel: small, block: 64}
    - {n: 5..8, kernel: small, lanes: 4, block: 64}
    - {n: 9..16, kernel: small, lanes: 8, groups: 2, block: 64}
    - {n: 17..32, kernel: small, lanes: 16, groups: 2, block: 64}
    - {n: 33..64, kernel: small, lanes: 16, groups: 8, block: 128}
    - {kernel: general, lanes: 32, groups: 8, block: 256}
  cpu:
    - {n: 1..32, kernel: small, simd: true}
    - {kernel: general}
