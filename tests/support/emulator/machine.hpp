// What an emulated kernel can ask of the machine that runs it.
#pragma once

namespace emulator {

// The operations at which threads wait for one another.
enum class Meeting { wave_barrier, shuffle, wave_max, block_barrier, exit };

struct Machine {
  unsigned thread, block;
  int (*meet)(Meeting meeting, int value, int source_lane);
  void (*yield)();  // lets other blocks run
  void* (*shared_memory)(const void* key, unsigned long bytes);
  bool (*is_shared)(const void* address);
  void (*fail)(const char* error);  // ends the launch
};

}  // namespace emulator
