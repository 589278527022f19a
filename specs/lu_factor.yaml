format: 1
name: lu_factor
doc: getrf out of place, with pivots from 0.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/getrf.hpp
operands:
  a:
    type: in T[m, n]
    doc: The matrix.
  lu:
    type: out T[m, n]
    doc: Its factors.
    may_be: a
  piv:
    type: out int32[min(m, n)]
    doc: Row i was exchanged with row piv[i].
  info:
    type: out int32
    doc: 0, or the position of the first zero pivot, from 1. In a square matrix, one that is only
      rounding error is made 0.
kernels:
  small: {dim: {n: 1..128, m: n}, launch_bounds: 512}
  tall: {dim: {n: 1..64}, thread_each: m, pad: bound, launch_bounds: 512}
  slabs: {up_to: [m], launch_bounds: 256}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu: getrf
  cpu: getrf
