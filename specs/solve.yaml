format: 1
name: solve
doc: Solves A X = B without keeping the factors.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/gesv.hpp
operands:
  a:
    type: in T[n, n]
    doc: The matrix.
  b:
    type: in T[n, nrhs?]
    doc: The right-hand sides.
  out:
    type: out T[n, nrhs]
    doc: The solutions, or NaN where A is singular or not finite.
    may_be: b
  info:
    type: out int32
    doc: 0, or the position of the first zero pivot, from 1.
kernels:
  small: {dim: {n: 1..64}, special: {nrhs: 1}, launch_bounds: 512}
  general: {workspace: {lu: "T[n, n]", piv: "int32[n]"}, launch_bounds: 256}
dispatch:
  gpu:
    - {n: 1..4, kernel: small, block: 64}
    - {n: 5..8, kernel: small, lanes: 4, block: 64}
    - {n: 9..16, kernel: small, lanes: 8, groups: 2, block: 64}
    - {n: 17..32, kernel: small, lanes: 16, groups: 2, block: 64}
    - {n: 33..64, kernel: small, lanes: 16, groups: 8, block: 128}
    - {kernel: general, lanes: 32, groups: 8, block: 256}
  cpu:
    - {n: 1..32, kernel: small, simd: true}
    - {kernel: general}
