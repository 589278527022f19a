format: 1
name: getf2_npvt
doc: LU factorization of a panel without pivoting, A = L U. For large matrices getrf_npvt is faster.
dtypes: [float32, float64, complex64, complex128]
header: manymat/getf2.hpp
operands:
  a:
    type: inout T[m, n]
    doc: The matrix; overwritten by U and, below the diagonal, by L without its unit diagonal.
  info:
    type: out int32
    doc: 0, or the position of the first zero pivot, from 1.
kernels:
  small: {dim: {n: 1..128, m: n}, pad: identity, launch_bounds: 512}
  tall: {dim: {n: 1..64}, thread_each: m, pad: bound, launch_bounds: 512}
  panel: {launch_bounds: 256}
  columns: {crew: true, launch_bounds: 256}
dispatch:
  gpu: getf2
  cpu: getf2
buckets: getrf
c: {follows: rocsolver}
