format: 1
name: svd_full
doc: The singular value decomposition with square factors.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/svd.hpp
operands:
  a:
    type: in T[m, n]
    doc: The matrix.
  u:
    type: out T[m, m]
    doc: Unitary.
  s:
    type: out real[min(m, n)]
    doc: The singular values, in decreasing order.
  vh:
    type: out T[n, n]
    doc: Unitary.
  info:
    type: out int32
    doc: 0, unless the iteration reached its cap.
limits: ["min(m, n) <= 1024"]
kernels:
  small: {dim: {n: 1..4, m: 1..4}, calls: padded, launch_bounds: 64}
  padded: {up_to: [m, n], launch_bounds: 256}
  large: {workspace_of: svd, launch_bounds: 512}
  blocked: {crew: true, workspace_of: svd, launch_bounds: 256}
dispatch:
  gpu: svd
  cpu: svd
