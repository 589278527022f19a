#include <algorithm>
#include <cmath>
#include <cstring>
#include <libmanymat/scan.hpp>

namespace manymat {
namespace {

template <class R>
struct Scan {
  struct Args {
    Argument argument;
    int64 problems, threads;
    int* found;
  };
  struct Schedule {
    static constexpr int block = platform::is_gpu ? 256 : 1, resident_blocks = 0;
  };

  static MANYMAT_FN void run(const Args& args) {
    const Argument& a = args.argument;
    const int reals = a.element.reals;
    const int64 entries = int64(a.rows) * a.columns;
    // The sign of an increment changes only the order of the entries.
    const int64 down = a.row_stride < 0 ? -a.row_stride : a.row_stride;
    int64 e = int64(platform::block_index()) * Schedule::block + platform::thread_index();
    for (; e < args.problems * entries; e += args.threads) {
      const int64 problem = e / entries, i = e % entries % a.rows, j = e % entries / a.rows;
      if ((a.uplo == 'L' && j > i) || (a.uplo == 'U' && j < i) || (a.diag == 'U' && i == j))
        continue;
      const R* const matrix =
          a.stored.is_table
              ? static_cast<const R* const*>(a.stored.data)[problem]
              : static_cast<const R*>(a.stored.data) + problem * a.stored.stride * reals;
      for (int part = 0; part < reals; part++)
        if (magnitude_bits(matrix[(i * down + j * a.column_stride) * reals + part]) >=
            Traits<R>::exponent_mask)
          *args.found = 1;
    }
  }
};

template <class R>
int scan_on_device(const manymat_handle_& handle, const Argument& argument, int64 problems,
                   bool* is_finite) {
  const int blocks = std::max(1, 4 * handle.resident_blocks);
  int *const flag = reinterpret_cast<int*>(handle.scan_result.address()), found = 0;
  const typename Scan<R>::Args args = {argument, problems, blocks * Scan<R>::Schedule::block, flag};
  int error = device::start_clearing(flag, sizeof found, handle.stream);
  if (!error) error = platform::start<Scan<R>>(args, blocks, handle.stream);
  if (!error) error = device::fetch(&found, flag, sizeof found, handle.stream);
  *is_finite = !found;
  return error;
}

bool is_single(const Element& element) {
  return element.bytes == element.reals * int(sizeof(float));
}

// Whether a condition holds for both parts of a scalar, wherever that is.
template <class Condition>
int holds(const manymat_handle_& handle, const Argument& scalar, Condition condition,
          bool* result) {
  float singles[2] = {};
  double doubles[2] = {};
  void* const parts = is_single(scalar.element) ? static_cast<void*>(singles) : doubles;
  const int error = device::fetch(parts, scalar.stored.data, scalar.element.bytes, handle.stream);
  *result = condition(singles[0] + doubles[0]) && condition(singles[1] + doubles[1]);
  return error;
}

}  // namespace

int scan(const manymat_handle_& handle, const Argument& argument, int64 problems, bool* is_finite) {
  if (argument.scalar)
    return holds(handle, argument, [](double x) { return std::isfinite(x); }, is_finite);
  if (argument.is_on_host) return 0;
  return is_single(argument.element)
             ? scan_on_device<float>(handle, argument, problems, is_finite)
             : scan_on_device<double>(handle, argument, problems, is_finite);
}

int scan_for_zero(const manymat_handle_& handle, const Argument& scalar, bool* is_zero) {
  return holds(handle, scalar, [](double x) { return x == 0; }, is_zero);
}

}  // namespace manymat
