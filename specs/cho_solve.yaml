format: 1
name: cho_solve
doc: potrs out of place.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/potrs.hpp
options:
  uplo:
    letters: [L, U]
    doc: Whether c holds the lower or the upper triangle. The other is not used.
operands:
  c:
    type: in T[n, n]
    triangle: [uplo]
    doc: The Cholesky factor.
  b:
    type: in T[n, nrhs?]
    doc: The right-hand sides.
  out:
    type: out T[n, nrhs]
    doc: The solutions.
    may_be: b
  info:
    type: out int32
    doc: 0, or the position of the first zero on the factor's diagonal, from 1.
kernels:
  small: {dim: {n: 1..64}, special: {nrhs: 1}, launch_bounds: 512}
  sides: {up_to: [n], launch_bounds: 256}
  streamed: {launch_bounds: 32}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu: getrs
  cpu: getrf
