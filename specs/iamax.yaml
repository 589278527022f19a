format: 1
name: iamax
doc: Finds the largest entry of a vector, by |re| + |im|. NaN counts as the largest of all.
dtypes: [float32, float64, complex64, complex128]
header: manymat/iamax.hpp
operands:
  x:
    type: in T[n]
    doc: The vector.
  position:
    type: out int32
    doc: That of the first such entry, from 1; or 0 if x is empty.
kernels:
  direct: {launch_bounds: 512}
dispatch:
  gpu:
    - {n: 1..32, kernel: direct, lanes: 4, block: 128}
    - {n: 33..2048, kernel: direct, lanes: 32, block: 128}
    - {kernel: direct, lanes: 32, groups: 16, block: 512}
  cpu:
    - {kernel: direct}
c: {follows: rocblas, names: ["i?amax", "?iamax"], empty_unless_positive: [n, incx]}
