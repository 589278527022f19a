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
  large:
    workspace:
      wt: T[min(m, n), max(m, n)]
      vt: T[min(m, n), min(m, n)]
      spare: real[min(m, n), 32]
    launch_bounds: 512
  blocked:
    crew: true
    workspace:
      wt: T[min(m, n), max(m, n)]
      lines: T[5, max(m, n)]
      reals: real[min(m, n), 24]
      left_parts: T[min(m, n), min(m, n)]
      right_parts: T[min(m, n), min(m, n)]
      vt: T[min(m, n), min(m, n)]
      mix: T[min(m, n), min(m, n)]
      panel: T[min(m, n, 32), max(m, n)]
      gram: T[min(m, n, 32), min(m, n, 32)]
      products: T[min(m, n, 32), max(m, n)]
    launch_bounds: 256
dispatch:
  gpu: svd
  cpu: svd
