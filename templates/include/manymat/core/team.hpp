// The threads that work on one matrix together.
#pragma once

#include <manymat/core/number.hpp>

namespace manymat {

// GROUPS groups of LANES neighbouring threads, in a one-dimensional block of BLOCK threads.
// A team is either a part of a wave or the whole block. Teams that share a wave must make the same
// calls in the same order, because the members below involve the whole wave.
template <int LANES, int GROUPS = 1, int BLOCK = LANES * GROUPS>
class Team {
 public:
  static constexpr int lanes = LANES, groups = GROUPS, size = LANES * GROUPS;
  static constexpr int block = BLOCK, per_block = BLOCK / size;
  using Group = Team<LANES, 1, BLOCK>;  // this thread's, as a team of its own
  static_assert(LANES <= 32 && (LANES & (LANES - 1)) == 0, "a group must fit any wave evenly");
  static_assert(32 % size == 0 || size == BLOCK, "a team is a part of a wave or the whole block");

  MANYMAT_FN int lane() const { return platform::thread_index() % LANES; }
  MANYMAT_FN int group() const { return platform::thread_index() / LANES % GROUPS; }
  MANYMAT_FN int rank() const { return platform::thread_index() % size; }
  MANYMAT_FN int place_in_block() const {
    return per_block == 1 ? 0 : platform::thread_index() / size;
  }
  MANYMAT_FN bool leads() const { return rank() == 0; }

  // Makes each thread's earlier writes visible to the others.
  MANYMAT_FN void sync() const {
    if constexpr (!within_wave)
      platform::sync_block();
    else if constexpr (size > 1)
      platform::sync_wave();
  }

  // The team's one object of this type in shared memory.
  template <class Storage>
  MANYMAT_FN Storage& scratch() const {
    return platform::block_shared<Array<Storage, per_block>>()[place_in_block()];
  }

  // The same, but padded so that the objects of neighbouring teams start in different banks.
  template <class Storage>
  MANYMAT_FN Storage& spread_scratch() const {
    struct Spread {
      Storage storage;
      char gap[alignof(Storage)];
    };
    if constexpr (sizeof(Storage) / alignof(Storage) % 2)
      return scratch<Storage>();
    else
      return scratch<Spread>().storage;
  }

  // The same again, except for a Solo on a GPU. That does not know its block, and so gets a value.
  template <class Storage>
  using OwnScratch = Conditional<platform::is_gpu && BLOCK == 1, Storage, Storage&>;
  template <class Storage>
  MANYMAT_FN OwnScratch<Storage> own_scratch() const {
    if constexpr (is_same<OwnScratch<Storage>, Storage>)
      return {};
    else
      return spread_scratch<Storage>();
  }

  // x as it is in one lane (modulo LANES) of this thread's group.
  template <class T>
  MANYMAT_FN T from_lane(T x, int source) const {
    if constexpr (LANES == 1)
      return x;
    else
      return by_words(x, [=](int word) { return platform::shuffle(word, source, LANES); });
  }

  // x as it is in the same lane of one group.
  template <class T>
  MANYMAT_FN T from_group(const T& x, int source) const {
    if constexpr (GROUPS == 1) {
      return x;
    } else if constexpr (within_wave) {
      const int from = source * LANES + lane();
      return by_words(x, [=](int word) { return platform::shuffle(word, from, size); });
    } else {
      Mailbox<T>& box = scratch<Array<Mailbox<T>, LANES>>()[lane()];
      sync();
      if (group() == source) box.content = x;
      sync();
      return box.content;
    }
  }

  // Replaces x with what it is in the same lane of a group. Each group names its own source.
  template <class T, int COUNT>
  MANYMAT_FN void take_from_group(Array<T, COUNT>& x, int source) const {
    const int from = source * LANES + lane();
    if constexpr (within_wave) {
      x = by_words(x, [=](int word) { return platform::shuffle(word, from, size); });
    } else {
      constexpr int run = min_of(COUNT, 64 / sizeof(T));  // bounds the shared memory
      auto& passed = scratch<Array<Array<T, size>, run>>();
      MANYMAT_UNROLL
      for (int first = 0; first < COUNT; first += run) {
        sync();
        MANYMAT_UNROLL
        for (int i = 0; i < run; i++)
          if (first + i < COUNT) passed[i][rank()] = x[first + i];
        sync();
        MANYMAT_UNROLL
        for (int i = 0; i < run; i++)
          if (first + i < COUNT) x[first + i] = passed[i][from];
      }
    }
  }

  // The largest of the lanes' integers, none of them negative. Groups narrower than a wave must
  // all hold the same ones.
  template <class Integer>
  MANYMAT_FN Integer largest(Integer x) const {
    if constexpr (LANES > 1 && platform::has_wave_max && size % platform::wave_size == 0) {
      return wave_max(x);
    } else if constexpr (platform::has_wave_max && 2 * LANES == platform::wave_size &&
                         BLOCK % 32 == 0 && sizeof x == 4) {
      // Two quick reductions of the wave beat four shuffles.
      const bool is_second = platform::thread_index() & LANES;
      const Integer first = wave_max(is_second ? 0 : x), second = wave_max(is_second ? x : 0);
      return is_second ? second : first;
    } else {
      if constexpr (LANES > 1) {
        MANYMAT_UNROLL
        for (int mask = LANES / 2; mask > 0; mask /= 2)
          x = larger(x, by_words(x, [=](int word) { return platform::shuffle_xor(word, mask); }));
      }
      return x;
    }
  }
  template <class Integer>
  MANYMAT_FN Integer smallest(Integer x) const {
    constexpr int most = 0x7fffffff;
    return LANES == 1 ? x : most - largest(most - x);
  }

