# A tuning table, as `manymat tune` writes it. The first row that matches wins.
format: 1
targets: [gfx90a, gfx942]
doc: "Chosen from the compiler's figures, and not timed."
routines:
  getri:
    - {dtype: complex64, n: 57..64, kernel: small, lanes: 16, groups: 4, block: 64}
  getri_outofplace:
    - {dtype: complex64, n: 57..64, kernel: small, lanes: 16, groups: 4, block: 64}
  orgqr:
    - {dtype: complex64, m: 7..8, n: 7..8, kernel: small, lanes: 2, groups: 4, block: 64}
  solve_triangular:
    - {dtype: float32, n: 5..8, nrhs: 1, kernel: small, block: 64}
    - {dtype: float32, n: 16, nrhs: 1, kernel: small, lanes: 2, block: 64}
    - {dtype: float32, n: 25..32, nrhs: 1, kernel: streamed, lanes: 16, block: 64}
    - {dtype: float32, n: 33..256, nrhs: 1, kernel: streamed, lanes: 32, block: 64}
    - {dtype: float64, n: 4..8, nrhs: 1, kernel: small, block: 64}
    - {dtype: float64, n: 12, nrhs: 1, kernel: streamed, lanes: 8, block: 64}
    - {dtype: float64, n: 13..32, nrhs: 1, kernel: streamed, lanes: 16, block: 64}
    - {dtype: float64, n: 33..256, nrhs: 1, kernel: streamed, lanes: 32, block: 64}
    - {dtype: complex64, n: 4..8, nrhs: 1, kernel: small, block: 64}
    - {dtype: complex64, n: 12, nrhs: 1, kernel: streamed, lanes: 8, block: 64}
    - {dtype: complex64, n: 13..32, nrhs: 1, kernel: streamed, lanes: 16, block: 64}
    - {dtype: complex64, n: 33..256, nrhs: 1, kernel: streamed, lanes: 32, block: 64}
    - {dtype: complex128, n: 4..256, nrhs: 1, kernel: streamed, lanes: 32, block: 64}
  trsm:
    - {dtype: float32, n: 5..8, nrhs: 1, kernel: small, block: 64}
    - {dtype: float32, n: 16, nrhs: 1, kernel: small, lanes: 2, block: 64}
    - {dtype: float32, n: 25..32, nrhs: 1, kernel: streamed, lanes: 16, block: 64}
    - {dtype: float32, n: 33..256, nrhs: 1, kernel: streamed, lanes: 32, block: 64}
    - {dtype: float64, n: 4..8, nrhs: 1, kernel: small, block: 64}
    - {dtype: float64, n: 12, nrhs: 1, kernel: streamed, lanes: 8, block: 64}
    - {dtype: float64, n: 13..32, nrhs: 1, kernel: streamed, lanes: 16, block: 64}
    - {dtype: float64, n: 33..256, nrhs: 1, kernel: streamed, lanes: 32, block: 64}
    - {dtype: complex64, n: 4..8, nrhs: 1, kernel: small, block: 64}
    - {dtype: complex64, n: 12, nrhs: 1, kernel: streamed, lanes: 8, block: 64}
    - {dtype: complex64, n: 13..32, nrhs: 1, kernel: streamed, lanes: 16, block: 64}
    - {dtype: complex64, n: 33..256, nrhs: 1, kernel: streamed, lanes: 32, block: 64}
    - {dtype: complex128, n: 4..256, nrhs: 1, kernel: streamed, lanes: 32, block: 64}
  trsv:
    - {dtype: float32, n: 5..8, kernel: small, block: 64}
    - {dtype: float32, n: 16, kernel: small, lanes: 2, block: 64}
    - {dtype: float32, n: 25..32, kernel: streamed, lanes: 16, block: 64}
    - {dtype: float32, n: 33..256, kernel: streamed, lanes: 32, block: 64}
    - {dtype: float64, n: 4..8, kernel: small, block: 64}
    - {dtype: float64, n: 12, kernel: streamed, lanes: 8, block: 64}
    - {dtype: float64, n: 13..32, kernel: streamed, lanes: 16, block: 64}
    - {dtype: float64, n: 33..256, kernel: streamed, lanes: 32, block: 64}
    - {dtype: complex64, n: 4..8, kernel: small, block: 64}
    - {dtype: complex64, n: 12, kernel: streamed, lanes: 8, block: 64}
    - {dtype: complex64, n: 13..32, kernel: streamed, lanes: 16, block: 64}
    - {dtype: complex64, n: 33..256, kernel: streamed, lanes: 32, block: 64}
    - {dtype: complex128, n: 4..256, kernel: streamed, lanes: 32, block: 64}
