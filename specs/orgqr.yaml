format: 1
name: orgqr
complex_name: ungqr
doc: Forms the first n columns of Q from k of geqrf's reflectors.
dtypes: [float32, float64, complex64, complex128]
header: manymat/orgqr.hpp
operands:
  a:
    type: inout T[m, n]
    doc: The reflectors in its first k columns; overwritten by Q.
  tau:
    type: in T[k]
    doc: Their factors.
limits: ["n <= m", "k <= n"]
kernels:
  small: {dim: {n: 1..16, m: 1..16}, calls: padded, pad: bound, launch_bounds: 128}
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
buckets: getrf
c: {follows: rocsolver}
