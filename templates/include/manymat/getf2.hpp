// LU factorization of a panel, in place. The whole team or crew calls these.
//   *_small, *_tall  as in getrf.hpp
//   *_panel          any shape, by one block, a few columns in registers at a time
//   *_columns        any shape, a column at a time
// Each takes, last, an optional Within, for a panel that is a part of a larger factorization.
#pragma once

#include <manymat/getrf.hpp>

namespace manymat {

// With this, `info` is read too: one that is not 0 is kept.
struct Within {
  int offset;             // the row and column where the panel starts; added to ipiv and info
  View<int> permutation;  // an entry for each of its rows, which get the same exchanges; or empty
};

namespace detail {
struct Standalone {
  static constexpr int offset = 0;
};

template <class Ipiv, class Place>
MANYMAT_FN Pivots<Ipiv> pivots_at(const Ipiv& ipiv, const Place& place) {
  return {ipiv, 1 + place.offset};
}

template <class Info, class Exchanges>
MANYMAT_FN auto into(const Info& info, const Exchanges&, Standalone) {
  return into(info);
}
template <class Info, class Exchanges>
MANYMAT_FN auto into(const Info& info, Exchanges pivots, Within place) {
  return [=](const auto& team, const auto& diagnosis) {
    team.sync();
    if (!team.leads()) return;
    if (*info == 0 && diagnosis.failed()) *info = diagnosis.info + place.offset;
    if constexpr (Exchanges::exist)
      for (int k = 0; k < min_of(pivots.stored.rows, place.permutation.rows); k++) {
        const int old = place.permutation[k];
        place.permutation[k] = place.permutation[pivots[k]];
        place.permutation[pivots[k]] = old;
      }
  };
}

template <class Team, class A, class Exchanges, class Conclude>
MANYMAT_FN void factor_columns(Crew<Team>& crew, const A& a, const Exchanges& pivots,
                               Conclude conclude) {
  factor_by_columns(crew, a, pivots);
  crew.once([&] { conclude(crew.team, diagnose_diagonal(crew.team, a)); });
}
}  // namespace detail

template <class Team, class A, class Ipiv, class Info, class Place = detail::Standalone>
MANYMAT_FN void getf2_small(const Team& team, const A& a, const Ipiv& ipiv, const Info& info,
                            Place place = {}) {
  const auto pivots = detail::pivots_at(ipiv, place);
  detail::factor_small(team, a, a, pivots, detail::into(info, pivots, place));
}
template <int N, class Team, class A, class Ipiv, class Info, class Place = detail::Standalone>
MANYMAT_FN void getf2_tall(const Team& team, const A& a, const Ipiv& ipiv, const Info& info,
                           Place place = {}) {
  const auto pivots = detail::pivots_at(ipiv, place);
  detail::factor_rows<N>(team, a, a, pivots, detail::into(info, pivots, place));
}
template <class Team, class A, class Ipiv, class Info, class Place = detail::Standalone>
MANYMAT_FN void getf2_panel(const Team&, const A& a, const Ipiv& ipiv, const Info& info,
                            Place place = {}) {
  const auto pivots = detail::pivots_at(ipiv, place);
  Crew<Team> alone;
  detail::factor_in_place(alone, a, pivots, detail::into(info, pivots, place));
}
template <class Team, class A, class Ipiv, class Info, class Place = detail::Standalone>
MANYMAT_FN void getf2_columns(Crew<Team>& crew, const A& a, const Ipiv& ipiv, const Info& info,
                              Place place = {}) {
  const auto pivots = detail::pivots_at(ipiv, place);
  detail::factor_columns(crew, a, pivots, detail::into(info, pivots, place));
}

template <class Team, class A, class Info, class Place = detail::Standalone>
MANYMAT_FN void getf2_npvt_small(const Team& team, const A& a, const Info& info, Place place = {}) {
  detail::factor_small(team, a, a, NoPivots{}, detail::into(info, NoPivots{}, place));
}
template <int N, class Team, class A, class Info, class Place = detail::Standalone>
MANYMAT_FN void getf2_npvt_tall(const Team& team, const A& a, const Info& info, Place place = {}) {
  detail::factor_rows<N>(team, a, a, NoPivots{}, detail::into(info, NoPivots{}, place));
}
template <class Team, class A, class Info, class Place = detail::Standalone>
MANYMAT_FN void getf2_npvt_panel(const Team&, const A& a, const Info& info, Place place = {}) {
  Crew<Team> alone;
  detail::factor_in_place(alone, a, NoPivots{}, detail::into(info, NoPivots{}, place));
}
template <class Team, class A, class Info, class Place = detail::Standalone>
MANYMAT_FN void getf2_npvt_columns(Crew<Team>& crew, const A& a, const Info& info,
                                   Place place = {}) {
  detail::factor_columns(crew, a, NoPivots{}, detail::into(info, NoPivots{}, place));
}

}  // namespace manymat
