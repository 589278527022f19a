format: 1
name: svdvals
doc: Singular values.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/svd.hpp
operands:
  x:
    type: in T[m, n]
    doc: The matrix.
  out:
    type: out real[min(m, n)]
    doc: The singular values, in decreasing order.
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
      spare: real[min(m, n), 32]
    launch_bounds: 512
  blocked:
    crew: true
    workspace:
      wt: T[min(m, n), max(m, n)]
      lines: T[5, max(m, n)]
      reals: real[min(m, n), 24]
    launch_bounds: 256
dispatch:
  gpu: svd
  cpu: svd
