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

static inline long long poll(const long long* counter) {
  emulator_machine->yield();
  return *counter;
}
static inline long long fetch_increment(long long* counter) {
  emulator_machine->yield();
  return (*counter)++;
}
static inline void fence() {}

template <class Storage>
static Storage& block_shared() {
  static char key;
  return *static_cast<Storage*>(emulator_machine->shared_memory(&key, sizeof(Storage)));
}

}  // namespace emulator::intrinsics
