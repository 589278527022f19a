format: 1
name: geqrf
doc: QR factorization, A = Q R. Q is the product of the reflectors I - tau[k] v v^H, where v is 0
  above row k and 1 in it.
dtypes: [float32, float64, complex64, complex128]
header: manymat/geqrf.hpp
operands:
  a:
    type: inout T[m, n]
    doc: The matrix; overwritten by R and, below the diagonal, by the rest of each v.
  tau:
    type: out T[min(m, n)]
    doc: The reflectors' factors.
kernels:
  small:
    dim: {n: 1..16, m: 1..16}
    calls: padded
    pad: bound
    launch_bounds: 128
    knobs:
      lanes: [1, 2, 4, 8, 16, 32]
      groups: [1, 2, 4, 8, 16, 32]
      block: [32, 64, 128]
      registers: [0, 64, 80, 96, 128, 168]
  padded:
    up_to: [m, n]
    launch_bounds: 512
    knobs:
      lanes: [1, 2, 4, 8, 16, 32]
      groups: [1, 2, 4, 8, 16, 32]
      block: [32, 64, 128]
      registers: [0, 64, 80, 96, 128, 168]
  blocked:
    crew: true
    workspace:
      vt: T[min(m, n, 32), m]
      gram: T[min(m, n, 32), min(m, n, 32)]
      w: T[min(m, n, 32), n]
    launch_bounds: 256
dispatch:
  gpu:
    - {m: 1..4, n: 1..4, kernel: small, block: 64}
    - {dtype: [float32, float64, complex64], m: 1..8, n: 1..8, kernel: small, block: 64}
    - {dtype: float32, m: 1..12, n: 1..12, kernel: small, groups: 4, block: 64}
    - {dtype: [float32, float64, complex64], m: 1..16, n: 1..16, kernel: small,
       lanes: 2, groups: 4, block: 64}
    - {dtype: complex128, m: 1..8, n: 1..8, kernel: small, lanes: 2, groups: 4, block: 64}
    - {dtype: complex128, m: 1..16, n: 1..16, kernel: small, lanes: 4, groups: 4, block: 64}

    - {m: 1..32, n: 1..8, kernel: padded, lanes: 4, groups: 4, block: 64}
    - {m: 1..64, n: 1..8, kernel: padded, lanes: 8, groups: 4, block: 64}
    - {m: 1..256, n: 1..8, kernel: padded, lanes: 16, groups: 8, block: 128}
    - {dtype: [float32, float64, complex64], m: 1..1024, n: 1..8, kernel: padded,
       lanes: 32, groups: 8, block: 256}

    - {dtype: [float32, float64, complex64], m: 1..24, n: 1..24, kernel: padded,
       lanes: 4, groups: 4, block: 64}
    - {dtype: [float32, float64, complex64], m: 1..32, n: 1..32, kernel: padded,
       lanes: 4, groups: 8, block: 64}
    - {dtype: [float32, float64, complex64], m: 1..48, n: 1..48, kernel: padded,
       lanes: 8, groups: 8, block: 64}
    - {dtype: [float32, float64, complex64], m: 1..64, n: 1..64, kernel: padded,
       lanes: 8, groups: 16, block: 128}
    - {dtype: float32, m: 1..96, n: 1..96, kernel: padded, lanes: 8, groups: 16, block: 128}
    - {dtype: [float64, complex64], m: 1..96, n: 1..96, kernel: padded,
       lanes: 8, groups: 32, block: 256}
    - {dtype: [float32, float64, complex64], m: 1..128, n: 1..128, kernel: padded,
       lanes: 8, groups: 32, block: 256}
    - {dtype: complex128, m: 1..32, n: 1..32, kernel: padded, lanes: 8, groups: 8, block: 64}
    - {dtype: complex128, m: 1..48, n: 1..48, kernel: padded, lanes: 8, groups: 16, block: 128}
    - {dtype: complex128, m: 1..64, n: 1..64, kernel: padded, lanes: 16, groups: 16, block: 256}
    - {dtype: complex128, m: 1..96, n: 1..96, kernel: padded, lanes: 16, groups: 16, block: 256}
    - {dtype: float32, m: 1..256, n: 1..16, kernel: padded, lanes: 16, groups: 4, block: 64}
    - {dtype: [float64, complex64], m: 1..256, n: 1..16, kernel: padded,
       lanes: 16, groups: 8, block: 128}
    - {m: 1..256, n: 1..32, kernel: padded, lanes: 32, groups: 8, block: 256}
    # With two blocks to a multiprocessor, these would spill so much that they are slower.
    - {dtype: complex128, kernel: blocked, lanes: 32, groups: 8, block: 256}
    - {dtype: [float32, float64, complex64], kernel: blocked,
       lanes: 32, groups: 8, block: 256, registers: 128}
  cpu:
    - {m: 1..8, n: 1..8, kernel: small, simd: true}
    - {m: 1..64, n: 1..64, kernel: padded, simd: true}
    - {m: 1..1024, n: 1..8, kernel: padded, simd: true}
    - {kernel: blocked}
buckets: getrf
c: {follows: rocsolver, ptr_batched: true}
