format: 1
name: getf2
doc: LU factorization of a panel with partial pivoting, A = P L U.
  For large matrices getrf is faster.
dtypes: [float32, float64, complex64, complex128]
header: manymat/getf2.hpp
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
  small: {dim: {n: 1..128, m: n}, pad: identity, launch_bounds: 512}
  tall: {dim: {n: 1..64}, thread_each: m, pad: bound, launch_bounds: 512}
  panel: {launch_bounds: 256}
  columns: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    - getrf.small
    - inv.small
    - getrf.tall
    - {m: 1..1024, n: 1..256, kernel: panel, lanes: 32, groups: 8, block: 256, registers: 128}
    - {kernel: columns, lanes: 32, groups: 8, block: 256}
  cpu:
    - getrf.small
    - {m: 1..1024, n: 1..256, kernel: panel}
    - {kernel: columns}
buckets: getrf
c: {follows: rocsolver}
