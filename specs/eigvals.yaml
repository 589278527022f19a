format: 1
name: eigvals
doc: Eigenvalues of a general matrix.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/eig.hpp
operands:
  a:
    type: in T[n, n]
    doc: The matrix.
  out:
    type: out complex[n]
    doc: The eigenvalues. A real matrix's conjugate pairs are neighbours.
  info:
    type: out int32
    doc: 0, or how many eigenvalues were left when the iteration reached its cap.
limits: ["n <= 512"]
kernels:
  small: {dim: {n: 1..8}, calls: padded, launch_bounds: 64}
  padded: {up_to: [n], launch_bounds: 64}
  large: {workspace: {ht: "T[n, n]"}, launch_bounds: 256}
dispatch:
  gpu: eig
  cpu: eig
