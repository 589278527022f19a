#include <algorithm>
#include <libmanymat/job.hpp>

#ifdef _OPENMP
#include <omp.h>
#include <unistd.h>

#include <atomic>
#endif

namespace manymat {
namespace {

// Waking a thread costs about as much as this many matrix entries do.
constexpr int64 entries_per_thread = 50'000;

#ifdef _OPENMP
// In a child, GCC's OpenMP waits for ever for the threads that it had before the fork.
bool has_lost_its_threads() {
  static std::atomic<pid_t> first_to_use_them;
  pid_t first = 0;
  return !first_to_use_them.compare_exchange_strong(first, getpid()) && first != getpid();
}
#endif

int threads_for([[maybe_unused]] const manymat_handle_& handle, [[maybe_unused]] const Job& job) {
#ifdef _OPENMP
  const int most = handle.threads ? handle.threads : omp_get_max_threads();
  const double busy = double(job.problems) * double(job.entries) / entries_per_thread;
  const int threads = int(std::clamp<double>(std::min(busy, double(job.problems)), 1, most));
  return threads > 1 && has_lost_its_threads() ? 1 : threads;
#else
  return 1;
#endif
}

}  // namespace

int64 workspace_bytes(const manymat_handle_& handle, const Job& job) {
  const int64 each = job.choice.workspace_bytes;
  return each > more_than_any_memory ? each : threads_for(handle, job) * job.choice.problems * each;
}

int start(const manymat_handle_& handle, const Job& job, char* workspace) {
  const int threads = threads_for(handle, job);
  const int64 pack = job.choice.problems, packs = (job.problems + pack - 1) / pack;
  const auto run = [&](int nth) {
    const Range range = {packs * nth / threads * pack,
                         std::min(packs * (nth + 1) / threads * pack, job.problems)};
    const Share share = {
        range, {1, nullptr}, workspace + nth * pack * job.choice.workspace_bytes, 0};
    return job.choice.start(job.args, share, nullptr);
  };
  if (threads == 1) return run(0);
  int error = 0;
#pragma omp parallel for num_threads(threads) reduction(max : error)
  for (int nth = 0; nth < threads; nth++) error = std::max(error, run(nth));
  return error;
}

}  // namespace manymat
