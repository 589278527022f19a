format: 1
name: syev
complex_name: heev
doc: Finds the eigenvalues of a Hermitian matrix, and perhaps its eigenvectors.
dtypes: [float32, float64, complex64, complex128]
header: manymat/eigh.hpp
options:
  evect:
    letters: [V, N]
    doc: Whether the vectors are found too, or not.
  uplo:
    letters: [L, U]
    doc: Whether a holds the lower or the upper triangle. The other is not used.
operands:
  a:
    type: inout T[n, n]
    triangle: [uplo]
    doc: The matrix's triangle. If the eigenvectors are found, they overwrite all of it, as columns.
  w:
    type: out real[n]
    doc: The eigenvalues, in increasing order. Like the vectors, they are NaN if a is not finite or
      info is not 0.
  info:
    type: out int32
    doc: 0, or how many off-diagonal entries were left when the iteration reached its cap.
limits: ["n <= 1024"]
kernels:
  small: {dim: {n: 1..8}, launch_bounds: 64}
  padded: {up_to: [n], launch_bounds: 128}
  large: {workspace_of: eigh, launch_bounds: 512}
  blocked: {crew: true, workspace_of: eigh, launch_bounds: 256}
dispatch:
  gpu: eigh
  cpu:
    - eigh.padded
    - eigh.large
c: {follows: rocsolver, unused: [e]}
