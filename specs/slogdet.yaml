format: 1
name: slogdet
doc: The sign of a determinant and the logarithm of its modulus.
public: false
dtypes: [float32, float64, complex64, complex128]
header: manymat/det.hpp
operands:
  a:
    type: in T[n, n]
    doc: The matrix.
  sign:
    type: out T
    doc: A number of modulus 1, or 0.
  logabsdet:
    type: out real
    doc: The natural logarithm of the modulus.
  info:
    type: out int32
    doc: 0, or the position of the first pivot that is zero or only rounding error, from 1.
kernels:
  small: {dim: {n: 1..128}, launch_bounds: 512}
  slabs: {up_to: [n], workspace: {lu: "T[n, n]"}, launch_bounds: 256}
  blocked: {crew: true, workspace: {lu: "T[n, n]", piv: "int32[n]"}, launch_bounds: 256}
dispatch:
  gpu: det
  cpu: getrf
