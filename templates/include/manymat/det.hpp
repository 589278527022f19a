// Determinants, from LU factors. The whole team or crew calls these; one thread writes the results.
#pragma once

#include <manymat/lu/blocked_guard.hpp>
#include <manymat/lu/elimination.hpp>
#include <manymat/lu/slabs.hpp>
#include <manymat/lu/tile_guard.hpp>

namespace manymat {

// A product kept as fraction 2^exponent, so that only the final result can overflow or underflow.
template <class T>
class Determinant {
 public:
  Determinant() = default;
  // For a matrix whose rows were multiplied by 2^exponent in all. A negligible pivot makes it 0.
  MANYMAT_FN Determinant(const Diagnosis<T>& diagnosis, Bits<T> exponent)
      : fraction_(select(diagnosis.failed(), T{}, constant<T>(1))), exponent_(-exponent) {}

  MANYMAT_FN void multiply(T pivot, Mask<T> rows_were_exchanged) {
    fraction_ = normalise(fraction_ * normalise(select(rows_were_exchanged, -pivot, pivot)));
  }

  MANYMAT_FN Determinant times(const Determinant& other) const {
    Determinant both = *this;
    both.exponent_ += other.exponent_;
    both.fraction_ = both.normalise(fraction_ * other.fraction_);
    return both;
  }

  MANYMAT_FN T value() const {
    constexpr int limit = 2 * (Traits<T>::bias - 1);  // two normal factors reach past both ends
    const Bits<T> exponent = larger(smaller(exponent_, Bits<T>{} + limit), Bits<T>{} - limit);
    const T product =
        fraction_ * power_of_two<T>(exponent >> 1) * power_of_two<T>(exponent - (exponent >> 1));
    return select(is_zero(fraction_), constant<T>(0), product);
  }

  MANYMAT_FN T sign() const {
    T unit;
    if constexpr (Traits<T>::is_complex)
      unit = fraction_ * (1 / modulus());
    else
      unit =
          select(fraction_ > 0, constant<T>(1), select(fraction_ < 0, constant<T>(-1), fraction_));
    return select(is_zero(fraction_), constant<T>(0), unit);
  }

  MANYMAT_FN Real<T> log_modulus() const {
    constexpr typename Traits<T>::Lane ln2 = 0.693147180559945309417;
    return each_lane(modulus(), [](auto x) { return platform::log(x); }) + real_exponent() * ln2;
  }

 private:
  T fraction_;
  Bits<T> exponent_;

  // Brings x to [1, 2), so that a determinant of 1 has a logarithm of exactly 0.
  MANYMAT_FN T normalise(T x) {
    const Bits<T> shift = normalising_exponent(x) + 1;
    exponent_ -= shift;
    return x * power_of_two<T>(shift);
  }

  MANYMAT_FN Real<T> modulus() const {
    if constexpr (Traits<T>::is_complex)
      return each_lane(square(fraction_), [](auto x) { return platform::sqrt(x); });
    else
      return absolute(fraction_);
  }

