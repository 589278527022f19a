// Included before a kernel's source, to compile it for the emulator with waves of EMULATOR_WAVE.
#pragma once
#define MANYMAT_EMULATOR 1

#include "machine.hpp"

extern "C" {
const emulator::Machine* emulator_machine;  // set by whoever loads the kernel
}

namespace emulator::intrinsics {

constexpr int wave_size = EMULATOR_WAVE;
constexpr bool has_wave_max = wave_size == 32;  // as on NVIDIA, so that both paths are run

static inline unsigned thread_index() { return emulator_machine->thread; }
static inline unsigned block_index() { return emulator_machine->block; }
static inline int lane() { return thread_index() % wave_size; }

static inline void sync_wave() { emulator_machine->meet(Meeting::wave_barrier, 0, 0); }
static inline void sync_block() { emulator_machine->meet(Meeting::block_barrier, 0, 0); }
static inline unsigned wave_max(unsigned x) {
  return emulator_machine->meet(Meeting::wave_max, x, 0);
}
static inline bool wave_any(bool x) { return wave_max(x); }
static inline int shuffle(int x, int source, int width) {
  return emulator_machine->meet(Meeting::shuffle, x, (lane() & -width) + (source & (width - 1)));
}
static inline int shuffle_xor(int x, int mask) {
  return emulator_machine->meet(Meeting::shuffle, x, lane() ^ mask);
}

constexpr bool has_matrix_cores = wave_size == 32;
static inline void add_16x8x4(double& c0, double& c1, double& c2, double& c3, double a0, double a1,
                              double b) {
  const auto from = [](double x, int source) {
    int words[2];
    __builtin_memcpy(words, &x, sizeof x);
    for (int& word : words) word = shuffle(word, source, 32);
    __builtin_memcpy(&x, words, sizeof x);
    return x;
  };
  const int row = lane() / 4, column = lane() % 4 * 2;
  for (int k = 0; k < 4; k++) {
    const double upper = from(a0, 4 * row + k), lower = from(a1, 4 * row + k);
    const double left = from(b, 4 * column + k), right = from(b, 4 * (column + 1) + k);
    c0 += upper * left, c1 += upper * right, c2 += lower * left, c3 += lower * right;
  }
}

static inline long long poll(const long long* counter) {
  emulator_machine->yield();
  return *counter;
}
static inline long long fetch_increment(long long* counter) {
  emulator_machine->yield();
  return (*counter)++;
}
static inline void fence() {}

static inline bool can_start_copy(const void* source) {
  return !emulator_machine->is_shared(source);
}
static inline void require_global(const void* source) {
  if (!can_start_copy(source)) emulator_machine->fail("an asynchronous copy reads shared memory");
}

template <class Storage>
static Storage& block_shared() {
  static char key;
  return *static_cast<Storage*>(emulator_machine->shared_memory(&key, sizeof(Storage)));
}

}  // namespace emulator::intrinsics
