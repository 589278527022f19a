#include <algorithm>
#include <libmanymat/job.hpp>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace manymat {
namespace {

// Waking a thread costs about as much as this many matrix entries do.
constexpr int64 entries_per_thread = 50'000;

int threads_for([[maybe_unused]] const manymat_handle_& handle, [[maybe_unused]] const Job& job) {
#ifdef _OPENMP
  const int most = handle.threads ? handle.threads : omp_get_max_threads();
  const double busy = double(job.problems) * double(job.entries) / entries_per_thread;
  return int(std::clamp<double>(std::min(busy, double(job.problems)), 1, most));
#else
  return 1;
#endif
}

}  // namespace

int64 workspace_bytes(const manymat_handle_& handle, const Job& job) {
  const int64 each = job.choice.workspace_bytes;
  return each > more_than_any_memory ? each : threads_for(handle, job) * each;
}

int start(const manymat_handle_& handle, const Job& job, char* workspace) {
  const int threads = threads_for(handle, job);
  const int64 pack = job.choice.problems, packs = (job.problems + pack - 1) / pack;
  const auto run = [&](int nth) {
    const Range range = {packs * nth / threads * pack,
                         std::min(packs * (nth + 1) / threads * pack, job.problems)};
    const Share share = {range, {1, nullptr}, workspace + nth * job.choice.workspace_bytes, 0};
    job.choice.start(job.args, share, nullptr);
  };
  if (threads == 1) {
    run(0);
  } else {
#pragma omp parallel for num_threads(threads)
    for (int nth = 0; nth < threads; nth++) run(nth);
  }
  return 0;
}

}  // namespace manymat
