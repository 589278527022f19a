format: 1
name: eigvalsh
doc: Eigenvalues of a Hermitian matrix.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/eigh.hpp
options:
  uplo:
    letters: [L, U]
    doc: Whether a holds the lower or the upper triangle. The other is not used.
operands:
  a:
    type: in T[n, n]
    triangle: [uplo]
    doc: The matrix's triangle.
  out:
    type: out real[n]
    doc: The eigenvalues, in increasing order.
  info:
    type: out int32
    doc: 0, or how many off-diagonal entries were left when the iteration reached its cap.
limits: ["n <= 1024"]
kernels:
  small: {dim: {n: 1..8}, launch_bounds: 64}
  padded: {up_to: [n], launch_bounds: 128}
  large: {workspace_of: eigh, launch_bounds: 512}
  blocked:
    crew: true
    workspace:
      zt: T[n, n]
      lines: T[3, n]
      reals: real[n, 24]
    launch_bounds: 256
dispatch:
  gpu: eigh
  cpu: eigh
