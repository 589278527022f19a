format: 1
name: getri
doc: The inverse of a matrix, from its LU factors.
dtypes: [float32, float64, complex64, complex128]
header: manymat/getri.hpp
operands:
  a:
    type: inout T[n, n]
    doc: The factors from getrf; overwritten by the inverse where info is 0.
  ipiv:
    type: in int32[n]
    doc: The row exchanges from getrf.
  info:
    type: out int32
    doc: 0, the position of the first zero on U's diagonal (from 1), or -2 for a pivot out of range.
kernels:
  small: {dim: {n: 1..128}, pad: identity, launch_bounds: 512}
  blocked: {crew: true, workspace: {lu: "T[n, n]"}, launch_bounds: 256}
dispatch:
  gpu:
    # With inv's rows these are short of registers, and their speed varies with the compiler.
    - {dtype: float32, n: 64, kernel: small, lanes: 16, groups: 4, block: 64}
    - {dtype: float64, n: 29..32, kernel: small, lanes: 16, block: 64, registers: 200}
    - inv.small
    - inv.blocked
  cpu: getrf
buckets: getrf
c: {follows: rocsolver}
