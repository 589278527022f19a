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
  small: {dim: {n: 1..64, m: n}, launch_bounds: 128}
  general: {launch_bounds: 256}
dispatch:
  gpu:
    - {dtype: float32, n: 1..4, kernel: small, block: 128}
    - {dtype: float32, n: 5..8, kernel: small, block: 64}
    - {dtype: float32, n: 9..12, kernel: small, lanes: 4, block: 64}
    - {dtype: float32, n: 13..24, kernel: small, lanes: 8, block: 64}
    - {dtype: float32, n: 25..32, kernel: small, lanes: 16, block: 64}
    - {dtype: float32, n: 33..48, kernel: small, lanes: 16, groups: 2, block: 64}
    - {dtype: float32, n: 49..64, kernel: small, lanes: 32, block: 64}

    - {dtype: float64, n: 1..4, kernel: small, block: 128}
    - {dtype: float64, n: 5..8, kernel: small, block: 64}
    - {dtype: float64, n: 9..12, kernel: small, lanes: 4, block: 64}
    - {dtype: float64, n: 13..20, kernel: small, lanes: 8, block: 64}
    - {dtype: float64, n: 21..32, kernel: small, lanes: 32, block: 64}
    - {dtype: float64, n: 33..40, kernel: small, lanes: 16, groups: 2, block: 64}
    - {dtype: float64, n: 41..48, kernel: small, lanes: 16, groups: 4, block: 64}
    - {dtype: float64, n: 49..64, kernel: small, lanes: 32, groups: 2, block: 64, registers: 168}

    - {dtype: complex64, n: 1..6, kernel: small, block: 64}
    - {dtype: complex64, n: 7..12, kernel: small, lanes: 4, block: 64}
    - {dtype: complex64, n: 13..16, kernel: small, lanes: 8, block: 64}
    - {dtype: complex64, n: 17..24, kernel: small, lanes: 8, groups: 2, block: 64}
    - {dtype: complex64, n: 25..32, kernel: small, lanes: 32, block: 64}
    - {dtype: complex64, n: 33..48, kernel: small, lanes: 16, groups: 4, block: 64}
    - {dtype: complex64, n: 49..64, kernel: small, lanes: 32, groups: 4, block: 128}

    - {dtype: complex128, n: 1..4, kernel: small, block: 64}
    - {dtype: complex128, n: 5..8, kernel: small, lanes: 4, block: 64}
    - {dtype: complex128, n: 9..16, kernel: small, lanes: 16, block: 64}
    - {dtype: complex128, n: 17..32, kernel: small, lanes: 32, block: 64}
    - {dtype: complex128, n: 33..48, kernel: small, lanes: 16, groups: 4, block: 64}
    - {dtype: complex128, n: 49..64, kernel: small, lanes: 32, groups: 4, block: 128}

    - {kernel: general, lanes: 32, groups: 8, block: 256}
  cpu:
    - {n: 1..64, kernel: small, simd: true}
    - {kernel: general}
