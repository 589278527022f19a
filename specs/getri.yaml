format: 1
name: getri
doc: The inverse of a matrix, from its LU factors.
dtypes: [float32, float64, complex64, complex128]
header: manymat/getri.hpp
operands:
  a:
    type: inout T[n, n]
    doc: The factors from getrf; overwritten by the inverse where info is 0.
  ipiv:
    type: in int32[n]
    doc: The row exchanges from getrf.
  info:
    type: out int32
    doc: 0, the position of the first zero on U's diagonal (from 1), or -2 for a pivot out of range.
kernels:
  small: {dim: {n: 1..64}, launch_bounds: 512}
  general: {workspace: {lu: "T[n, n]"}, launch_bounds: 256}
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
