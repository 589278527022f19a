format: 1
name: lu_balanced
doc: One factorization for several solves and determinants, as a fused function needs it.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/det.hpp
operands:
  a:
    type: in T[n, n]
    doc: The matrix.
  lu:
    type: out T[n, n]
    doc: The factors of diag(scales) A.
    may_be: a
  piv:
    type: out int32[n]
    doc: Their row exchanges, from 0.
  scales:
    type: out real[n]
    doc: Powers of two, by which a right-hand side must be multiplied too. NaN where A is singular
      or not finite.
  det:
    type: out T
    doc: A's determinant.
  sign:
    type: out T
    doc: Its sign.
  logabsdet:
    type: out real
    doc: The logarithm of its modulus.
  info:
    type: out int32
    doc: As for solve.
limits: ["1 <= n", "n <= 64"]
kernels:
  small: {dim: {n: 1..128}, launch_bounds: 512}
dispatch:
  gpu: [getrf.small]
  cpu: [getrf.small]
