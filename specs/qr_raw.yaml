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
  padded: {up_to: [m, n], launch_bounds: 512}
  blocked:
    crew: true
    workspace:
      vt: T[min(m, n, 32), m]
      gram: T[min(m, n, 32), min(m, n, 32)]
      w: T[min(m, n, 32), n]
    launch_bounds: 256
dispatch:
  gpu: geqrf
  cpu: geqrf
