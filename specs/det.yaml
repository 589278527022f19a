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
  gpu:
    - getrf.small
    # Up to order 64, no kernel may need a workspace.
    - {dtype: [complex64, complex128], n: 65..96,
       kernel: slabs, lanes: 32, groups: 4, block: 128, registers: 128}
    - {dtype: [float64, complex64, complex128], n: 65..128,
       kernel: slabs, lanes: 32, groups: 4, block: 128, registers: 128}
    - {dtype: complex128, n: 65..256,
       kernel: slabs, lanes: 32, groups: 8, block: 256, registers: 128}
    - {dtype: [float32, float64, complex64], n: 65..192,
       kernel: slabs, lanes: 32, groups: 4, block: 128, registers: 128}
    - {dtype: [float32, float64, complex64], n: 65..256,
       kernel: slabs, lanes: 32, groups: 4, block: 128, registers: 128}
    - getrf.blocked
  cpu: getrf
