format: 1
name: pinv
doc: The pseudo-inverse.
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
  out:
    type: out T[n, m]
    doc: Its pseudo-inverse.
  info:
    type: out int32
    doc: 0, unless the iteration reached its cap.
limits: ["min(m, n) <= 1024"]
kernels:
  small: {dim: {n: 1..4, m: 1..4}, calls: padded, launch_bounds: 64}
  narrow: {dim: {n: 1..8}, up_to: [m], launch_bounds: 128}
  padded: {up_to: [m, n], launch_bounds: 256}
  large: {workspace_of: svd, launch_bounds: 512}
  blocked:
    crew: true
    workspace_of: svd
    workspace:
      left: T[min(m, n), max(m, n)]
      right: T[min(m, n), min(m, n)]
      spare: real[min(m, n), 32]
    launch_bounds: 256
dispatch:
  gpu:
    - svd.small
    - lstsq.narrow
    - lstsq.padded
    - {dtype: [float64, complex64], m: 1..256, n: 1..8, kernel: padded,
       lanes: 32, groups: 4, block: 128}
    - {dtype: complex128, m: 1..256, n: 1..8, kernel: padded, lanes: 32, groups: 8, block: 256}
    - {dtype: [float32, float64], m: 1..1024, n: 1..8, kernel: padded,
       lanes: 32, groups: 8, block: 256}
    - {m: 65..128, n: 9..16, kernel: padded, lanes: 16, groups: 8, block: 128}
    - {m: 65..256, n: 9..16, kernel: padded, lanes: 32, groups: 8, block: 256}
    - {m: 65..128, n: 17..32, kernel: padded, lanes: 16, groups: 16, block: 256}
    - {dtype: [float32, float64, complex64], m: 65..256, n: 17..32, kernel: padded,
       lanes: 16, groups: 16, block: 256}
    - {m: 1..16, kernel: large, lanes: 32, groups: 4, block: 128}
    - {n: 1..16, kernel: large, lanes: 32, groups: 4, block: 128}
    - svd.blocked
  cpu:
    - svd.small
    - svd.padded
    - {kernel: blocked}
