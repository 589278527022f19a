format: 1
name: minus_matmul
doc: matmul, negated. It saves derivatives a pass.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/gemm.hpp
operands:
  x1:
    type: in T[m, k]
    doc: The left factor.
  x2:
    type: in T[k, n]
    doc: The right factor.
  out:
    type: out T[m, n]
    doc: Their product, negated.
kernels:
  small: {dim: {n: 1..32, m: n, k: n}, launch_bounds: 128}
  column: {dim: {m: 2..32, k: m, n: 1}, launch_bounds: 128}
  vectors: {up_to: [k], launch_bounds: 128}
  direct: {launch_bounds: 128}
  pipelined: {crew: true, launch_bounds: 512}
  tiled: {crew: true, launch_bounds: 256}
dispatch:
  gpu: matmul
  cpu: gemm
