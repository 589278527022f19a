format: 1
name: gesv
doc: Factors A with partial pivoting and solves A X = B.
dtypes: [float32, float64, complex64, complex128]
header: manymat/gesv.hpp
operands:
  a:
    type: inout T[n, n]
    doc: The matrix; overwritten by its factors, as by getrf.
  ipiv:
    type: out int32[n]
    doc: The row exchanges, as from getrf.
  b:
    type: inout T[n, nrhs?]
    doc: The right-hand sides; overwritten by X where info is 0.
  info:
    type: out int32
    doc: 0, or the position of the first zero pivot, from 1.
kernels:
  small: {dim: {n: 1..128}, special: {nrhs: 1}, pad: identity, launch_bounds: 512}
  slabs: {up_to: [n], launch_bounds: 256}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    # A team takes only a few right-hand sides at a time.
    - {nrhs: 4097.., kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
    - {n: 65.., nrhs: 17.., kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
    - getrf.small
    - det.slabs
    - getrf.blocked
  cpu: getrf
buckets: getrf
c: {follows: rocsolver}
