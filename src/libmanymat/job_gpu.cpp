#include <algorithm>
#include <libmanymat/job.hpp>

namespace manymat {
namespace {

// A batch that needs more workspace than this is done in several launches, which reuse it.
constexpr int64 most_workspace_bytes = int64(1) << 30;
// HIP counts a launch's threads in 32 bits, and does not check.
constexpr int64 most_threads = int64(1) << 30;
// A crew has no more than one block for each so many entries of the largest operand.
constexpr int64 entries_per_block = 64 * 64;
// Past this many full waves of blocks, the tail effect is negligible.
constexpr int64 few_rounds = 8;

int64 largest_crew(const Job& job) {
  return job.choice.has_crew ? std::max<int64>(1, (job.entries - 1) / entries_per_block + 1) : 1;
}

int64 problems_at_once(const Job& job) {
  const Choice& choice = job.choice;
  const int64 most = std::min(job.problems, most_threads / choice.block * choice.problems);
  if (!choice.workspace_bytes) return most;
  return std::min(most, std::max<int64>(1, most_workspace_bytes / choice.workspace_bytes));
}

// Crews form only where each problem can have two of the resident blocks.
int64 ledger_bytes(const manymat_handle_& handle, const Job& job) {
  const int64 crews = std::min<int64>(job.problems, handle.resident_blocks / 2);
  return largest_crew(job) > 1 ? aligned_bytes(crews, sizeof(Ledger)) : 0;
}

int start_share(const manymat_handle_& handle, const Job& job, Range range, char* workspace) {
  const int64 count = range.end - range.first;
  const int64 crew = std::clamp<int64>(handle.resident_blocks / count, 1, largest_crew(job));
  if (crew > 1)
    if (const int error = device::start_clearing(workspace, count * sizeof(Ledger), handle.stream))
      return error;
  const Share share = {range,
                       {crew, reinterpret_cast<Ledger*>(workspace)},
                       workspace + ledger_bytes(handle, job),
                       job.choice.workspace_bytes};
  return job.choice.start(job.args, share, handle.stream);
}

}  // namespace

int64 workspace_bytes(const manymat_handle_& handle, const Job& job) {
  return ledger_bytes(handle, job) + problems_at_once(job) * job.choice.workspace_bytes;
}

int start(const manymat_handle_& handle, const Job& job, char* workspace) {
  const int64 at_once = problems_at_once(job), resident = handle.resident_blocks;
  for (int64 first = 0, end; first < job.problems; first = end) {
    end = std::min(first + at_once, job.problems);
    // The tail effect: a few problems after a few full waves of blocks would idle the device.
    const int64 rounds = (end - first) / resident, left = (end - first) % resident;
    if (end == job.problems && largest_crew(job) > 1 && 0 < rounds && rounds < few_rounds &&
        2 * left <= resident)
      end -= left;
    if (const int error = start_share(handle, job, {first, end}, workspace)) return error;
  }
  return 0;
}

}  // namespace manymat
