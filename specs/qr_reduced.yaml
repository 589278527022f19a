format: 1
name: qr_reduced
doc: QR factorization, with as many columns of Q as R needs.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/geqrf.hpp
operands:
  a:
    type: in T[m, n]
    doc: The matrix.
  q:
    type: out T[m, min(m, n)]
    doc: Orthonormal columns.
  r:
    type: out T[min(m, n), n]
    doc: R, with zeros below the diagonal.
kernels:
  small:
    dim: {n: 1..16, m: 1..16}
    calls: padded
    launch_bounds: 128
    knobs:
      lanes: [1, 2, 4, 8, 16, 32]
      groups: [1, 2, 4, 8, 16, 32]
      block: [32, 64, 128]
      registers: [0, 64, 80, 96, 128, 168]
  padded:
    up_to: [m, n]
    launch_bounds: 512
    knobs:
      lanes: [1, 2, 4, 8, 16, 32]
      groups: [1, 2, 4, 8, 16, 32]
      block: [32, 64, 128]
      registers: [0, 64, 80, 96, 128, 168]
  blocked:
    crew: true
    workspace:
      tau: T[min(m, n)]
      vt: T[min(m, n, 32), m]
      gram: T[min(m, n, 32), min(m, n, 32)]
      w: T[min(m, n, 32), n]
    launch_bounds: 256
dispatch:
  gpu:
    # With three matrices in shared memory, fewer problems fit in a block than for geqrf.
    - {m: 1..4, n: 1..4, kernel: small, block: 32}
    - {m: 1..8, n: 1..8, kernel: small, groups: 4, block: 32}
    - {m: 1..16, n: 1..16, kernel: small, lanes: 2, groups: 8, block: 32}
    - geqrf.padded
    - geqrf.blocked
  cpu: geqrf
