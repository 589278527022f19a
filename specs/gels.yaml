format: 1
name: gels
doc: Solves op(A) X = B for an A of full rank. With more equations than unknowns X is the least-
  squares solution, and with fewer the one of least norm.
dtypes: [float32, float64, complex64, complex128]
header: manymat/gels.hpp
options:
  trans:
    letters: [N, T, C]
    doc: op(A) is A, its transpose or its conjugate transpose.
operands:
  a:
    type: inout T[m, n]
    doc: The matrix; overwritten by its QR factors or, if m < n, its LQ factors. Near the
      ends of the range they are those of a multiple of it.
  b:
    type: inout T[max(m, n), nrhs?]
    doc: B in its first rows; overwritten by X in its first rows. Below a least-squares solution
      lies a vector with the residual's norm. All NaN if the triangular factor's diagonal holds a
      zero or is not finite.
  info:
    type: out int32
    doc: 0, or the position of the first zero on that diagonal, from 1.
kernels:
  small: {dim: {n: 1..16, m: 1..16}, special: {nrhs: 1}, calls: padded, pad: bound, launch_bounds: 128}
  padded: {up_to: [m, n], launch_bounds: 512}
  blocked:
    crew: true
    workspace:
      tau: T[min(m, n)]
      vt: T[min(m, n, 32), max(m, n)]
      gram: T[min(m, n, 32), min(m, n, 32)]
      w: T[min(m, n, 32), max(m, n, nrhs)]
    launch_bounds: 256
dispatch:
  gpu: geqrf
  cpu: geqrf
buckets: getrf
c: {follows: rocsolver, adjoint_only: trans}
