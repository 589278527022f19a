format: 1
name: getrs
doc: Solves A X = B with the LU factors of A. X is NaN if U's diagonal holds a zero or is not
  finite, or if a pivot is out of range.
dtypes: [float32, float64, complex64, complex128]
header: manymat/getrs.hpp
options:
  trans:
    letters: [N, T, C]
    doc: Solve with A, its transpose or its conjugate transpose.
operands:
  a:
    type: in T[n, n]
    doc: The factors from getrf.
  ipiv:
    type: in int32[n]
    doc: The row exchanges from getrf.
  b:
    type: inout T[n, nrhs?]
    doc: The right-hand sides; overwritten by X.
kernels:
  small:
    dim: {n: 1..64}
    pad: identity
    special: {nrhs: 1}
    launch_bounds: 512
    knobs:
      lanes: [1, 2, 4, 8, 16, 32]
      groups: [1, 2, 3, 4, 6, 8, 12, 16]
      block: [32, 64, 128]
      registers: [0, 64, 80, 96, 128, 168]
  sides:
    up_to: [n]
    launch_bounds: 256
    knobs:
      lanes: [2, 4, 8, 16, 32]
      groups: [1, 2, 4, 8, 16, 32]
      block: [32, 64, 128]
      registers: [0, 96, 128, 168]
  streamed: {launch_bounds: 32}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    # A team takes only a few right-hand sides at a time.
    - {nrhs: 4097.., kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}

    - {n: 5..8, nrhs: 4..4096, kernel: sides, lanes: 2, groups: 4, block: 64}
    - {n: 9..16, nrhs: 5..4096, kernel: sides, lanes: 2, groups: 4, block: 64}
    - {n: 17..32, nrhs: 5..4096, kernel: sides, lanes: 4, groups: 8, block: 64}
    - {n: 33..64, nrhs: 5..16, kernel: sides, lanes: 8, groups: 4, block: 32}
    - {n: 33..64, nrhs: 17..512, kernel: sides, lanes: 8, groups: 8, block: 64}
    - {n: 65..128, nrhs: 5..512, kernel: sides, lanes: 8, groups: 16, block: 128}

    - {dtype: float32, n: 1..8, kernel: small, block: 64}
    - {dtype: float32, n: 9..16, kernel: small, lanes: 8, block: 64}
    - {dtype: float32, n: 17..32, kernel: small, lanes: 16, block: 64}
    - {dtype: float32, n: 33..64, kernel: small, lanes: 32, block: 64}

    - {dtype: [float64, complex64], n: 1..8, kernel: small, block: 64}
    - {dtype: [float64, complex64], n: 9..16, kernel: small, lanes: 8, block: 64}
    - {dtype: [float64, complex64], n: 17..48, kernel: small, lanes: 32, block: 64}
    - {dtype: [float64, complex64], n: 49..64, kernel: small, lanes: 32, block: 32}

    - {dtype: complex128, n: 1..8, kernel: small, block: 32}
    - {dtype: complex128, n: 9..16, kernel: small, lanes: 16, block: 64}
    - {dtype: complex128, n: 17..32, kernel: small, lanes: 32, block: 64}
    - {dtype: complex128, n: 33..64, kernel: small, lanes: 32, block: 32}

    - {n: 65..256, nrhs: 1..4, kernel: streamed, lanes: 32, block: 32}
    - {kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu: getrf
buckets: getrf
c: {follows: rocsolver}
