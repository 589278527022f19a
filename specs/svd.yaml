format: 1
name: svd
doc: The thin singular value decomposition, A = U S Vh.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/svd.hpp
operands:
  a:
    type: in T[m, n]
    doc: The matrix.
  u:
    type: out T[m, min(m, n)]
    doc: The left singular vectors, as columns.
  s:
    type: out real[min(m, n)]
    doc: The singular values, in decreasing order.
  vh:
    type: out T[min(m, n), n]
    doc: The conjugates of the right ones, as rows.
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
  gpu:
    - {dtype: complex128, m: 1..4, n: 1..4, kernel: small, groups: 2, block: 32}
    - {dtype: [float32, float64, complex64], m: 1..4, n: 1..4, kernel: small, block: 32}

    # A group holds two columns of the upright matrix, and two of V.
    - {dtype: [float32, float64, complex64], m: 1..8, n: 1..8, kernel: padded, groups: 4, block: 64}
    - {dtype: complex128, m: 1..8, n: 1..8, kernel: padded, lanes: 2, groups: 4, block: 64}
    - {m: 1..64, n: 1..8, kernel: padded, lanes: 8, groups: 4, block: 64}
    - {m: 1..8, n: 1..64, kernel: padded, lanes: 8, groups: 4, block: 64}
    - {m: 1..256, n: 1..8, kernel: padded, lanes: 32, groups: 4, block: 128}
    - {dtype: [float32, float64], m: 1..1024, n: 1..8, kernel: padded,
       lanes: 32, groups: 4, block: 128}
    - {dtype: float32, m: 1..16, n: 1..16, kernel: padded, lanes: 2, groups: 8, block: 64}
    - {dtype: [float64, complex64, complex128], m: 1..16, n: 1..16, kernel: padded,
       lanes: 4, groups: 8, block: 64}
    - {m: 1..24, n: 1..24, kernel: padded, lanes: 8, groups: 12, block: 96, registers: 128}
    - {dtype: [float32, float64, complex64], m: 1..32, n: 1..32, kernel: padded,
       lanes: 4, groups: 16, block: 64}
    - {dtype: complex128, m: 1..32, n: 1..32, kernel: padded, lanes: 8, groups: 16, block: 128}
    - {m: 1..48, n: 1..48, kernel: padded, lanes: 8, groups: 24, block: 192}
    - {m: 1..64, n: 1..64, kernel: padded, lanes: 8, groups: 32, block: 256}
    - {kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu:
    - {m: 1..4, n: 1..4, kernel: small, simd: true}
    - {m: 1..24, n: 1..24, kernel: padded, simd: true}
    - {m: 1..1024, n: 1..8, kernel: padded, simd: true}
    - {kernel: large}
