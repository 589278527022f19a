// SIMD across the batch: a pack holds the same entry of several matrices.
#pragma once

#include <manymat/entry/operand.hpp>

namespace manymat {

using FloatPack = platform::Simd<float>::Type;
using DoublePack = platform::Simd<double>::Type;

// Integers are as wide as the reals, so that any comparison's mask can select between either.
template <>
struct Traits<FloatPack> : Traits<float> {
  using Real = FloatPack;
  using Bits = decltype(Real{} == Real{});
  using Index = Bits;
};
template <>
struct Traits<DoublePack> : Traits<double> {
  using Real = DoublePack;
  using Bits = decltype(Real{} == Real{});
  using Index = Bits;
};

namespace detail {
// The lanes of a and b in turn, from FIRST on.
template <int FIRST, int... LANES, class Pack>
Pack zipped(Pack a, Pack b) {
  if constexpr (sizeof...(LANES) < pack_width<Pack>)
    return zipped<FIRST, LANES..., sizeof...(LANES)>(a, b);
  else
    return Pack{(LANES % 2 ? b : a)[FIRST + LANES / 2]...};
}

// A vector from each problem, as packs: log2(WIDTH) perfect shuffles make a transpose.
template <class Pack, class T, int WIDTH>
MANYMAT_OUTLINED __attribute__((flatten)) void load_packs(const Array<T*, WIDTH>& data,
                                                          int64 offset, Pack* to) {
  using Stored = Unaligned<Pack, typename Traits<Pack>::Lane>;
  const int64 to_next_pack = WIDTH * (int64(data[1]) - int64(data[0]));
  Array<Pack, WIDTH> x;
  const auto load = [&](int lane) {
    x[lane] = reinterpret_cast<const Stored*>(data[lane] + offset)->value;
    __builtin_prefetch(reinterpret_cast<void*>(int64(data[lane] + offset) + to_next_pack), 0, 2);
  };
  expand<0, WIDTH>(load);
  const auto shuffle = [&](int) {
    const Array<Pack, WIDTH> old = x;
    unrolled<WIDTH / 2>([&](int n) {
      x[2 * n] = zipped<0>(old[n], old[n + WIDTH / 2]);
      x[2 * n + 1] = zipped<WIDTH / 2>(old[n], old[n + WIDTH / 2]);
    });
  };
  expand<0, __builtin_ctz(WIDTH)>(shuffle);
  const auto store = [&](int n) { to[n] = x[n]; };
  expand<0, WIDTH>(store);
}
}  // namespace detail

// The same operand of several problems. RealPack decides how many.
template <class RealPack, class T, int M, int N>
class PackView {
  using Lane = typename Traits<RealPack>::Lane;
  static Index<RealPack> pack_of(int);
  static RealPack pack_of(Lane);
  static Complex<RealPack> pack_of(Complex<Lane>);

 public:
  using Value = decltype(pack_of(Mutable<T>{}));
  static constexpr int fixed_rows = M, fixed_columns = N, width = sizeof(RealPack) / sizeof(Lane);

  Array<T*, width> data;
  int rows, columns;
  int64 row_stride, column_stride;

  // Gathers when read, scatters when assigned to.
  struct Reference {
    const Array<T*, width>& data;
    int64 offset;

    operator Value() const {
      Value pack{};
      for (int lane = 0; lane < width; lane++) put(pack, lane, data[lane][offset]);
      return pack;
    }
    void operator=(Value pack) const {
      for (int lane = 0; lane < width; lane++) take(pack, lane, data[lane][offset]);
    }
  };

  Reference operator()(int i, int j) const { return {data, i * row_stride + j * column_stride}; }
  Reference operator[](int i) const { return {data, i * row_stride}; }
  Reference operator*() const { return {data, 0}; }
  // Sets entry (i, j), where each problem has its own j.
  void scatter(int i, Index<RealPack> j, Value pack) const {
    for (int lane = 0; lane < width; lane++)
      take(pack, lane, data[lane][i * row_stride + j[lane] * column_stride]);
  }
  // Entry (i, j), where each problem has its own i.
  Value gather(Index<RealPack> i, int j) const {
    Value pack{};
    for (int lane = 0; lane < width; lane++)
      put(pack, lane, data[lane][i[lane] * row_stride + j * column_stride]);
    return pack;
  }
  // Row by row. Where the rows follow one another in memory, this loads whole vectors, which is
  // several times faster than a gather.
  void copy_to(Value* to) const {
    constexpr int run = sizeof(RealPack) / sizeof(T);
    const bool is_dense = (N == 1 || column_stride == 1) && (M == 1 || row_stride == N);
    int e = 0;
    MANYMAT_COMPACT
    for (; is_dense && e + run <= M * N; e += run)
      detail::load_packs(data, e, reinterpret_cast<RealPack*>(to + e));
    MANYMAT_COMPACT
    for (; e < M * N; e++) to[e] = (*this)(e / N, e % N);
  }
  // The same for `count` entries of column j, from row i.
  void copy_down(int i, int j, int count, Value* to) const {
    constexpr int run = sizeof(RealPack) / sizeof(T);
    int r = 0;
    MANYMAT_COMPACT
    for (; row_stride == 1 && r + run <= count; r += run)
      detail::load_packs(data, i + r + j * column_stride, reinterpret_cast<RealPack*>(to + r));
    MANYMAT_COMPACT
    for (; r < count; r++) to[r] = (*this)(i + r, j);
  }
  PackView<RealPack, T, N, M> transposed() const {
    return {data, columns, rows, column_stride, row_stride};
  }
  PackView upside_down() const {
    PackView turned = {data, rows, columns, -row_stride, column_stride};
    for (T*& start : turned.data.items) start += (rows - 1) * row_stride;
    return turned;
  }

 private:
  template <class Pack, class Element>
  static void put(Pack& pack, int lane, Element x) {
    pack[lane] = x;
  }
  static void put(Complex<RealPack>& pack, int lane, Complex<Lane> x) {
    pack.re[lane] = x.re;
    pack.im[lane] = x.im;
  }
  template <class Pack, class Element>
  static void take(const Pack& pack, int lane, Element& x) {
    x = pack[lane];
  }
  static void take(const Complex<RealPack>& pack, int lane, Complex<Lane>& x) {
    x = {pack.re[lane], pack.im[lane]};
  }
};

}  // namespace manymat