  MANYMAT_FN Real<T> real_exponent() const {
    if constexpr (pack_width<T> == 1) {
      return Real<T>(exponent_);
    } else {
      Real<T> converted{};
      for (int lane = 0; lane < pack_width<T>; lane++) converted[lane] = exponent_[lane];
      return converted;
    }
  }
};

namespace detail {
// Only the leader's is right.
template <class Team, class Guard, class Tile, class T>
MANYMAT_FN auto product_of_pivots(const Team& team, const Guard& guard, const Tile& tile,
                                  const Diagnosis<T>& diagnosis) {
  const Bits<T> exponent = guard.total_exponent();
  Determinant product(diagnosis, team.lane() == 0 ? exponent : Bits<T>{});
  each_step<Team, ceil_div(Tile::order, Team::lanes)>([&](int nth) {
    if (const int k = nth * Team::lanes + team.lane(); k < Tile::order)
      product.multiply(tile.diagonal(k), tile.rows.exchanged(k) != k);
  });
  return team.across_lanes(product, [](const auto& a, const auto& b) { return a.times(b); });
}

template <class Team, class A, class Info, class Report>
MANYMAT_FN void determinant_small(const Team& team, const A& a, const Info& info, Report report) {
  auto guard = guard_for(team, a);
  TileFor<Team, A> tile(team, a);
  balance(guard, tile);
  const auto diagnosis = diagnosis_after(guard, tile, [&] { factor<true, Goal::upper>(tile); });
  const auto product = product_of_pivots(team, guard, tile, diagnosis);
  if (!team.leads()) return;
  report(product);
  *info = diagnosis.info;
}

template <int N, class Team, class A, class Info, class T, class Report>
MANYMAT_FN void determinant_slabs(const Team& team, const A& a, const Info& info, const View<T>& lu,
                                  Report report) {
  Guard<Team, A> guard(a);
  const SlabLu<T, N, Team> factors(a, lu, guard);
  const auto diagnosis = factors.diagnosis(guard);
  Determinant product(diagnosis, guard.total_exponent());
  if (!team.leads()) return;
  for (int k = 0; k < a.rows; k++) product.multiply(factors.diagonal(k), factors.exchanged(k) != k);
  report(product);
  *info = diagnosis.info;
}

template <class Team, class A, class Info, class Lu, class Piv, class Report>
MANYMAT_FN void determinant_blocked(Crew<Team>& crew, const A& a, const Info& info, const Lu& lu,
                                    const Piv& piv, Report report) {
  const auto guard = agree_on_guard(crew, a);
  const auto diagnosis = factor_guarded(crew, guard, a, lu, pivots_from<0>(piv));
  crew.once([&] {
    Determinant product(diagnosis, guard.total_exponent());
    if (!crew.team.leads()) return;
    for (int k = 0; k < a.rows; k++) product.multiply(lu(k, k), piv[k] != k);
    report(product);
    *info = diagnosis.info;
  });
}
}  // namespace detail

// The factors of diag(scales) A, which is A unless its rows need balancing; and its determinant.
// So one factorization serves lu_solve, det and slogdet, with the results of `solve` and the rest.
template <class Team, class A, class Lu, class Piv, class Scales, class Det, class Sign, class Log,
          class Info>
MANYMAT_FN void lu_balanced_small(const Team& team, const A& a, const Lu& lu, const Piv& piv,
                                  const Scales& scales, const Det& det, const Sign& sign,
                                  const Log& logabsdet, const Info& info) {
  using T = typename A::Value;
  auto guard = guard_for(team, a);
  TileFor<Team, A> tile(team, a);
  balance(guard, tile);
  const auto diagnosis = diagnosis_after(guard, tile, [&] { factor<true, Goal::factors>(tile); });
  MANYMAT_UNROLL
  for (int first = 0; first < A::fixed_rows; first += Team::size)
    if (const int i = first + team.rank(); i < A::fixed_rows)
      scales[i] = select(diagnosis.unusable(), not_a_number<Real<T>>(), guard.scale(index<T>(i)));
  const auto product = detail::product_of_pivots(team, guard, tile, diagnosis);

  team.sync();  // the factors may lie on A, which the guard has read
  store_factors(team, tile, lu, pivots_from<0>(piv));
  if (!team.leads()) return;
  *det = product.value();
  *sign = product.sign();
  *logabsdet = product.log_modulus();
  *info = diagnosis.info_unless_nan();
}

template <class Team, class A, class Det, class Info>
MANYMAT_FN void det_small(const Team& team, const A& a, const Det& det, const Info& info) {
  detail::determinant_small(team, a, info, [&](const auto& product) { *det = product.value(); });
}
template <int N, class Team, class A, class Det, class Info, class Lu>
MANYMAT_FN void det_slabs(const Team& team, const A& a, const Det& det, const Info& info,
                          const Lu& lu) {
  detail::determinant_slabs<N>(team, a, info, lu,
                               [&](const auto& product) { *det = product.value(); });
}
template <class Team, class A, class Det, class Info, class Lu, class Piv>
MANYMAT_FN void det_blocked(Crew<Team>& crew, const A& a, const Det& det, const Info& info,
                            const Lu& lu, const Piv& piv) {
  detail::determinant_blocked(crew, a, info, lu, piv,
                              [&](const auto& product) { *det = product.value(); });
}

template <class Team, class A, class Sign, class Log, class Info>
MANYMAT_FN void slogdet_small(const Team& team, const A& a, const Sign& sign, const Log& logabsdet,
                              const Info& info) {
  detail::determinant_small(team, a, info, [&](const auto& product) {
    *sign = product.sign();
    *logabsdet = product.log_modulus();
  });
}
template <int N, class Team, class A, class Sign, class Log, class Info, class Lu>
MANYMAT_FN void slogdet_slabs(const Team& team, const A& a, const Sign& sign, const Log& logabsdet,
                              const Info& info, const Lu& lu) {
  detail::determinant_slabs<N>(team, a, info, lu, [&](const auto& product) {
    *sign = product.sign();
    *logabsdet = product.log_modulus();
  });
}
template <class Team, class A, class Sign, class Log, class Info, class Lu, class Piv>
MANYMAT_FN void slogdet_blocked(Crew<Team>& crew, const A& a, const Sign& sign,
                                const Log& logabsdet, const Info& info, const Lu& lu,
                                const Piv& piv) {
  detail::determinant_blocked(crew, a, info, lu, piv, [&](const auto& product) {
    *sign = product.sign();
    *logabsdet = product.log_modulus();
  });
}

}  // namespace manymat
