format: 1
name: getri_outofplace
doc: The inverse of a matrix, from its LU factors, which are kept.
dtypes: [float32, float64, complex64, complex128]
header: manymat/getri.hpp
operands:
  a:
    type: in T[n, n]
    doc: The factors from getrf.
  ipiv:
    type: in int32[n]
    doc: The row exchanges from getrf.
  c:
    type: out T[n, n]
    doc: The inverse, or NaN where info is not 0.
    may_be: a
  info:
    type: out int32
    doc: 0, the position of the first zero on U's diagonal (from 1), or -2 for a pivot out of range.
kernels:
  small: {dim: {n: 1..128}, pad: identity, launch_bounds: 512}
  blocked: {crew: true, workspace: {lu: "T[n, n]"}, launch_bounds: 256}
dispatch:
  gpu: getri
  cpu: getrf
buckets: getrf
c: {follows: rocsolver}
