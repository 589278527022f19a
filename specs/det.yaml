format: 1
name: det
doc: The determinant of a matrix.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/det.hpp
operands:
  a:
    type: in T[n, n]
    doc: The matrix.
  out:
    type: out T
    doc: The determinant.
  info:
    type: out int32
    doc: 0, or the position of the first pivot that is zero or only rounding error, from 1.
kernels:
  small: {dim: {n: 1..128}, launch_bounds: 512}
  slabs: {up_to: [n], workspace: {lu: "T[n, n]"}, launch_bounds: 256}
  blocked: {crew: true, workspace: {lu: "T[n, n]", piv: "int32[n]"}, launch_bounds: 256}
dispatch:
  gpu: [getrf.small, solve.slabs, getrf.blocked]
  cpu: getrf