  // Folds x over this thread's group, by a butterfly. If `combine` is commutative, every lane gets
  // the same bits.
  template <class T, class Combine>
  MANYMAT_FN T across_lanes(T x, Combine combine) const {
    MANYMAT_UNROLL
    for (int mask = LANES / 2; mask > 0; mask /= 2)
      x = combine(x, by_words(x, [=](int word) { return platform::shuffle_xor(word, mask); }));
    return x;
  }
  template <class T>
  MANYMAT_FN T sum_of_lanes(T x) const {
    return across_lanes(x, [](const T& a, const T& b) { return a + b; });
  }

  // Folds x over the same lane of every group, in their order.
  template <class T, class Combine>
  MANYMAT_FN T across_groups(T x, Combine combine) const {
    if constexpr (GROUPS > 1) {
      auto& all = scratch<Array<Array<T, LANES>, GROUPS>>();
      sync();
      all[group()][lane()] = x;
      sync();
      x = all[0][lane()];
      MANYMAT_UNROLL
      for (int g = 1; g < GROUPS; g++) x = combine(x, all[g][lane()]);
    }
    return x;
  }
  template <class T, int COUNT>
  MANYMAT_FN Array<T, COUNT> sum_of_groups(const Array<T, COUNT>& x) const {
    return across_groups(x, [](Array<T, COUNT> sums, const Array<T, COUNT>& terms) {
      MANYMAT_UNROLL
      for (int i = 0; i < COUNT; i++) sums[i] = sums[i] + terms[i];
      return sums;
    });
  }

  // Over all the team's threads.
  template <class T>
  MANYMAT_FN T sum_of_all(T x) const {
    return Flat{}.across_groups(Flat{}.sum_of_lanes(x), [](T a, T b) { return a + b; });
  }
  template <class Integer>
  MANYMAT_FN Integer largest_of_all(Integer x) const {
    return Flat{}.across_groups(Flat{}.largest(x), [](auto a, auto b) { return larger(a, b); });
  }

  // Whether a condition holds for any matrix that this thread must keep in step with: those of its
  // wave, or of its SIMD pack. Code with shuffles may branch on this, and so may
  // code with barriers if the condition is the same throughout the team.
  template <class Condition>
  MANYMAT_FN bool in_wave(Condition condition) const {
    return size == 1 ? any(condition) : platform::wave_any(any(condition));
  }

  // What find() gives the leader, in every thread. Earlier writes are visible to it.
  template <class Find>
  MANYMAT_FN auto from_leader(Find find) const {
    auto& found = scratch<Array<decltype(find()), 1>>()[0];
    sync();
    if (leads()) found = find();
    sync();
    return found;
  }

 private:
  static constexpr bool within_wave = platform::wave_size % size == 0;
  using Flat = Team<min_of(size, 32), ceil_div(size, 32), BLOCK>;

  // An odd number of 16-byte vectors keeps the lanes in different banks.
  template <class T>
  union alignas(16) Mailbox {
    T content;
    char room[(ceil_div(sizeof(T), 16) | 1) * 16];
  };

  template <class T, class Move>
  static MANYMAT_FN T by_words(const T& x, Move move) {
    auto words = bit_cast<Array<int, sizeof(T) / 4>>(x);
    MANYMAT_UNROLL
    for (int w = 0; w < int(sizeof(T) / 4); w++) words[w] = move(words[w]);
    return bit_cast<T>(words);
  }

  template <class Integer>
  static MANYMAT_FN Integer wave_max(Integer x) {
    if constexpr (sizeof x == 4) {
      return platform::wave_max(x);
    } else {
      const unsigned high = platform::wave_max(x >> 32);
      return int64(high) << 32 | platform::wave_max(x >> 32 == high ? x : 0);
    }
  }
};

using Solo = Team<1>;

// An object that a team has in common: in shared memory, or in the registers of a lone thread.
template <class Storage, class Team, bool IS_ALONE = Team::size == 1>
struct Common {
  MANYMAT_FN Storage& operator*() const { return Team{}.template spread_scratch<Storage>(); }
  MANYMAT_FN Storage* operator->() const { return &**this; }
};
template <class Storage, class Team>
struct Common<Storage, Team, true> {
  mutable Storage own;
  MANYMAT_FN Storage& operator*() const { return own; }
  MANYMAT_FN Storage* operator->() const { return &own; }
};

namespace detail {
MANYMAT_CONSTEXPR int lanes_beside(int groups, int size) {
  return min_of(min_of(32, size & -size), max_of(1, power_of_two_from(size / groups + 1) / 2));
}
}  // namespace detail

// The same threads in as few groups as possible, but at least GROUPS if there are so many threads.
template <class Old, int GROUPS, int LANES = detail::lanes_beside(GROUPS, Old::size)>
using Regrouped = Team<LANES, Old::size / LANES, Old::block>;

}  // namespace manymat
