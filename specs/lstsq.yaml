format: 1
name: lstsq
doc: The X of least norm among those that make A X - B least.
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
  s:
    type: out real[min(m, n)]
    doc: The singular values, in decreasing order.
  info:
    type: out int32
    doc: 0, unless the iteration reached its cap.
limits: ["min(m, n) <= 1024"]
kernels:
  small: {dim: {n: 1..4, m: 1..4}, special: {nrhs: 1}, calls: padded, launch_bounds: 64}
  narrow:
    dim: {n: 1..8}
    up_to: [m]
    launch_bounds: 128
    knobs:
      lanes: [2, 4, 8, 16, 32]
      groups: [1, 2, 4]
      block: [32, 64, 128]
      registers: [0, 96, 128, 168]
  padded: {up_to: [m, n], launch_bounds: 256}
  streamed: {up_to: [m, n], launch_bounds: 64}
  streamed_tall:
    up_to: [n]
    workspace:
      wt: T[min(m, n), max(m, n)]
      vt: T[min(m, n), min(m, n)]
    launch_bounds: 32
  tall:
    up_to: [n]
    workspace:
      wt: T[min(m, n), max(m, n)]
      vt: T[min(m, n), min(m, n)]
      bt: T[nrhs, m]
    launch_bounds: 256
  large: {workspace_of: svd, launch_bounds: 512}
  blocked:
    crew: true
    workspace_of: svd
    workspace:
      left: T[min(m, n), max(m, n)]
      right: T[min(m, n), min(m, n)]
      spare: real[min(m, n), 32]
      sides: T[nrhs, max(m, n)]
      weights: T[nrhs, min(m, n)]
      products: T[min(m, n, 32), max(m, n, nrhs)]
    launch_bounds: 256
dispatch:
  gpu:
    - svd.small

    - {m: 17..64, n: 9..16, nrhs: 1, kernel: streamed, lanes: 16, block: 32}
    - {dtype: [float32, float64, complex64], m: 33..64, n: 17..32, nrhs: 1, kernel: streamed,
       lanes: 32, block: 32}
    - {m: 65..1024, n: 9..16, nrhs: 1, kernel: streamed_tall, lanes: 32, block: 32}
    - {m: 65..1024, n: 17..32, nrhs: 1, kernel: streamed_tall, lanes: 32, block: 32}

    # Each thread has up to 64 words of A. One group needs no shared memory to pass reflectors on.
    - {dtype: float32, m: 5..16, n: 1..4, kernel: narrow, lanes: 2, block: 64, registers: 128}
    - {dtype: [float64, complex64], m: 5..16, n: 1..4, kernel: narrow,
       lanes: 2, block: 32, registers: 168}
    - {dtype: float32, m: 8..32, n: 1..8, kernel: narrow, lanes: 4, block: 64, registers: 128}
    - {dtype: float32, m: 8..64, n: 1..8, kernel: narrow, lanes: 8, block: 64, registers: 128}
    - {dtype: float32, m: 8..128, n: 1..8, kernel: narrow, lanes: 16, block: 64, registers: 128}
    - {dtype: float32, m: 8..256, n: 1..8, kernel: narrow, lanes: 32, block: 64, registers: 128}
    - {dtype: [float64, complex64], m: 8..32, n: 1..8, kernel: narrow,
       lanes: 8, block: 64, registers: 168}
    # Twice as many, where Jacobi's rotations of R would leave most of a larger team idle.
    - {dtype: float64, m: 33..64, n: 1..7, kernel: narrow, lanes: 8, block: 32, registers: 255}
    - {dtype: float64, m: 65..112, n: 1..6, kernel: narrow, lanes: 16, block: 32, registers: 168}
    - {dtype: [float64, complex64], m: 8..64, n: 1..8, kernel: narrow,
       lanes: 16, block: 64, registers: 168}
    - {dtype: float64, m: 65..128, n: 1..6, kernel: narrow, lanes: 32, block: 64, registers: 128}
    - {dtype: [float64, complex64], m: 8..128, n: 1..8, kernel: narrow,
       lanes: 32, block: 64, registers: 168}

    - {dtype: [float32, float64, complex64], m: 1..8, n: 1..8, kernel: padded, groups: 4, block: 32}
    - {dtype: complex128, m: 1..8, n: 1..8, kernel: padded, lanes: 2, groups: 4, block: 64}
    - {dtype: complex128, m: 1..64, n: 1..8, kernel: padded, lanes: 8, groups: 4, block: 64}
    - {dtype: [float32, float64, complex64], m: 1..8, n: 1..64, kernel: padded,
       lanes: 8, groups: 4, block: 64}
    - {dtype: complex128, m: 1..8, n: 1..64, kernel: padded,
       lanes: 8, groups: 4, block: 64, registers: 255}
    - {dtype: float32, m: 1..16, n: 1..16, kernel: padded, lanes: 2, groups: 8, block: 64}
    - {dtype: [float64, complex64, complex128], m: 1..16, n: 1..16, kernel: padded,
       lanes: 4, groups: 8, block: 64}
    - {dtype: [float32, float64, complex64], m: 16..64, n: 1..16, kernel: padded,
       lanes: 4, groups: 8, block: 64}
    - {dtype: float32, m: 1..32, n: 1..32, kernel: padded, lanes: 4, groups: 16, block: 64}
    - {dtype: [float64, complex64], m: 1..32, n: 1..32, kernel: padded,
       lanes: 4, groups: 16, block: 64, registers: 168}
    - {dtype: complex128, m: 1..32, n: 1..32, kernel: padded, lanes: 8, groups: 16, block: 128}
    - {dtype: [float32, float64], m: 32..64, n: 1..32, kernel: padded,
       lanes: 4, groups: 16, block: 64}
    - {dtype: complex64, m: 32..64, n: 1..32, kernel: padded,
       lanes: 4, groups: 16, block: 64, registers: 255}
    - {dtype: float32, m: 1..48, n: 1..48, kernel: padded,
       lanes: 8, groups: 24, block: 192, registers: 168}
    - {dtype: [float64, complex64, complex128], m: 1..48, n: 1..48, kernel: padded,
       lanes: 8, groups: 24, block: 192}
    - {m: 1..64, n: 1..64, kernel: padded, lanes: 8, groups: 32, block: 256}

    - {m: 65..2048, n: 1..8, kernel: tall, lanes: 32, block: 32, registers: 168}
    - {m: 65.., n: 1..8, kernel: tall, lanes: 32, groups: 4, block: 128, registers: 168}
    - {m: 65.., n: 9..16, kernel: tall, lanes: 16, groups: 8, block: 128}
    - {m: 65.., n: 17..32, kernel: tall, lanes: 16, groups: 16, block: 256, registers: 128}
    - {m: 1..16, kernel: large, lanes: 32, groups: 4, block: 128}
    - svd.blocked
  cpu:
    - svd.small
    - svd.padded
    - {m: 65.., n: 1..32, kernel: tall}
    - {kernel: blocked}
