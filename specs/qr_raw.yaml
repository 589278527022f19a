format: 1
name: qr_raw
doc: geqrf out of place.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/geqrf.hpp
operands:
  a:
    type: in T[m, n]
    doc: The matrix.
  h:
    type: out T[m, n]
    doc: R and the reflectors.
    may_be: a
  tau:
    type: out T[min(m, n)]
    doc: The reflectors' factors.
kernels:
  small: {dim: {n: 1..16, m: 1..16}, calls: padded, launch_bounds: 128}
  square:
    dim: {n: 17..64, m: n}
    calls: padded
    launch_bounds: 256
    knobs:
      lanes: [2, 4, 8, 16]
      groups: [2, 4, 8, 16]
      block: [32, 64, 128]
      registers: [0, 64, 80, 96, 128, 168]
  padded: {up_to: [m, n], launch_bounds: 512}
  blocked:
    crew: true
    workspace:
      vt: T[min(m, n, 32), m]
      gram: T[min(m, n, 32), min(m, n, 32)]
      w: T[min(m, n, 32), n]
    launch_bounds: 256
dispatch:
  gpu:
    - {dtype: float32, n: 17..32, kernel: square, lanes: 4, groups: 4, block: 64}
    - {dtype: float32, n: 33..64, kernel: square, lanes: 4, groups: 8, block: 64}
    - {dtype: [float64, complex64], n: 17..32, kernel: square, lanes: 4, groups: 4, block: 64}
    - {dtype: [float64, complex64], n: 33..64, kernel: square, lanes: 8, groups: 8, block: 64}
    - geqrf.small
    - geqrf.padded
    - geqrf.blocked
  cpu: geqrf
