format: 1
name: inv
doc: The inverse of a matrix.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/inv.hpp
operands:
  a:
    type: in T[n, n]
    doc: The matrix.
  out:
    type: out T[n, n]
    doc: The inverse, or NaN where A is singular or not finite.
    may_be: a
  info:
    type: out int32
    doc: 0, or the position of the first zero pivot, from 1.
kernels:
  small: {dim: {n: 1..128}, launch_bounds: 512}
  blocked: {crew: true, workspace: {lu: "T[n, n]", piv: "int32[n]"}, launch_bounds: 256}
dispatch:
  gpu: [getrf.small, getrf.blocked]
  cpu: getrf
