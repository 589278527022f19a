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
  square: {dim: {n: 2..8, nrhs: n}, launch_bounds: 128}
  sides:
    dim: {n: 3..64}
    up_to: [nrhs]
    launch_bounds: 256
    knobs:
      lanes: [2, 4, 8, 16, 32]
      groups: [1, 2, 4, 8, 16, 32]
      block: [32, 64, 128]
      registers: [0, 96, 128, 168]
  slabs:
    up_to: [n]
    workspace: {lu: "T[n, n]"}
    launch_bounds: 256
    knobs:
      groups: [2, 4, 8]
      registers: [0, 80, 128, 168]
  blocked: {crew: true, workspace: {lu: "T[n, n]", piv: "int32[n]"}, launch_bounds: 256}
dispatch:
  gpu:
    # Crews share out the right-hand sides of one problem.
    - {nrhs: 4097.., kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
    - {n: 65.., nrhs: 513.., kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}

    - {n: 2..4, kernel: square, block: 64}
    - {dtype: [float32, float64, complex64], n: 5..6, kernel: square, block: 32}
    - {dtype: float32, n: 7..8, kernel: square, block: 32}

    - {dtype: complex128, n: 3..8, nrhs: 5..4096, kernel: sides, lanes: 4, block: 32}
    - {dtype: [float32, float64, complex64], n: 3..8, nrhs: 5..4096, kernel: sides,
       lanes: 4, block: 64}
    - {dtype: float32, n: 9..16, nrhs: 3..4096, kernel: sides, lanes: 8, block: 64}
    - {dtype: [float64, complex64, complex128], n: 9..16, nrhs: 3..4096, kernel: sides,
       lanes: 16, block: 64}
    - {dtype: complex128, n: 25..32, nrhs: 9..4096, kernel: sides, lanes: 32, groups: 2, block: 64}
    - {n: 17..32, nrhs: 3..8, kernel: sides, lanes: 32, block: 32}
    - {n: 17..32, nrhs: 9..4096, kernel: sides, lanes: 32, block: 32}
    - {dtype: float32, n: 33..64, nrhs: 3..8, kernel: sides, lanes: 32, block: 32}
    - {dtype: float32, n: 33..64, nrhs: 9..4096, kernel: sides, lanes: 32, groups: 2, block: 64}
    - {dtype: [float64, complex64], n: 33..64, nrhs: 3..8, kernel: sides,
       lanes: 32, groups: 2, block: 64}
    - {dtype: [float64, complex64], n: 33..64, nrhs: 9..4096, kernel: sides,
       lanes: 32, groups: 4, block: 128}
    - {dtype: complex128, n: 33..64, nrhs: 5..4096, kernel: sides, lanes: 32, groups: 8, block: 256}
    - {dtype: [float32, float64, complex64], n: 65..96, nrhs: 5..512, kernel: slabs,
       lanes: 32, groups: 4, block: 128, registers: 128}
    - {dtype: float32, n: 65..128, nrhs: 5..512, kernel: slabs,
       lanes: 32, groups: 4, block: 128, registers: 128}

    - getrf.small
    - det.slabs
    - getrf.blocked
  cpu: getrf
