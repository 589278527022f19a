// Starts an instance on a whole batch, from C++.
#pragma once

#include <manymat/entry/instance.hpp>

namespace manymat {

template <class Kernel>
int Instance<Kernel>::launch(typename Kernel::Args args, void* stream) {
  if constexpr (is_built) {
    if (!Kernel::has_workspace(args)) return missing_workspace;
    using Schedule = typename Kernel::Schedule;
    const int64 crew = Kernel::crew_size(args);
    // HIP counts a launch's threads in 32 bits.
    constexpr int64 most = (int64(1) << 30) / Schedule::block * Schedule::problems;
    if (crew > 1 && (args.range.end - args.range.first) > most / crew) return crews_too_large;
    const Range whole = args.range;
    for (int64 first = whole.first; first < whole.end; first += most) {
      const int64 count = whole.end - first < most ? whole.end - first : most;
      args.range = {first, first + count};
      const unsigned blocks = unsigned((count + Schedule::problems - 1) / Schedule::problems);
      if (const int error = platform::start<Kernel>(args, blocks * crew, stream)) return error;
    }
  }
  return 0;
}

}  // namespace manymat
