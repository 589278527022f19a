// Whether an array of `info` has a nonzero entry, for the Python runtime.
#pragma once

#include <manymat/core/platform.hpp>

namespace manymat {

// Each 32 threads write one flag, for the host to combine. So no memory need be zeroed first.
template <int BLOCK, int THREADS>
struct AnyNonzero {
  struct Args {
    int64 first, end;  // of the threads
    const int* entries;
    int* flags;
    int64 count;
  };
  struct Schedule {
    static constexpr int block = BLOCK, resident_blocks = 0;
  };

  static MANYMAT_FN void run(const Args& args) {
    const int thread = platform::block_index() * BLOCK + platform::thread_index();
    int bits = 0;
    MANYMAT_UNROLL_BY_4
    for (int64 i = thread; i < args.count; i += THREADS) bits |= args.entries[i];
    const bool found = platform::wave_any(bits != 0);
    if (thread % 32 == 0) args.flags[thread / 32] = found;
  }
};

}  // namespace manymat
