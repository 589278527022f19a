format: 1
name: potrf
doc: Cholesky factorization of a Hermitian positive definite matrix, A = L L^H or U^H U.
dtypes: [float32, float64, complex64, complex128]
header: manymat/potrf.hpp
options:
  uplo:
    letters: [L, U]
    doc: Whether a holds the lower or the upper triangle. The other is not used.
operands:
  a:
    type: inout T[n, n]
    triangle: [uplo]
    doc: A's triangle; overwritten by the factor. If `info` is not 0, L's columns or U's rows from
      that one on are NaN.
  info:
    type: out int32
    doc: 0, or the order of the first leading block that is not positive definite and finite.
kernels:
  small:
    dim: {n: 1..64}
    calls: padded
    pad: identity
    launch_bounds: 128
    knobs:
      lanes: [1, 2, 4, 8, 16, 32]
      groups: [1, 2, 4, 8, 16, 32]
      block: [32, 64, 128]
      registers: [0, 64, 80, 96, 128, 168]
  padded:
    up_to: [n]
    launch_bounds: 512
    knobs:
      lanes: [1, 2, 4, 8, 16, 32]
      groups: [1, 2, 4, 8, 16, 32]
      block: [32, 64, 128]
      registers: [0, 64, 80, 96, 128, 168]
  slabs:
    up_to: [n]
    launch_bounds: 256
    knobs:
      groups: [2, 4, 8]
      registers: [0, 128, 168]
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    - {n: 1..4, kernel: small, block: 128}
    - {dtype: [float32, float64, complex64], n: 5..8, kernel: small, block: 64}
    - {dtype: float32, n: 9..12, kernel: small, lanes: 2, groups: 2, block: 64}
    - {dtype: float32, n: 13..16, kernel: small, lanes: 2, groups: 4, block: 64}
    - {dtype: [float64, complex64], n: 9..12, kernel: small, lanes: 2, groups: 4, block: 64}
    - {dtype: [float64, complex64], n: 13..16, kernel: small, lanes: 4, groups: 4, block: 64}
    - {dtype: complex128, n: 5..16, kernel: small, lanes: 4, groups: 4, block: 64}

    # Left to itself, ptxas spills here to fit in more blocks.
    - {dtype: float32, n: 21..24, kernel: small, lanes: 4, groups: 4, block: 64, registers: 96}
    - {dtype: float32, n: 17..32, kernel: small, lanes: 4, groups: 4, block: 64}
    - {dtype: float32, n: 33..64, kernel: small, lanes: 8, groups: 8, block: 64}
    - {dtype: float32, n: 1..96, kernel: padded, lanes: 8, groups: 16, block: 128}

    - {dtype: [float64, complex64], n: 17..32, kernel: small, lanes: 8, groups: 4, block: 64}
    - {dtype: [float64, complex64], n: 33..48, kernel: small, lanes: 8, groups: 8, block: 64}
    - {dtype: [float64, complex64], n: 1..64, kernel: padded, lanes: 8, groups: 8, block: 64}
    - {dtype: [float64, complex64], n: 1..96, kernel: padded, lanes: 8, groups: 16, block: 128}

    - {dtype: complex128, n: 1..32, kernel: padded, lanes: 4, groups: 8, block: 64}
    - {dtype: complex128, n: 1..48, kernel: padded, lanes: 8, groups: 8, block: 64}
    - {dtype: complex128, n: 1..64, kernel: padded, lanes: 8, groups: 16, block: 128}
    - {dtype: complex128, n: 1..96, kernel: padded, lanes: 16, groups: 16, block: 256}

    - {n: 1..128, kernel: slabs, lanes: 32, groups: 4, block: 128, registers: 128}
    - {dtype: complex128, n: 1..256,
       kernel: slabs, lanes: 32, groups: 8, block: 256, registers: 128}
    - {dtype: [float32, float64, complex64], n: 1..192,
       kernel: slabs, lanes: 32, groups: 4, block: 128, registers: 128}
    - {dtype: [float32, float64, complex64], n: 1..256,
       kernel: slabs, lanes: 32, groups: 4, block: 128, registers: 128}
    - {kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu:
    - {n: 1..8, kernel: small, simd: true}
    - {dtype: [float32, complex64], n: 1..64, kernel: padded, simd: true}
    - {dtype: [float64, complex128], n: 1..48, kernel: padded, simd: true}
    - {kernel: blocked}
buckets: getrf
c: {follows: rocsolver}
