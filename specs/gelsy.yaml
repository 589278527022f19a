format: 1
name: gelsy
doc: lstsq without the singular values.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/lstsq.hpp
operands:
  rcond:
    type: in T
    doc: Singular values up to its magnitude times the largest count as 0. If it is negative, so do
      those that the rounding of a's entries could account for.
    default: 0
  a:
    type: in T[m, n]
    doc: The matrix.
  b:
    type: in T[m, nrhs?]
    doc: The right-hand sides.
  x:
    type: out T[n, nrhs]
    doc: The solutions.
  residuals:
    type: out real[nrhs]
    doc: The squared norm of each column of A X - B.
  rank:
    type: out int32
    doc: How many singular values count.
  info:
    type: out int32
    doc: 0, unless the iteration reached its cap.
limits: ["min(m, n) <= 1024"]
kernels:
  small: {dim: {n: 1..4, m: 1..4}, special: {nrhs: 1}, calls: padded, launch_bounds: 64}
  narrow: {dim: {n: 1..8}, up_to: [m], launch_bounds: 128}
  padded: {up_to: [m, n], launch_bounds: 256}
  streamed: {up_to: [m, n], launch_bounds: 64}
  streamed_tall: {up_to: [n], workspace_of: lstsq, launch_bounds: 32}
  tall: {up_to: [n], workspace_of: lstsq, launch_bounds: 256}
  large: {workspace_of: svd, launch_bounds: 512}
  blocked: {crew: true, workspace_of: lstsq, launch_bounds: 256}
dispatch:
  gpu: lstsq
  cpu: lstsq
