format: 1
name: qr_complete
doc: QR factorization with a square Q.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/geqrf.hpp
operands:
  a:
    type: in T[m, n]
    doc: The matrix.
  q:
    type: out T[m, m]
    doc: Unitary.
  r:
    type: out T[m, n]
    doc: R, with zeros below the diagonal.
kernels:
  small: {dim: {n: 1..16, m: 1..16}, calls: padded, launch_bounds: 128}
  padded: {up_to: [m, n], launch_bounds: 512}
  blocked:
    crew: true
    workspace:
      tau: T[min(m, n)]
      vt: T[min(m, n, 32), m]
      gram: T[min(m, n, 32), min(m, n, 32)]
      w: T[min(m, n, 32), max(m, n)]
    launch_bounds: 256
dispatch:
  gpu: qr_reduced
  cpu: geqrf
