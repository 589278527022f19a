// One call of a C function: it collects the arguments, checks them, and runs the job.
#pragma once

#include <manymat.h>

#include <cstring>
#include <libmanymat/argument.hpp>
#include <libmanymat/job.hpp>
#include <utility>

namespace manymat {

enum class Result { on_device, by_pointer_mode };

class Call {
 public:
  Call(manymat_handle handle, const char* function, int batch_count = 1);

  // An enum's letter, which must be one of these.
  char option(const char* name, manymat_operation value, const char* letters) {
    return letter(name, int64(value) - manymat_operation_none, "NTC", letters);
  }
  char option(const char* name, manymat_fill value, const char* letters) {
    return letter(name, int64(value) - manymat_fill_upper, "UL", letters);
  }
  char option(const char* name, manymat_diagonal value, const char* letters) {
    return letter(name, int64(value) - manymat_diagonal_non_unit, "NU", letters);
  }
  char option(const char* name, manymat_side value, const char* letters) {
    return letter(name, int64(value) - manymat_side_left, "LR", letters);
  }
  char option(const char* name, manymat_evect value, const char* letters) {
    return letter(name, int64(value) - manymat_evect_original, "VTN", letters);
  }
  char option(const char* name, manymat_svect value, const char* letters) {
    return letter(name, int64(value) - manymat_svect_all, "ASON", letters);
  }
  void refuse_if(bool are_at_odds, const char* options) {
    if (are_at_odds) fault(manymat_status_invalid_value, options);
  }

  int size(const char* name, int value);
  void require(bool limit_holds, const char* limit);
  // An idle call succeeds whatever its pointers are.
  void idle_if(bool condition) { is_idle_ |= condition; }

  // `rows` and `columns` are the kernel's; the caller's are the reverse if it is transposed.
  template <class T>
  Argument& matrix(const char* name, Stored stored, Batch<T>& batch, Intent intent, int rows,
                   int columns, int least_ld, bool is_transposed) {
    if (is_transposed) std::swap(rows, columns);
    if (stored.step < rows || stored.step < least_ld) fault(manymat_status_invalid_size, name);
    Argument& added =
        add({name, intent, element_of<Mutable<T>>, stored, rows, columns, 1, stored.step});
    batch = batch_of<T>(added);
    if (is_transposed) std::swap(batch.row_stride, batch.column_stride);
    return added;
  }

  template <class T>
  Argument& vector(const char* name, Stored stored, Batch<T>& batch, Intent intent, int length) {
    if (stored.step == 0) fault(manymat_status_invalid_size, name);
    Argument& added =
        add({name, intent, element_of<Mutable<T>>, stored, length, 1, stored.step, 0});
    batch = batch_of<T>(added);
    return added;
  }

  template <class T>
  void scalar(const char* name, const void* address, Scalar<T>& scalar) {
    const bool is_on_host = is_in_host_mode();
    const Element element = {sizeof(T), is_on_host ? 1 : int(alignof(T)), element_of<T>.reals};
    const Argument& added =
        add({name, Intent::in, element, flat(address, 1), 1, 1, 0, 0, is_on_host, &scalar});
    if (!is_on_host) {
      scalar.batch = batch_of<const T>(added);
    } else if (address && will_run()) {
      Real<T> parts[2] = {};
      std::memcpy(parts, address, sizeof(T));
      scalar.re = parts[0];
      scalar.im = parts[1];
    }
  }

  template <class T>
  void result(const char* name, const void* address, Batch<T>& batch, Result place) {
    const bool is_on_host =
        platform::is_gpu && place == Result::by_pointer_mode && is_in_host_mode();
    Argument& added =
        add({name, Intent::out, element_of<T>, flat(address, 1, 1), 1, 1, 0, 0, is_on_host});
    batch = batch_of<T>(added);
    if (is_on_host) fetched_[fetches_++] = {&added, &batch.data};
  }

  manymat_status run(const void* args, const Choice& choice);

  static constexpr int most_operands = 16;

 private:
  // A result that the kernel leaves in the workspace, for a copy to the host.
  struct Fetch {
    const Argument* result;
    const void** in_args;
  };

  manymat_handle handle_;
  const char* function_;
  int count_;
  bool is_idle_;
  manymat_status status_ = manymat_status_success;
  const char* cause_ = nullptr;

  Argument arguments_[most_operands];
  Fetch fetched_[most_operands];
  int operands_ = 0, fetches_ = 0;
  char trace_[1024];
  int traced_ = 0;

  template <class T>
  static Batch<T> batch_of(const Argument& argument) {
    const Stored& stored = argument.stored;
    if (argument.is_empty()) return {};
    // With a negative increment, the first entry is the last in memory.
    const int64 first = argument.row_stride < 0 ? (1 - argument.rows) * argument.row_stride : 0;
    if (stored.is_table)
      return {stored.data, 1 + first, 1, argument.row_stride, argument.column_stride};
    const int64 address = reinterpret_cast<int64>(stored.data) + first * int64(sizeof(T));
    return {reinterpret_cast<const void*>(address), 0, stored.stride, argument.row_stride,
            argument.column_stride};
  }

  bool is_tracing() const { return handle_ && handle_->layer & 1; }
  bool is_in_host_mode() const {
    return handle_ && handle_->pointer_mode == manymat_pointer_mode_host;
  }
  bool will_run() const { return !status_ && !is_idle_ && !handle_->is_query; }

  char letter(const char* name, int64 position, const char* of_enum, const char* allowed);
  Argument& add(const Argument& argument);
  manymat_status fault(manymat_status status, const char* cause);
  manymat_status runtime_fault(int error);
  __attribute__((format(printf, 2, 3))) void trace(const char* format, ...);

  manymat_status check_and_start(const Job& job);
  manymat_status launch(const Job& job, int64 bytes);
  manymat_status check_numerics(Intent left_out);
};

}  // namespace manymat
