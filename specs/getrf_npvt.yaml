format: 1
name: getrf_npvt
doc: LU factorization without pivoting, A = L U. Stable only for matrices that need none, such as
  diagonally dominant ones.
dtypes: [float32, float64, complex64, complex128]
header: manymat/getrf.hpp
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
  slabs: {up_to: [m], launch_bounds: 256}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu: getrf
  cpu: getrf
buckets: getrf
c: {follows: rocsolver}
