"""The scalar maths that a user's header can call, beside NumPy's."""

import numpy as np
import pytest

from support.own_routine import own_routine, resources_on

OF_ANY = ["exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
OF_REALS = ["expm1", "log1p", "asin", "acos", "atan"]
CALLS = {name: f"{name}(x)" for name in OF_ANY}
CALLS |= {
    "pow": "pow(x, y)",
    "square": "pow(x, 2)",
    "divide": "x / y",
    "abs": "from_real<T>(modulus(x))",
}
REAL_CALLS = {name: f"{name}(x)" for name in OF_REALS}
REAL_CALLS |= {"atan2": "atan2(x, y)", "hypot": "hypot(x, y)"}

SPEC = f"""
format: 1
name: maths
doc: Every function of x, or of x and y.
dtypes: [float32, float64, complex64, complex128]
header: maths.hpp
operands:
  pair: {{type: "in T[2]", doc: x and y.}}
  found: {{type: "out T[{len(CALLS | REAL_CALLS)}]", doc: The results.}}
kernels:
  one: {{launch_bounds: 32}}
dispatch:
  gpu: [{{kernel: one, block: 32}}]
  cpu: [{{kernel: one, simd: true}}]
"""
HEADER = f"""
#include <manymat/maths.hpp>
namespace manymat {{
template <class Team, class Pair, class Found, class T = typename Pair::Value>
MANYMAT_FN void maths_one(Team, Pair pair, Found found) {{
  const T x = pair[0], y = pair[1];
  int i = 0;
  {" ".join(f"found[i++] = {call};" for call in CALLS.values())}
  if constexpr (!Traits<T>::is_complex) {{
    {" ".join(f"found[i++] = {call};" for call in REAL_CALLS.values())}
  }}
}}
}}
"""


@pytest.fixture(scope="module")
def binding(tmp_path_factory):
    return own_routine(tmp_path_factory.mktemp("maths"), "maths", SPEC, HEADER)


@pytest.mark.devices("cpu", "gpu")
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_as_numpy(device, binding, dtype):
    values = np.array([0, 1e-20, 0.3, 1, 1.2, 4, 30])
    values = np.concatenate([values, -values])
    is_complex = "complex" in dtype
    x = np.zeros((len(values), len(values)), dtype)
    x.real = values[:, None]
    if is_complex:
        x.imag = values  # with both zeros, for the two sides of a cut
    x, y = x.ravel(), np.resize(np.array([2, 0.5, -1.5], dtype), x.size)
    found = device.get(binding.maths(device.put(np.stack([x, y], 1))))

    wide = [each.astype(np.promote_types(dtype, np.longdouble)) for each in (x, y)]
    for name, column in zip(CALLS if is_complex else CALLS | REAL_CALLS, found.T, strict=False):
        function = getattr(np, name)
        with np.errstate(all="ignore"):
            expected = function(*wide[: function.nin]).astype(dtype)
        chosen = np.isfinite(expected) | (not is_complex)
        # A complex power has the condition of its exponent, and a logarithm is 0 at 1.
        rounding = np.finfo(dtype).eps * (200 if is_complex and name in ("pow", "square") else 8)
        floor = rounding if is_complex and name == "log" else np.finfo(dtype).tiny
        np.testing.assert_allclose(column[chosen], expected[chosen], rounding, floor, err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "target"), [("nvrtc", "sm_90"), ("hiprtc5", "gfx90a"), ("hiprtc6", "gfx942")]
)
def test_compiles_for_cards(binding, compiler, target):
    for dtype in ("float32", "complex128"):
        assert "maths_one" in resources_on(compiler, target, binding, "-n", "1", "--dtype", dtype)
