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
  small:
    dim: {n: 1..128, m: n}
    pad: identity
    launch_bounds: 512
    knobs:
      lanes: [1, 2, 4, 8, 16, 32]
      groups: [1, 2, 3, 4, 6, 8, 12, 16]
      block: [32, 64, 128]
      registers: [0, 64, 80, 96, 128, 168]
      simd: [false, true]
  tall: {dim: {n: 1..64}, thread_each: m, pad: bound, launch_bounds: 512}
  slabs:
    up_to: [m]
    launch_bounds: 256
    knobs:
      groups: [2, 4, 8]
      registers: [0, 128, 168]
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    - {dtype: [float32, float64], n: 1..4, kernel: small, block: 128}
    - {dtype: [float32, float64], n: 5..8, kernel: small, block: 64}
    - {dtype: [float32, float64], n: 9..12, kernel: small, lanes: 4, block: 64}
    - {dtype: complex64, n: 1..6, kernel: small, block: 64}
    - {dtype: complex64, n: 7..12, kernel: small, lanes: 4, block: 64}

    - {dtype: float32, n: 13..24, kernel: small, lanes: 8, block: 64}
    - {dtype: float32, n: 25..64, kernel: small, lanes: 32, block: 64}
    - {dtype: float32, n: 65..128, kernel: small, lanes: 32, groups: 4, block: 128}

    - {dtype: [float64, complex64], n: 13..20, kernel: small, lanes: 8, block: 64}
    - {dtype: [float64, complex64], n: 21..32, kernel: small, lanes: 32, block: 64}
    - {dtype: [float64, complex64], n: 33..48, kernel: small, lanes: 16, groups: 2, block: 64}
    - {dtype: [float64, complex64], n: 49..64, kernel: small, lanes: 32, groups: 2, block: 64}
    - {dtype: [float64, complex64], n: 65..90, kernel: small, lanes: 32, groups: 4, block: 128}
    - {dtype: float64, n: 91..96, kernel: small, lanes: 32, groups: 8, block: 256, registers: 128}

    - {dtype: complex128, n: 1..4, kernel: small, block: 64}
    - {dtype: complex128, n: 5..8, kernel: small, lanes: 4, block: 64}
    - {dtype: complex128, n: 9..16, kernel: small, lanes: 16, block: 64}
    - {dtype: complex128, n: 17..32, kernel: small, lanes: 32, block: 64}
    - {dtype: complex128, n: 33..48, kernel: small, lanes: 16, groups: 4, block: 64}
    - {dtype: complex128, n: 49..64, kernel: small, lanes: 32, groups: 4, block: 128}

    # A row takes at most 128 of its thread's registers, and 64 in a block of 512.
    - {m: 1..8, n: 1..8, kernel: tall, lanes: 8, block: 64}
    - {m: 1..32, n: 1..32, kernel: tall, lanes: 32, block: 64}
    - {m: 1..64, n: 1..32, kernel: tall, lanes: 32, groups: 2, block: 64}
    - {m: 1..128, n: 1..32, kernel: tall, lanes: 32, groups: 4, block: 128}
    - {m: 1..256, n: 1..32, kernel: tall, lanes: 32, groups: 8, block: 256}
    - {m: 1..512, n: 1..16, kernel: tall, lanes: 32, groups: 16, block: 512}
    - {dtype: [float32, float64, complex64], m: 1..128, n: 33..64, kernel: tall,
       lanes: 32, groups: 4, block: 128}
    - {dtype: [float32, float64, complex64], m: 1..256, n: 33..64, kernel: tall,
       lanes: 32, groups: 8, block: 256}
    - {dtype: [float64, complex64], m: 1..512, n: 17..32, kernel: tall,
       lanes: 32, groups: 16, block: 512}
    - {dtype: float32, m: 1..512, n: 17..64, kernel: tall, lanes: 32, groups: 16, block: 512}

    - {dtype: [complex64, complex128], m: 1..96, n: 1..256,
       kernel: slabs, lanes: 32, groups: 4, block: 128, registers: 128}
    - {dtype: [float64, complex64, complex128], m: 1..128, n: 1..256,
       kernel: slabs, lanes: 32, groups: 4, block: 128, registers: 128}
    - {dtype: complex128, m: 1..256, n: 1..256,
       kernel: slabs, lanes: 32, groups: 8, block: 256, registers: 128}
    - {dtype: [float32, float64, complex64], m: 1..192, n: 1..256,
       kernel: slabs, lanes: 32, groups: 4, block: 128, registers: 128}
    - {dtype: [float32, float64, complex64], m: 1..256, n: 1..256,
       kernel: slabs, lanes: 32, groups: 4, block: 128, registers: 128}
    - {kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu:
    - {n: 1..64, kernel: small, simd: true}
    - {kernel: blocked}
buckets:
  gpu:
    # With the order before it listed too, an instance has no padding code to slow it.
    small: [1..32, 36, 40, 47, 48, 56, 63, 64, 72, 80, 95, 96, 112, 127, 128]
    tall: [4, 8, 12, 16, 24, 32, 48, 64]
  cpu:
    small: [1..8, 12, 16, 20, 24, 32, 48, 64]
c: {follows: rocsolver}
