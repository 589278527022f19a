format: 1
name: eig
doc: Eigenvalues and right eigenvectors of a general matrix.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/eig.hpp
operands:
  a:
    type: in T[n, n]
    doc: The matrix.
  w:
    type: out complex[n]
    doc: The eigenvalues. A real matrix's conjugate pairs are neighbours.
  v:
    type: out complex[n, n]
    doc: The eigenvectors, as columns of length 1.
  info:
    type: out int32
    doc: 0, or how many eigenvalues were left when the iteration reached its cap.
limits: ["n <= 512"]
kernels:
  small: {dim: {n: 1..8}, calls: padded, launch_bounds: 64}
  padded: {up_to: [n], launch_bounds: 64}
  large: {workspace: {ht: "T[n, n]", zt: "T[n, n]"}, launch_bounds: 256}
dispatch:
  gpu:
    # Each row's two matrices fit in shared memory.
    - {n: 1..3, kernel: small, block: 32}
    - {dtype: float32, n: 4, kernel: small, block: 32}
    - {dtype: [float64, complex64, complex128], n: 1..4, kernel: padded, block: 32}
    - {dtype: [float32, float64, complex64], n: 1..6, kernel: padded, block: 32}
    - {dtype: float32, n: 1..8, kernel: padded, block: 32}
    - {dtype: float64, n: 1..8, kernel: padded, lanes: 2, block: 32}
    - {dtype: [complex64, complex128], n: 1..8, kernel: padded, lanes: 4, block: 32}
    - {dtype: [float32, float64, complex64], n: 1..12, kernel: padded, lanes: 4, block: 32}
    - {n: 1..16, kernel: padded, lanes: 8, block: 32}
    - {dtype: [float32, float64], n: 1..20, kernel: padded, lanes: 8, block: 32}
    - {dtype: float32, n: 1..24, kernel: padded, lanes: 8, block: 32}
    - {dtype: [float64, complex64, complex128], n: 1..24, kernel: padded, lanes: 32, block: 32}
    - {n: 1..32, kernel: padded, lanes: 32, block: 32}
    - {dtype: float32, n: 1..64, kernel: padded, lanes: 32, groups: 2, block: 64}
    - {kernel: large, lanes: 32, groups: 2, block: 64}
  cpu:
    - {n: 1..8, kernel: small}
    - {n: 1..64, kernel: padded}
    - {kernel: large}
