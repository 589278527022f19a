#pragma once

#include <manymat/gesv.hpp>
#include <manymat/matrix.hpp>

namespace manymat {

template <class Team, class Mean, class Covariance, class Seen, class Model, class Noise,
          class Info>
MANYMAT_FN void kalman_update(const Team& team, const Mean& x, const Covariance& p, const Seen& z,
                              const Model& h, const Noise& r, const Info& info) {
  const auto X = load(x);
  const auto P = load(p);
  const auto H = load(h);
  const auto R = load(r);

  // The gain is K = P H' inv(S). P and S are symmetric, so S K' = H P.
  auto HP = H * P;
  const auto S = HP * adjoint(H) + R;
  solve_small(team, S.view(), HP.view(), HP.view(), info);
  const auto K = adjoint(HP);

  // Joseph's form, which keeps P positive definite.
  const auto A = identity<typename Mean::Value, Mean::fixed_rows>() - K * H;
  store(x, X + K * (load(z) - H * X));
  store(p, A * P * adjoint(A) + K * R * adjoint(K));
}

}  // namespace manymat
