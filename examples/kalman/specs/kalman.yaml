format: 1
name: kalman
doc: A Kalman filter's update, for the measurement z = H x + noise.
dtypes: [float32, float64]
header: kalman.hpp
operands:
  x: {type: "inout T[n]", doc: The state's mean.}
  p: {type: "inout T[n, n]", doc: Its covariance.}
  z: {type: "in T[m]", doc: The measurement.}
  h: {type: "in T[m, n]", doc: What it measures.}
  r: {type: "in T[m, m]", doc: Its noise's covariance.}
  info: {type: out int32, doc: "Not 0 if H P H' + R is singular; then x and p are NaN."}
limits: ["1 <= n", "n <= 8", "1 <= m", "m <= 4"]
kernels:
  update:
    dim: {n: 1..8, m: 1..4}
    launch_bounds: 64
    knobs: {block: [32, 64], simd: [false, true]}
dispatch:
  gpu:
    - {n: 1..8, m: 1..4, kernel: update, block: 32}
  cpu:
    - {n: 1..8, m: 1..4, kernel: update, simd: true}
