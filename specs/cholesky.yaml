format: 1
name: cholesky
doc: potrf out of place.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/potrf.hpp
options:
  uplo:
    letters: [L, U]
    doc: Whether a holds the lower or the upper triangle. The other is not used.
operands:
  a:
    type: in T[n, n]
    triangle: [uplo]
    doc: A's triangle.
  out:
    type: out T[n, n]
    doc: The factor, with zeros in the other triangle; or NaN.
    may_be: a
  info:
    type: out int32
    doc: As for potrf, but a pivot that is only rounding error fails too; 0 if A is not finite.
kernels:
  small: {dim: {n: 1..64}, calls: padded, launch_bounds: 128}
  padded: {up_to: [n], launch_bounds: 512}
  slabs: {up_to: [n], launch_bounds: 256}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu: potrf
  cpu: potrf
