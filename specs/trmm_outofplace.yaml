format: 1
name: trmm_outofplace
doc: C = alpha op(A) B, or C = alpha B op(A), for a triangular A.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/trmm.hpp
options:
  side:
    letters: [L, R]
    doc: Whether op(A) stands on the left or on the right.
  uplo:
    letters: [L, U]
    doc: Whether A is the lower or the upper triangle of a. The other is not used.
  trans:
    letters: [N, T, C]
    doc: op(A) is A, its transpose or its conjugate transpose.
  diag:
    letters: [N, U]
    doc: With U, the diagonal counts as 1 and is not used.
operands:
  alpha:
    type: in T
    default: 1
    doc: Where it is 0, so is the result, whatever a and b hold.
  a:
    type: in T[n, n]
    triangle: [uplo, diag]
    ignored_if_zero: alpha
    doc: The triangular matrix.
  b:
    type: in T[n, k]
    ignored_if_zero: alpha
    transposed_if: {side: [R]}
    doc: The other factor.
  c:
    type: out T[n, k]
    transposed_if: {side: [R]}
    doc: The product. It may be B itself.
    may_be: b
kernels:
  small: {dim: {n: 1..16}, launch_bounds: 64}
  lanes: {thread_each: n, launch_bounds: 128}
  blocked: {crew: true, launch_bounds: 256}
dispatch:
  gpu: trmm
  cpu: trmm
c: {follows: rocblas, names: ["?trmm"], sizes: [m, n], shape_of: b, idle_if_zero: [m, n]}
