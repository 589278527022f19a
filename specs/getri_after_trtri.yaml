format: 1
name: getri_after_trtri
doc: The inverse of a matrix, from its LU factors with U already inverted.
dtypes: [float32, float64, complex64, complex128]
header: manymat/getri.hpp
operands:
  a:
    type: inout T[n, n]
    doc: The factors from getrf, after trtri with uplo U; overwritten by the inverse where info
      is 0.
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
    # getri's cap on the registers would make this one spill.
    - {dtype: float32, n: 66..96, kernel: small, lanes: 32, groups: 6, block: 192}
    - getri.small
    - getri.blocked
  cpu: getrf
buckets: getrf
