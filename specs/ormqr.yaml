format: 1
name: ormqr
complex_name: unmqr
doc: Multiplies C by the Q of geqrf's reflectors, without forming it, to give op(Q) C or C op(Q).
dtypes: [float32, float64, complex64, complex128]
header: manymat/orgqr.hpp
options:
  side:
    letters: [L, R]
    doc: Whether op(Q) stands on the left or on the right.
  trans:
    letters: [N, T, C]
    doc: op(Q) is Q, its transpose or its conjugate transpose.
operands:
  a:
    type: in T[m, k]
    doc: The reflectors, as geqrf left them.
  tau:
    type: in T[min(m, k)]
    doc: Their factors.
  c:
    type: inout T[m, n]
    doc: C; overwritten by the product.
    transposed_if: {side: [R]}
kernels:
  padded: {up_to: [m], launch_bounds: 256}
  blocked:
    crew: true
    workspace:
      vt: T[min(m, k, 32), m]
      gram: T[min(m, k, 32), min(m, k, 32)]
      w: T[min(m, k, 32), n]
    launch_bounds: 256
dispatch:
  gpu:
    # Each group takes a column of C at a time.
    - {m: 1..8, n: 1..2, kernel: padded, lanes: 2, block: 64}
    - {m: 1..64, n: 1..2, kernel: padded, lanes: 16, block: 64}
    - {m: 1..8, n: 1..4096, kernel: padded, groups: 8, block: 64}
    - {m: 1..16, n: 1..4096, kernel: padded, lanes: 2, groups: 16, block: 64}
    - {m: 1..64, n: 1..4096, kernel: padded, lanes: 8, groups: 16, block: 128}
    - {m: 1..512, n: 1..8, kernel: padded, lanes: 32, groups: 2, block: 64}
    - {kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu:
    - {m: 1..256, n: 1..64, kernel: padded, simd: true}
    - {kernel: blocked}
c: {follows: rocsolver, sizes: [m, n, k], shape_of: c, limits: ["k <= m"], adjoint_only: trans}
