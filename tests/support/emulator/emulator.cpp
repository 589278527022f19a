// Runs GPU kernels on the CPU, as unkindly as a GPU may. A thread runs alone until it meets
// others, a wave runs alone until a block barrier, and a seed decides who goes first.
// Shared memory starts as NaN in every block.

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "fiber.hpp"
#include "machine.hpp"

namespace {

using emulator::Meeting;
using Kernel = void (*)(const void* args);

constexpr std::size_t most_shared_bytes = 48 * 1024;

struct Thread {
  Fiber fiber;
  Meeting meeting;
  int value, source_lane, result;
};

struct alignas(16) Chunk {
  char bytes[16];
};

emulator::Machine machine;
Context scheduler;
std::deque<Thread> threads;
std::map<const void*, std::vector<Chunk>> shared;
std::minstd_rand chance;
Kernel kernel;
const void* arguments;

int meet(Meeting meeting, int value, int source_lane) {
  Thread& self = threads[machine.thread];
  self.meeting = meeting;
  self.value = value;
  self.source_lane = source_lane;
  self.fiber.switch_to(scheduler);
  return self.result;
}

void* shared_memory(const void* key, unsigned long bytes) {
  auto& chunks = shared[key];
  if (chunks.empty()) {
    chunks.resize((bytes + sizeof(Chunk) - 1) / sizeof(Chunk));
    std::memset(chunks.data(), 0xff, bytes);
  }
  return chunks.data();
}

void thread_main() {
  kernel(arguments);
  meet(Meeting::exit, 0, 0);
}

std::vector<unsigned> shuffled(unsigned count) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), chance);
  return order;
}

// Runs a wave to its next block barrier or its end. Returns an error, or null.
const char* run_wave(unsigned first, unsigned lanes) {
  std::vector<unsigned> order = shuffled(lanes);
  for (;;) {
    std::swap(order[chance() % lanes], order[chance() % lanes]);
    if (chance() % 2) std::reverse(order.begin(), order.end());
    for (const unsigned lane : order) {
      machine.thread = first + lane;
      scheduler.switch_to(threads[first + lane].fiber);
    }
    const auto wave = threads.begin() + first;
    const Meeting meeting = wave->meeting;
    unsigned largest = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
      if (wave[lane].meeting != meeting)
        return "not all threads of a wave reach a barrier or shuffle";
      if (unsigned(wave[lane].source_lane) >= lanes) return "a shuffle reads a lane that is absent";
      wave[lane].result = wave[wave[lane].source_lane].value;
      largest = std::max<unsigned>(largest, wave[lane].value);
    }
    if (meeting == Meeting::block_barrier || meeting == Meeting::exit) return nullptr;
    if (meeting == Meeting::wave_max)
      for (unsigned lane = 0; lane < lanes; lane++) wave[lane].result = largest;
  }
}

const char* run_block(unsigned size, unsigned wave_size) {
  shared.clear();
  for (unsigned thread = 0; thread < size; thread++) threads[thread].fiber.restart(thread_main);
  do {
    for (const unsigned wave : shuffled((size + wave_size - 1) / wave_size)) {
      const unsigned first = wave * wave_size;
      if (const char* error = run_wave(first, std::min(wave_size, size - first))) return error;
    }
    for (unsigned first = 0; first < size; first += wave_size)
      if (threads[first].meeting != threads[0].meeting)
        return "not all waves reach a block barrier";
  } while (threads[0].meeting != Meeting::exit);

  std::size_t bytes = 0;
  for (const auto& [key, chunks] : shared) bytes += chunks.size() * sizeof(Chunk);
  return bytes > most_shared_bytes ? "the block uses over 48 KiB of shared memory" : nullptr;
}

}  // namespace

extern "C" const emulator::Machine* emulator_start() {
  machine.meet = meet;
  machine.shared_memory = shared_memory;
  return &machine;
}

// Returns an error, or null. One launch at a time.
extern "C" const char* emulator_launch(Kernel entry, const void* args, unsigned blocks,
                                       unsigned block_size, unsigned wave_size, unsigned seed) {
  kernel = entry;
  arguments = args;
  chance.seed(seed);
  if (threads.size() < block_size) threads.resize(block_size);
  for (const unsigned block : shuffled(blocks)) {
    machine.block = block;
    if (const char* error = run_block(block_size, wave_size)) return error;
  }
  return nullptr;
}
