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
  small:
    dim: {n: 1..128}
    pad: identity
    launch_bounds: 512
    knobs:
      lanes: [1, 2, 4, 8, 16, 32]
      groups: [1, 2, 3, 4, 6, 8, 12, 16]
      block: [32, 64, 128]
      registers: [0, 64, 80, 96, 128, 168]
  blocked: {crew: true, workspace: {lu: "T[n, n]"}, launch_bounds: 256}
dispatch:
  gpu:
    - {dtype: float32, n: 1..4, kernel: small, block: 128}
    - {dtype: float32, n: 5..8, kernel: small, block: 64}
    - {dtype: float32, n: 9..16, kernel: small, lanes: 4, block: 64}
    - {dtype: float32, n: 17..24, kernel: small, lanes: 8, block: 64}
    - {dtype: float32, n: 25..32, kernel: small, lanes: 16, block: 64}
    - {dtype: float32, n: 47, kernel: small, lanes: 16, block: 64}
    - {dtype: float32, n: 33..48, kernel: small, lanes: 16, groups: 2, block: 64}
    - {dtype: float32, n: 64, kernel: small, lanes: 16, groups: 4, block: 64}
    - {dtype: float32, n: 49..63, kernel: small, lanes: 32, block: 64}
    - {dtype: float32, n: 65..96, kernel: small, lanes: 32, groups: 6, block: 192, registers: 80}
    - {dtype: float32, n: 97..128, kernel: small, lanes: 32, groups: 8, block: 256}

    - {dtype: float64, n: 1..4, kernel: small, block: 128}
    - {dtype: float64, n: 5..8, kernel: small, block: 64}
    - {dtype: float64, n: 9..12, kernel: small, lanes: 4, block: 64}
    - {dtype: float64, n: 13..20, kernel: small, lanes: 8, block: 64}
    - {dtype: float64, n: 21..24, kernel: small, lanes: 8, groups: 2, block: 64}
    - {dtype: float64, n: 25..28, kernel: small, lanes: 16, block: 64}
    - {dtype: float64, n: 29..32, kernel: small, lanes: 16, block: 64, registers: 200}
    - {dtype: float64, n: 33..48, kernel: small, lanes: 16, groups: 2, block: 64}
    - {dtype: float64, n: 49..64, kernel: small, lanes: 32, groups: 2, block: 64, registers: 168}
    - {dtype: float64, n: 65..96, kernel: small, lanes: 32, groups: 8, block: 256, registers: 128}
    - {dtype: float64, n: 97..128, kernel: small, lanes: 32, groups: 8, block: 256}

    - {dtype: complex64, n: 1..6, kernel: small, block: 64}
    - {dtype: complex64, n: 7..12, kernel: small, lanes: 4, block: 64}
    - {dtype: complex64, n: 13..16, kernel: small, lanes: 8, block: 64}
    - {dtype: complex64, n: 17..24, kernel: small, lanes: 8, groups: 2, block: 64}
    - {dtype: complex64, n: 25..32, kernel: small, lanes: 32, block: 64}
    - {dtype: complex64, n: 33..48, kernel: small, lanes: 16, groups: 4, block: 64}
    - {dtype: complex64, n: 49..64, kernel: small, lanes: 32, groups: 2, block: 64}
    - {dtype: complex64, n: 65..96, kernel: small, lanes: 32, groups: 8, block: 256, registers: 128}
    - {dtype: complex64, n: 97..128, kernel: small, lanes: 32, groups: 8, block: 256}

    - {dtype: complex128, n: 1..4, kernel: small, block: 64}
    - {dtype: complex128, n: 5..8, kernel: small, lanes: 4, block: 64}
    - {dtype: complex128, n: 9..16, kernel: small, lanes: 16, block: 64}
    - {dtype: complex128, n: 17..32, kernel: small, lanes: 32, block: 64}
    - {dtype: complex128, n: 33..48, kernel: small, lanes: 16, groups: 4, block: 64}
    - {dtype: complex128, n: 49..64, kernel: small, lanes: 32, groups: 4, block: 128}
    - {dtype: complex128, n: 65..96, kernel: small, lanes: 32, groups: 8, block: 256}

    - {kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu: getrf
buckets: getrf
c: {follows: rocsolver}
