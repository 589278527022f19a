// Blocked QR factorization and products with Q, on matrices of any size in memory.
#pragma once

#include <manymat/qr/registers.hpp>
#include <manymat/qr/unblocked.hpp>
#include <manymat/triangular/blocked.hpp>

namespace manymat {

// Applies reflectors a block at a time, as matrix products. For m rows and n columns to change, the
// workspace is vt[32, m], gram[32, 32] and w[32, n]; with fewer reflectors, that many rows will do.
template <class Team, class T>
class BlockReflector {
 public:
  MANYMAT_FN BlockReflector(Crew<Team>& crew, const View<T>& vt, const View<T>& gram,
                            const View<T>& w)
      : crew_(crew), v_(vt.transposed()), gram_(gram), w_(w) {}

  // Leaves R, and the reflectors below it. With IN_REGISTERS short panels are factored there, which
  // takes up to 5 KiB more of shared memory.
  template <bool IN_REGISTERS = platform::is_gpu>
  MANYMAT_FN void factor(const View<T>& a, const View<T>& tau) const {
    const int m = a.rows, n = a.columns, steps = min_of(m, n);
    for (int k = 0; k < steps; k += size) {
      const int width = min_of(size, steps - k), next = k + width;
      const View<T> panel = a.block(k, k, m - k, width), taus = tau.block(k, 0, width, 1);
      const View<T> v = v_.block(0, 0, m - k, width);
      if (IN_REGISTERS && m - k <= rows_in_registers) {
        if constexpr (IN_REGISTERS) crew_.once([&] { factor_in_registers(panel, taus); });
      } else {
        copy(crew_, panel, v);  // whose columns are contiguous
        crew_.once([&] { factor_by_reflections(crew_.team, v, taus); });
        copy(crew_, v, panel);
      }
      if (next < n)
        apply_block(panel.read_only(), taus.read_only(), true, a.block(k, next, m - k, n - next),
                    false);
    }
  }

  // c = Q c, or Q^H c, for the Q of all the reflectors in h.
  MANYMAT_FN void apply(const View<const T>& h, const View<const T>& tau, bool adjoint,
                        const View<T>& c) const {
    const int m = h.rows, blocks = ceil_div(h.columns, size);
    for (int nth = 0; nth < blocks; nth++) {
      const int k = (adjoint ? nth : blocks - 1 - nth) * size, width = min_of(size, h.columns - k);
      apply_block(h.block(k, k, m - k, width), tau.block(k, 0, width, 1), adjoint,
                  c.block(k, 0, m - k, c.columns), false);
    }
  }

  // b = inv(R) Q^H b, or Q inv(R)^H b, for the factors in h. R works on b's first rows.
  MANYMAT_FN void solve(const View<T>& h, const View<T>& tau, bool adjoint,
                        const View<T>& b) const {
    const int order = h.columns;
    const TriangleCase r('L', 'U', adjoint ? 'C' : 'N', 'N');
    MANYMAT_ROLLED
    for (int pass = 0; pass < 2; pass++) {
      if (pass == adjoint)
        apply(h.read_only(), tau.read_only(), !adjoint, b);
      else
        solve_lower(crew_, r.triangle(h.block(0, 0, order, order)).dynamic(),
                    r.rows_of(b.block(0, 0, order, b.columns)));
    }
  }

  // Overwrites q, whose first columns hold a reflector for each tau, with Q's leading columns.
  MANYMAT_FN void form(const View<T>& q, const View<const T>& tau) const {
    const int m = q.rows, n = q.columns, count = tau.rows;
    const View<T> rest = q.block(0, count, m, n - count);
    transform(crew_, rest, rest, [&](int i, int j, T) { return constant<T>(i == count + j); });
    for (int k = (ceil_div(count, size) - 1) * size; k >= 0; k -= size) {
      const int width = min_of(size, count - k);
      fill(crew_, q.block(0, k, k, width), T{});
      apply_block(q.block(k, k, m - k, width).read_only(), tau.block(k, 0, width, 1), false,
                  q.block(k, k, m - k, n - k), true);
    }
  }

 private:
  static constexpr int size = diagonal_block<T>;
  Crew<Team>& crew_;
  View<T> v_, gram_, w_;

  // More would spill, or, in the types of 8 bytes, need more shared memory than the products leave.
  static constexpr int rows_in_registers = sizeof(T) == 4 ? 2 * Team::size : Team::size / 2;
  static MANYMAT_OUTLINED void factor_in_registers(View<T> a, View<T> tau) {
    PaddedMatrix<T, rows_in_registers, size, Team> panel(a);
    factor_qr(panel, tau);
    panel.store_in(a);
  }

  // Applied one by one, the reflectors subtract V Z from C, where each row of Z is tau times the
  // product of its v with C as the ones before have left it. So Z solves a unit triangular system
  // made of V^H V. If `forms`, h is the first columns of c, which count as the identity's.
  MANYMAT_FN void apply_block(const View<const T>& h, const View<const T>& tau, bool adjoint,
                              const View<T>& c, bool forms) const {
    const int m = h.rows, width = h.columns;
    const View<T> v = v_.block(0, 0, m, width), z = w_.block(0, 0, width, c.columns);
    const View<T> gram = gram_.block(0, 0, width, width);
    transform(crew_, h, v, [](int i, int j, T x) { return i > j ? x : constant<T>(i == j); });
    if (forms) {
      const View<T> first = c.block(0, 0, m, width);
      transform(crew_, first, first, [](int i, int j, T) { return constant<T>(i == j); });
    }

    crew_.share(1 + ceil_div(c.columns, product_tile), [&](int nth) {
      const int j = (nth - 1) * product_tile, some = min_of(product_tile, c.columns - j);
      const View<T> from = nth ? c.block(0, j, m, some) : v;
      const View<T> to = nth ? z.block(0, j, width, some) : gram;
      multiply_any_tile(crew_.team, constant<T>(1), whole(v.transposed(), true).dynamic(),
                        whole(from).dynamic(), T{}, to);
      crew_.team.sync();
      transform(crew_.team, to, to,
                [&](int i, int, T x) { return conjugate_if(adjoint, tau[i]) * x; });
    });
    const TriangleCase kind('L', adjoint ? 'L' : 'U', 'N', 'U');
    share_strips(crew_, z, [&](const View<T>& strip, int) {
      solve_block(crew_.team, kind.triangle(gram).dynamic(), kind.rows_of(strip));
    });
    subtract_product(crew_, c, whole(v).dynamic(), z);
  }
};

}  // namespace manymat
