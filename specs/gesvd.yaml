format: 1
name: gesvd
doc: Finds the singular value decomposition A = U S Vh, or some of it.
dtypes: [float32, float64, complex64, complex128]
header: manymat/svd.hpp
options:
  left_svect:
    letters: [S, A, O, N]
    doc: Whether U has just the singular vectors, or all m columns; or the singular vectors
      overwrite the first columns of a; or none is found.
  right_svect:
    letters: [S, A, O, N]
    doc: The same for the rows of Vh.
refuses:
  - {left_svect: O, right_svect: O}
operands:
  a:
    type: inout T[m, n]
    doc: The matrix. It changes only where vectors overwrite it.
  s:
    type: out real[min(m, n)]
    doc: The singular values, in decreasing order. Like the vectors, they are NaN if a is not finite
      or info is not 0.
  u:
    type: out T[m, min(m, n)]
    shape_if: {left_svect: {A: "[m, m]", O: "[0, 0]", N: "[0, 0]"}}
    doc: The left singular vectors, as columns.
  vh:
    type: out T[min(m, n), n]
    shape_if: {right_svect: {A: "[n, n]", O: "[0, 0]", N: "[0, 0]"}}
    doc: The conjugates of the right ones, as rows.
  info:
    type: out int32
    doc: 0, unless the iteration reached its cap.
limits: ["min(m, n) <= 1024"]
kernels:
  padded: {up_to: [m, n], launch_bounds: 256}
  large: {workspace_of: svd, launch_bounds: 512}
  blocked: {crew: true, workspace_of: svd, launch_bounds: 256}
dispatch:
  gpu:
    - svd.padded
    - svd.blocked
  cpu:
    - svd.padded
    - svd.large
c: {follows: rocsolver, strided: [u, vh], unused: [e, fast_alg]}
