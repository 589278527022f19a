format: 1
name: solve
doc: Solves A X = B without keeping the factors.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/gesv.hpp
operands:
  a:
    type: in T[n, n]
    doc: The matrix.
  b:
    type: in T[n, nrhs?]
    doc: The right-hand sides.
  out:
    type: out T[n, nrhs]
    doc: The solutions, or NaN where A is singular or not finite.
    may_be: b
  info:
    type: out int32
    doc: 0, or the position of the first zero pivot, from 1.
kernels:
  small: {dim: {n: 1..128}, special: {nrhs: 1}, launch_bounds: 512}
  blocked: {crew: true, workspace: {lu: "T[n, n]", piv: "int32[n]"}, launch_bounds: 256}
dispatch:
  gpu:
    # A team takes only a few right-hand sides at a time.
    - {nrhs: 4097.., kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
    - {n: 65.., nrhs: 17.., kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}

    - {dtype: float32, n: 1..4, kernel: small, block: 128}
    - {dtype: float32, n: 5..8, kernel: small, block: 64}
    - {dtype: float32, n: 9..12, kernel: small, lanes: 4, block: 64}
    - {dtype: float32, n: 13..24, kernel: small, lanes: 8, block: 64}
    - {dtype: float32, n: 25..32, kernel: small, lanes: 16, block: 64}
    - {dtype: float32, n: 33..40, kernel: small, lanes: 16, groups: 2, block: 64}
    - {dtype: float32, n: 41..64, kernel: small, lanes: 32, block: 64}
    - {dtype: float32, n: 65..96, kernel: small, lanes: 32, groups: 6, block: 192, registers: 80}
    - {dtype: float32, n: 97..128, kernel: small, lanes: 32, groups: 8, block: 256}

    - {dtype: float64, n: 1..4, kernel: small, block: 128}
    - {dtype: float64, n: 5..8, kernel: small, block: 64}
    - {dtype: float64, n: 9..12, kernel: small, lanes: 4, block: 64}
    - {dtype: float64, n: 13..20, kernel: small, lanes: 8, block: 64}
    - {dtype: float64, n: 21..32, kernel: small, lanes: 32, block: 64}
    - {dtype: float64, n: 33..48, kernel: small, lanes: 16, groups: 2, block: 64}
    - {dtype: float64, n: 49..64, kernel: small, lanes: 32, groups: 2, block: 64, registers: 168}
    - {dtype: float64, n: 65..96, kernel: small, lanes: 32, groups: 8, block: 256, registers: 128}
    - {dtype: float64, n: 97..128, kernel: small, lanes: 32, groups: 16, block: 512}

    - {dtype: complex64, n: 1..6, kernel: small, block: 64}
    - {dtype: complex64, n: 7..12, kernel: small, lanes: 4, block: 64}
    - {dtype: complex64, n: 13..16, kernel: small, lanes: 8, block: 64}
    - {dtype: complex64, n: 17..24, kernel: small, lanes: 8, groups: 2, block: 64}
    - {dtype: complex64, n: 25..32, kernel: small, lanes: 32, block: 64}
    - {dtype: complex64, n: 33..48, kernel: small, lanes: 16, groups: 4, block: 64}
    - {dtype: complex64, n: 49..64, kernel: small, lanes: 32, groups: 4, block: 128}
    - {dtype: complex64, n: 65..96, kernel: small, lanes: 32, groups: 8, block: 256, registers: 128}
    - {dtype: complex64, n: 97..128, kernel: small, lanes: 32, groups: 16, block: 512}

    - {dtype: complex128, n: 1..4, kernel: small, block: 64}
    - {dtype: complex128, n: 5..8, kernel: small, lanes: 4, block: 64}
    - {dtype: complex128, n: 9..16, kernel: small, lanes: 16, block: 64}
    - {dtype: complex128, n: 17..32, kernel: small, lanes: 32, block: 64}
    - {dtype: complex128, n: 33..48, kernel: small, lanes: 16, groups: 4, block: 64}
    - {dtype: complex128, n: 49..64, kernel: small, lanes: 32, groups: 4, block: 128}
    - {dtype: complex128, n: 65..96, kernel: small, lanes: 32, groups: 12, block: 384}

    - {kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu: getrf
