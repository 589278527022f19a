format: 1
name: posv
doc: Factors a Hermitian positive definite A as potrf does, and solves A X = B.
dtypes: [float32, float64, complex64, complex128]
header: manymat/posv.hpp
options:
  uplo:
    letters: [L, U]
    doc: Whether a holds the lower or the upper triangle. The other is not used.
operands:
  a:
    type: inout T[n, n]
    triangle: [uplo]
    doc: A's triangle; overwritten by the factor.
  b:
    type: inout T[n, nrhs?]
    doc: The right-hand sides; overwritten by X if `info` is 0.
  info:
    type: out int32
    doc: 0, or the order of the first leading block that is not positive definite and finite.
kernels:
  small: {dim: {n: 1..64}, special: {nrhs: 1}, calls: padded, pad: identity, launch_bounds: 128}
  padded: {up_to: [n], launch_bounds: 512}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    # A team takes only a few right-hand sides at a time.
    - {nrhs: 4097.., kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
    - potrf.small
    - potrf.padded
    - {dtype: float32, n: 1..128, kernel: padded, lanes: 8, groups: 16, block: 128, registers: 168}
    - {dtype: float32, n: 1..192, kernel: padded, lanes: 16, groups: 16, block: 256, registers: 128}
    - {dtype: float32, n: 1..256, kernel: padded, lanes: 16, groups: 32, block: 512}
    - {dtype: [float64, complex64], n: 1..128, kernel: padded, lanes: 8, groups: 16, block: 128}
    - {dtype: [float64, complex64], n: 1..192, kernel: padded, lanes: 16, groups: 32, block: 512}
    - {dtype: complex128, n: 1..128, kernel: padded, lanes: 16, groups: 16, block: 256}
    - potrf.blocked
  cpu: potrf
buckets: getrf
c: {follows: rocsolver}
