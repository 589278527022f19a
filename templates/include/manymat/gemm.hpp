// C = alpha op(A) op(B) + beta C. The whole team or crew calls these. a and b are already
// transposed, so of the options only 'C' matters. alpha = 0 hides A and B, and beta = 0 hides C.
//   *_small      square, of fixed order
//   *_column     the same times a column
//   *_vectors    up to K terms in each sum, and few columns or few rows in C
//   *_direct     any shape, read where it is
//   *_pipelined  on a GPU, any shape with up to longest_plain_product terms in each sum
//   *_tiled      any shape, through shared memory
#pragma once

#include <manymat/product/direct.hpp>
#include <manymat/product/pipelined.hpp>
#include <manymat/product/tiled.hpp>
#include <manymat/product/vectors.hpp>

namespace manymat {

template <class Team, class T, class A, class B, class C>
MANYMAT_FN void gemm_small(const Team& team, char transa, char transb, T alpha, const A& a,
                           const B& b, T beta, const C& c) {
  constexpr int N = C::fixed_rows, columns = ceil_div(C::fixed_columns, Team::lanes);
  constexpr int most_rows = max_of(1, platform::is_gpu ? 256 / int(sizeof(T)) / columns : N);
  multiply_directly<min_of(ceil_div(N, Team::groups), most_rows), columns>(
      team, alpha, whole(a, transa == 'C'), whole(b, transb == 'C'), beta, c);
}
template <int K, class Team, class T, class A, class B, class C>
MANYMAT_FN void gemm_vectors(const Team& team, char transa, char transb, T alpha, const A& a,
                             const B& b, T beta, const C& c) {
  multiply_vectors<K>(team, alpha, whole(a, transa == 'C').dynamic(),
                      whole(b, transb == 'C').dynamic(), beta, c);
}
template <class Team, class T, class A, class B, class C>
MANYMAT_FN void gemm_direct(const Team& team, char transa, char transb, T alpha, const A& a,
                            const B& b, T beta, const C& c) {
  multiply_directly<2, 2>(team, alpha, whole(a, transa == 'C'), whole(b, transb == 'C'), beta, c);
}
template <class Team, class T, class A, class B, class C>
MANYMAT_FN void gemm_pipelined(Crew<Team>& crew, char transa, char transb, T alpha, const A& a,
                               const B& b, T beta, const C& c) {
  multiply_pipelined(crew, alpha, whole(a, transa == 'C').dynamic(),
                     whole(b, transb == 'C').dynamic(), beta, c);
}
template <class Team, class T, class A, class B, class C>
MANYMAT_FN void gemm_tiled(Crew<Team>& crew, char transa, char transb, T alpha, const A& a,
                           const B& b, T beta, const C& c) {
  multiply<true>(crew, alpha, whole(a, transa == 'C').dynamic(), whole(b, transb == 'C').dynamic(),
                 beta, c);
}

// ---- NumPy's conventions: C = A B, and C = -A B.

#define MANYMAT_PRODUCT(name, alpha)                                                       \
  template <class Team, class A, class B, class C, class T = typename A::Value>            \
  MANYMAT_FN void name##_small(const Team& team, const A& a, const B& b, const C& c) {     \
    gemm_small(team, 'N', 'N', constant<T>(alpha), a, b, T{}, c);                          \
  }                                                                                        \
  template <class Team, class A, class B, class C, class T = typename A::Value>            \
  MANYMAT_FN void name##_column(const Team& team, const A& a, const B& b, const C& c) {    \
    gemm_small(team, 'N', 'N', constant<T>(alpha), a, b, T{}, c);                          \
  }                                                                                        \
  template <int K, class Team, class A, class B, class C, class T = typename A::Value>     \
  MANYMAT_FN void name##_vectors(const Team& team, const A& a, const B& b, const C& c) {   \
    gemm_vectors<K>(team, 'N', 'N', constant<T>(alpha), a, b, T{}, c);                     \
  }                                                                                        \
  template <class Team, class A, class B, class C, class T = typename A::Value>            \
  MANYMAT_FN void name##_direct(const Team& team, const A& a, const B& b, const C& c) {    \
    gemm_direct(team, 'N', 'N', constant<T>(alpha), a, b, T{}, c);                         \
  }                                                                                        \
  template <class Team, class A, class B, class C, class T = typename A::Value>            \
  MANYMAT_FN void name##_pipelined(Crew<Team>& crew, const A& a, const B& b, const C& c) { \
    gemm_pipelined(crew, 'N', 'N', constant<T>(alpha), a, b, T{}, c);                      \
  }                                                                                        \
  template <class Team, class A, class B, class C, class T = typename A::Value>            \
  MANYMAT_FN void name##_tiled(Crew<Team>& crew, const A& a, const B& b, const C& c) {     \
    gemm_tiled(crew, 'N', 'N', constant<T>(alpha), a, b, T{}, c);                          \
  }
MANYMAT_PRODUCT(matmul, 1)
MANYMAT_PRODUCT(minus_matmul, -1)
#undef MANYMAT_PRODUCT

}  // namespace manymat
