format: 1
name: potrs
doc: Solves A X = B with the Cholesky factor of A. X is NaN if the factor's diagonal holds a zero or
  is not finite.
dtypes: [float32, float64, complex64, complex128]
header: manymat/potrs.hpp
options:
  uplo:
    letters: [L, U]
    doc: Whether a holds the lower or the upper triangle. The other is not used.
operands:
  a:
    type: in T[n, n]
    triangle: [uplo]
    doc: The factor from potrf.
  b:
    type: inout T[n, nrhs?]
    doc: The right-hand sides; overwritten by X.
kernels:
  small: {dim: {n: 1..64}, special: {nrhs: 1}, pad: identity, launch_bounds: 512}
  sides: {up_to: [n], launch_bounds: 256}
  streamed: {launch_bounds: 32}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu: getrs
  cpu: getrf
buckets: getrf
c: {follows: rocsolver}
