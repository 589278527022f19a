// Runs GPU kernels on the CPU, as unkindly as a GPU may. A thread runs alone until it meets
// others, and a wave runs alone until a block barrier. Only a few blocks are resident, and they
// start in any order. A seed decides who goes first. Shared memory starts as NaN in every block.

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

constexpr unsigned most_resident_blocks = 4;
// So many polls in a row, with no other progress, mean that the resident blocks wait for ever.
constexpr unsigned most_idle_turns = 100000;

struct Thread {
  Fiber fiber;
  Meeting meeting;
  int value, source_lane, result;
};

struct alignas(16) Chunk {
  char bytes[16];
};

struct Block {
  unsigned index, thread;
  Fiber scheduler;
  Context* paused;  // where it goes on; null once it has ended
  std::deque<Thread> threads;
  std::map<const void*, std::vector<Chunk>> shared;
};

emulator::Machine machine;
Context device;
Block places[most_resident_blocks];
Block* block;
std::minstd_rand chance;
unsigned idle_turns;

struct {
  Kernel kernel;
  const void* arguments;
  unsigned block_size, wave_size;
  const char* error;
} launch;

int meet(Meeting meeting, int value, int source_lane) {
  Thread& self = block->threads[machine.thread];
  self.meeting = meeting;
  self.value = value;
  self.source_lane = source_lane;
  self.fiber.switch_to(block->scheduler);
  return self.result;
}

void give_way(Context& self) {
  block->paused = &self;
  block->thread = machine.thread;
  self.switch_to(device);
}

void yield() {
  idle_turns++;
  give_way(block->threads[machine.thread].fiber);
}

void* shared_memory(const void* key, unsigned long bytes) {
  auto& chunks = block->shared[key];
  if (chunks.empty()) {
    chunks.resize((bytes + sizeof(Chunk) - 1) / sizeof(Chunk));
    std::memset(chunks.data(), 0xff, bytes);
  }
  return chunks.data();
}

bool is_shared(const void* address) {
  return std::any_of(block->shared.begin(), block->shared.end(), [=](const auto& each) {
    return each.second.data() <= address && address < each.second.data() + each.second.size();
  });
}

void fail(const char* error) {
  launch.error = error;
  give_way(block->threads[machine.thread].fiber);
}

void thread_main() {
  launch.kernel(launch.arguments);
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
  std::vector<Thread*> wave(lanes);
  for (unsigned lane = 0; lane < lanes; lane++) wave[lane] = &block->threads[first + lane];
  std::vector<unsigned> order = shuffled(lanes);
  for (;;) {
    std::swap(order[chance() % lanes], order[chance() % lanes]);
    if (chance() % 2) std::reverse(order.begin(), order.end());
    for (const unsigned lane : order) {
      machine.thread = first + lane;
      block->scheduler.switch_to(wave[lane]->fiber);
    }
    const Meeting meeting = wave[0]->meeting;
    unsigned largest = 0;
    for (Thread* const thread : wave) {
      if (thread->meeting != meeting) return "not all threads of a wave reach a barrier or shuffle";
      if (unsigned(thread->source_lane) >= lanes) return "a shuffle reads a lane that is absent";
      thread->result = wave[thread->source_lane]->value;
      largest = std::max<unsigned>(largest, thread->value);
    }
    if (meeting == Meeting::block_barrier || meeting == Meeting::exit) return nullptr;
    if (meeting == Meeting::wave_max)
      for (Thread* const thread : wave) thread->result = largest;
  }
}

const char* run_block(unsigned size, unsigned wave_size) {
  auto& threads = block->threads;
  block->shared.clear();
  if (threads.size() < size) threads.resize(size);
  for (unsigned thread = 0; thread < size; thread++) threads[thread].fiber.restart(thread_main);
  do {
    for (const unsigned wave : shuffled((size + wave_size - 1) / wave_size)) {
      const unsigned first = wave * wave_size;
      if (const char* error = run_wave(first, std::min(wave_size, size - first))) return error;
      idle_turns = 0;
      give_way(block->scheduler);
    }
    for (unsigned first = 0; first < size; first += wave_size)
      if (threads[first].meeting != threads[0].meeting)
        return "not all waves reach a block barrier";
  } while (threads[0].meeting != Meeting::exit);

  std::size_t bytes = 0;
  for (const auto& [key, chunks] : block->shared) bytes += chunks.size() * sizeof(Chunk);
  // Only AMD has waves of 64, and it gives a block more.
  const std::size_t most = (wave_size == 64 ? 64 : 48) * 1024;
  return bytes > most ? "the block uses more shared memory than a GPU gives it" : nullptr;
}

void block_main() {
  launch.error = run_block(launch.block_size, launch.wave_size);
  block->paused = nullptr;
  block->scheduler.switch_to(device);
}

const char* run_grid(unsigned blocks) {
  std::vector<unsigned> waiting = shuffled(blocks);
  const unsigned resident = 1 + chance() % most_resident_blocks;
  for (Block& place : places) place.paused = nullptr;
  for (unsigned left = blocks; left > 0;) {
    block = &places[chance() % resident];
    if (!block->paused) {
      if (waiting.empty()) continue;
      block->index = waiting.back();
      waiting.pop_back();
      block->scheduler.restart(block_main);
      block->paused = &block->scheduler;
    }
    // Runs of very different lengths let one block get far ahead of another.
    for (unsigned turns = 1 << chance() % 8; turns > 0 && block->paused; turns--) {
      machine.block = block->index;
      machine.thread = block->thread;
      device.switch_to(*block->paused);
    }
    if (launch.error) return launch.error;
    if (idle_turns > most_idle_turns) return "deadlock: the resident blocks all wait for others";
    left -= !block->paused;
  }
  return nullptr;
}

}  // namespace

extern "C" const emulator::Machine* emulator_start() {
  machine.meet = meet;
  machine.yield = yield;
  machine.shared_memory = shared_memory;
  machine.is_shared = is_shared;
  machine.fail = fail;
  return &machine;
}

// Returns an error, or null. One launch at a time.
extern "C" const char* emulator_launch(Kernel entry, const void* args, unsigned blocks,
                                       unsigned block_size, unsigned wave_size, unsigned seed) {
  launch = {entry, args, block_size, wave_size, nullptr};
  chance.seed(seed);
  chance.discard(3);  // the first few numbers follow a small seed closely
  idle_turns = 0;
  return run_grid(blocks);
}
