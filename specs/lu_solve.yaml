format: 1
name: lu_solve
doc: getrs out of place, with pivots from 0.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/getrs.hpp
options:
  trans:
    letters: [N, T, C]
    doc: Solve with A, its transpose or its conjugate transpose.
operands:
  lu:
    type: in T[n, n]
    doc: The factors from lu_factor.
  piv:
    type: in int32[n]
    doc: Its row exchanges.
  b:
    type: in T[n, nrhs?]
    doc: The right-hand sides.
  out:
    type: out T[n, nrhs]
    doc: The solutions.
    may_be: b
  info:
    type: out int32
    doc: 0, the position of the first zero on U's diagonal (from 1), or -2 for a pivot out of range.
kernels:
  small: {dim: {n: 1..64}, special: {nrhs: 1}, launch_bounds: 512}
  sides: {up_to: [n], launch_bounds: 256}
  streamed: {launch_bounds: 32}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu: getrs
  cpu: getrf
