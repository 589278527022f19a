format: 1
name: getri_npvt
doc: The inverse of a matrix, from its LU factors without pivoting.
dtypes: [float32, float64, complex64, complex128]
header: manymat/getri.hpp
operands:
  a:
    type: inout T[n, n]
    doc: The factors from getrf_npvt; overwritten by the inverse where info is 0.
  info:
    type: out int32
    doc: 0, or the position of the first zero pivot, from 1.
kernels:
  small: {dim: {n: 1..128}, pad: identity, launch_bounds: 512}
  blocked: {crew: true, workspace: {lu: "T[n, n]"}, launch_bounds: 256}
dispatch:
  gpu: getri
  cpu: getrf
buckets: getrf
c: {follows: rocsolver}
