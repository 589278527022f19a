// One compiled instance of a kernel, as the generated C++ launchers see it.
// A launcher needs only these declarations; instances/<routine>.cpp compiles the definitions.
#pragma once

#include <manymat/entry/operand.hpp>

namespace manymat {

// What one launch, or one CPU thread, is given.
struct Share {
  Range range;
  Crews crews;
  char* workspace;         // that of the range's first problem
  int64 workspace_stride;  // in bytes; 0 if a CPU's packs take turns with it
};

template <class Kernel>
struct Instance {
  // Takes the routine's Args. Returns 0, the GPU runtime's error code, or on the CPU ENOMEM.
  static int start(const void* args, const Share& share, void* stream);
};

// What a launcher chooses: all null if the sizes are beyond the routine's limits.
struct Choice {
  const char* name;
  int block, problems;  // a block's threads, and the problems that it takes
  bool has_crew;
  int64 workspace_bytes;  // for each problem
  int (*start)(const void* args, const Share& share, void* stream);
};

constexpr int workspace_alignment = 128;
constexpr int64 more_than_any_memory = int64(1) << 50;  // a cap that keeps sums from overflowing

constexpr int64 aligned_bytes(int64 entries, int entry_bytes) {
  const int64 bytes =
      (entries < more_than_any_memory ? entries : more_than_any_memory) * entry_bytes;
  return (bytes + workspace_alignment - 1) / workspace_alignment * workspace_alignment;
}

// The entries from one row of a workspace to the next. On a GPU, long rows fill whole cache lines,
// or else a kernel that takes a few columns at a time would move half as many bytes again.
constexpr int64 workspace_row(int64 columns, int entry_bytes) {
  const bool is_padded = platform::is_gpu && columns * entry_bytes > 4 * workspace_alignment;
  return is_padded ? aligned_bytes(columns, entry_bytes) / entry_bytes : columns;
}

template <class Kernel>
Choice choice_of(typename Kernel::Args args, const char* name) {
  int64 bytes = 0;
  Kernel::each_workspace(args, [&](auto& batch, int64 rows, int64 columns) {
    bytes += aligned_bytes(rows * workspace_row(columns, batch.entry_bytes), batch.entry_bytes);
  });
  using Schedule = typename Kernel::Schedule;
  return {name,  Schedule::block,        Schedule::problems, Kernel::has_crew,
          bytes, Instance<Kernel>::start};
}

constexpr int beyond_limits = -1, missing_workspace = -2;

// Starts `count` problems, with one block at most for each. A kernel with workspace needs
// choose(args).workspace_bytes for each problem, aligned to workspace_alignment. Returns 0, one of
// the two errors above, the GPU runtime's error code, or on the CPU ENOMEM.
template <class Args>
int launch(const Args& args, int64 count, void* stream = nullptr, void* workspace = nullptr) {
  const Choice choice = choose(args);
  if (!choice.start) return beyond_limits;
  if (choice.workspace_bytes && !workspace) return missing_workspace;
  // HIP counts a launch's threads in 32 bits.
  const int64 most = (int64(1) << 30) / choice.block * choice.problems;
  for (int64 first = 0; first < count; first += most) {
    const Range range = {first, count - first < most ? count : first + most};
    const Share share = {
        range, {1, nullptr}, static_cast<char*>(workspace), choice.workspace_bytes};
    if (const int error = choice.start(&args, share, stream)) return error;
  }
  return 0;
}

}  // namespace manymat
