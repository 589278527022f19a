format: 1
name: eigh
doc: Eigenvalues and eigenvectors of a Hermitian matrix.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/eigh.hpp
options:
  uplo:
    letters: [L, U]
    doc: Whether a holds the lower or the upper triangle. The other is not used.
operands:
  a:
    type: in T[n, n]
    triangle: [uplo]
    doc: The matrix's triangle.
  w:
    type: out real[n]
    doc: The eigenvalues, in increasing order.
  v:
    type: out T[n, n]
    may_be: a
    doc: The eigenvectors, as columns.
  info:
    type: out int32
    doc: 0, or how many off-diagonal entries were left when the iteration reached its cap.
limits: ["n <= 1024"]
kernels:
  small: {dim: {n: 1..8}, launch_bounds: 64}
  padded: {up_to: [n], launch_bounds: 128}
  large: {workspace: {zt: "T[n, n]", spare: "real[n, 16]"}, launch_bounds: 512}
  blocked:
    crew: true
    workspace:
      zt: T[n, n]
      lines: T[3, n]
      reals: real[n, 24]
      parts: T[n, n]
      mix: T[n, n]
      vt: T[min(n, 32), n]
      gram: T[min(n, 32), min(n, 32)]
      products: T[min(n, 32), n]
    launch_bounds: 256
dispatch:
  gpu:
    - {n: 1..4, kernel: small, block: 32}
    - {dtype: [float32, float64], n: 5..8, kernel: small, block: 32}

    # Every thread finds every rotation, so a team is as small as 128 words for each one allow.
    - {dtype: float32, n: 1..12, kernel: padded, groups: 2, block: 32}
    - {dtype: float32, n: 1..16, kernel: padded, groups: 4, block: 32}
    - {dtype: float32, n: 1..24, kernel: padded, groups: 8, block: 32}
    - {dtype: float32, n: 1..32, kernel: padded, groups: 16, block: 32}
    - {dtype: float32, n: 1..48, kernel: padded, groups: 32, block: 32}
    - {dtype: float32, n: 1..64, kernel: padded, groups: 32, block: 32}
    - {dtype: complex64, n: 1..8, kernel: padded, groups: 2, block: 32}
    - {dtype: [float64, complex64], n: 1..12, kernel: padded, groups: 4, block: 32}
    - {dtype: [float64, complex64], n: 1..16, kernel: padded, groups: 4, block: 32}
    - {dtype: [float64, complex64], n: 1..24, kernel: padded, groups: 16, block: 32}
    - {dtype: [float64, complex64], n: 1..32, kernel: padded, groups: 16, block: 32}
    - {dtype: [float64, complex64], n: 1..64, kernel: padded, groups: 64, block: 64}
    - {dtype: complex128, n: 1..8, kernel: padded, groups: 4, block: 32}
    - {dtype: complex128, n: 1..16, kernel: padded, groups: 8, block: 32}
    - {dtype: complex128, n: 1..32, kernel: padded, groups: 32, block: 32}

    - {kernel: blocked, lanes: 32, groups: 8, block: 256, registers: 128}
  cpu:
    - {n: 1..6, kernel: small, simd: true}
    - {n: 1..32, kernel: padded, simd: true}
    - {kernel: large}
