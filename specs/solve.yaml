format: 1
name: solve
doc: Solves A X = B without keeping the factors.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/gesv.hpp
operands:
  a:
    type: in T[n, n]
    doc: The matrix.
  b:
    type: in T[n, nrhs?]
    doc: The right-hand sides.
  out:
    type: out T[n, nrhs]
    doc: The solutions, or NaN where A is singular or not finite.
    may_be: b
  info:
    type: out int32
    doc: 0, or the position of the first pivot that is zero or only rounding error, from 1.
kernels:
  small: {dim: {n: 1..128}, special: {nrhs: 1}, launch_bounds: 512}
  slabs:
    up_to: [n]
    workspace: {lu: "T[n, n]"}
    launch_bounds: 256
    knobs:
      groups: [2, 4, 8]
      registers: [0, 128, 168]
  blocked: {crew: true, workspace: {lu: "T[n, n]", piv: "int32[n]"}, launch_bounds: 256}
dispatch:
  gpu:
    # A team takes only a few right-hand sides at a time.
    - {nrhs: 4097.., kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
    - {n: 65.., nrhs: 17.., kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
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
