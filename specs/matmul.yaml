format: 1
name: matmul
doc: gemm into a new matrix.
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
    doc: Their product.
kernels:
  small: {dim: {n: 1..32, m: n, k: n}, launch_bounds: 128}
  column: {dim: {m: 2..32, k: m, n: 1}, launch_bounds: 128}
  vectors: {up_to: [k], launch_bounds: 128}
  direct: {launch_bounds: 128}
  pipelined: {crew: true, launch_bounds: 512}
  tiled: {crew: true, launch_bounds: 256}
dispatch:
  gpu:
    - {m: 2..4, n: 1, kernel: column, block: 64}
    - {m: 5..8, n: 1, kernel: column, groups: 8, block: 128}
    - {m: 9..16, n: 1, kernel: column, groups: 16, block: 128}
    - {m: 17..32, n: 1, kernel: column, groups: 32, block: 64}
    - gemm.small
    - gemm.vectors
    - gemm.direct
    - gemm.pipelined
    - gemm.tiled
  cpu: gemm
