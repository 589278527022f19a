format: 1
name: gemm
doc: C = alpha op(A) op(B) + beta C.
dtypes: [float32, float64, complex64, complex128]
header: manymat/gemm.hpp
options:
  transa:
    letters: [N, T, C]
    doc: op(A) is A, its transpose or its conjugate transpose.
  transb:
    letters: [N, T, C]
    doc: The same for op(B).
operands:
  alpha:
    type: in T
    default: 1
    doc: Where it is 0, what a and b hold does not matter.
  a:
    type: in T[m, k]
    ignored_if_zero: alpha
    transposed_if: {transa: [T, C]}
    doc: The left factor.
  b:
    type: in T[k, n]
    ignored_if_zero: alpha
    transposed_if: {transb: [T, C]}
    doc: The right factor.
  beta:
    type: in T
    default: 0
    doc: Where it is 0, what c held does not matter.
  c:
    type: inout T[m, n]
    ignored_if_zero: beta
    doc: C; overwritten by the result.
kernels:
  small: {dim: {n: 1..32, m: n, k: n}, launch_bounds: 128}
  vectors: {up_to: [k], launch_bounds: 128}
  direct: {launch_bounds: 128}
  pipelined: {crew: true, launch_bounds: 512}
  tiled: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    - {n: 1..2, kernel: small, block: 128}
    - {n: 3..4, kernel: small, lanes: 4, block: 128}
    - {n: 5..8, kernel: small, lanes: 4, groups: 2, block: 64}
    - {n: 9..16, kernel: small, lanes: 8, groups: 4, block: 64}
    - {dtype: [float32, float64, complex64], n: 17..32, kernel: small,
       lanes: 8, groups: 8, block: 64}

    - {m: 1..4, n: 1..4, kernel: direct, lanes: 2, groups: 2, block: 128}
    - {m: 1..8, n: 1..8, kernel: direct, lanes: 4, groups: 4, block: 128}
    - {m: 1..256, n: 1..2, k: 0..8, kernel: direct, groups: 16, block: 128}
    - {m: 9..256, n: 1..2, k: 9..32, kernel: vectors, lanes: 8, groups: 2, block: 128}
    - {m: 9..256, n: 1..2, k: 33..64, kernel: vectors, lanes: 32, groups: 2, block: 64}
    - {m: 9..256, n: 1..2, k: 65..128, kernel: vectors, lanes: 32, groups: 4, block: 128}
    - {m: 9..256, n: 1..2, k: 129..256, kernel: vectors, lanes: 32, groups: 4, block: 128}
    - {m: 1..2, n: 9..256, k: 1..32, kernel: vectors, lanes: 4, groups: 8, block: 128}
    - {m: 1..2, n: 9..256, k: 33..128, kernel: vectors, lanes: 8, groups: 16, block: 128}
    - {m: 1..32, n: 1..32, kernel: direct, lanes: 8, groups: 4, block: 128}

    # A group has 64 x 32 sums in float32, and fewer rows in the wider types. With matrix cores the
    # double types are bound by memory, so they take the largest tiles.
    - {dtype: float32, m: 9.., n: 9..64, k: 0..512, kernel: pipelined,
       lanes: 32, groups: 2, block: 64, registers: 168}
    - {dtype: float32, m: 9..64, n: 9.., k: 0..512, kernel: pipelined,
       lanes: 32, groups: 2, block: 64, registers: 168}
    - {dtype: [float32, complex64], m: 9.., n: 9.., k: 0..512, kernel: pipelined,
       lanes: 32, groups: 4, block: 128, registers: 168}
    - {dtype: float64, m: 65.., n: 65.., k: 0..512, kernel: pipelined,
       lanes: 32, groups: 16, block: 512, registers: 128}
    - {dtype: float64, m: 9.., n: 9.., k: 0..512, kernel: pipelined,
       lanes: 32, groups: 4, block: 128, registers: 128}
    - {dtype: complex128, m: 9.., n: 9.., k: 0..512, kernel: pipelined,
       lanes: 32, groups: 8, block: 256, registers: 128}
    - {kernel: tiled, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu:
    - {n: 1..8, kernel: small, simd: true}
    - {n: 1..4, kernel: direct}
    - {kernel: tiled}
c: {follows: rocblas, sizes: [m, n, k], idle_if_zero: [m, n]}
