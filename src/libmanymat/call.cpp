#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <libmanymat/call.hpp>
#include <libmanymat/scan.hpp>

namespace manymat {
namespace {

// Kernels count rows and columns in ints, and step past the last.
constexpr int largest_size = 1 << 30;

bool is_addressable(const Argument& argument) {
  const Stored& stored = argument.stored;
  const int alignment = stored.is_table ? alignof(void*) : argument.element.alignment;
  return stored.data && reinterpret_cast<int64>(stored.data) % alignment == 0;
}

}  // namespace

Call::Call(manymat_handle handle, const char* function, int batch_count)
    : handle_(handle), function_(function), count_(batch_count), is_idle_(batch_count == 0) {
  if (!handle) fault(manymat_status_invalid_handle, "handle");
}

char Call::letter(const char* name, int64 position, const char* of_enum, const char* allowed) {
  const char found =
      0 <= position && position < int64(std::strlen(of_enum)) ? of_enum[position] : '?';
  if (!std::strchr(allowed, found)) fault(manymat_status_invalid_value, name);
  trace(" %s=%c", name, found);
  return found;
}

int Call::size(const char* name, int value) {
  trace(" %s=%d", name, value);
  if (0 <= value && value <= largest_size) return value;
  fault(manymat_status_invalid_size, name);
  return 0;
}

void Call::require(bool limit_holds, const char* limit) {
  if (!limit_holds) fault(manymat_status_invalid_size, limit);
}

Argument& Call::add(const Argument& argument) {
  const Stored& stored = argument.stored;
  if (is_tracing()) {
    trace(" %s=%p", argument.name, stored.data);
    if (argument.row_stride && stored.is_table) trace("[step %d]", stored.step);
    if (argument.row_stride && !stored.is_table)
      trace("[step %d, stride %lld]", stored.step, stored.stride);
  }
  return arguments_[operands_++] = argument;
}

// Arguments come in the order of checks, so the first fault is the one to report.
manymat_status Call::fault(manymat_status status, const char* cause) {
  if (!status_) {
    status_ = status;
    cause_ = cause;
  }
  return status_;
}

manymat_status Call::runtime_fault(int error) {
  if (!platform::is_gpu && error == ENOMEM) return fault(manymat_status_memory_error, "stack");
  const bool is_missing = device::is_missing_code(error);
  return fault(is_missing ? manymat_status_not_implemented : manymat_status_internal_error,
               device::describe(error));
}

void Call::trace(const char* format, ...) {
  if (!is_tracing()) return;
  va_list values;
  va_start(values, format);
  traced_ += std::vsnprintf(trace_ + traced_, sizeof trace_ - traced_, format, values);
  traced_ = std::min<int>(traced_, sizeof trace_ - 1);
  va_end(values);
}

manymat_status Call::run(const void* args, const Choice& choice) {
  if (count_ < 0) fault(manymat_status_invalid_size, "batch_count");
  trace(" batch_count=%d", count_);

  Job job = {args, choice, count_, 0};
  bool writes = false;
  for (int i = 0; i < operands_; i++) {
    const Argument& argument = arguments_[i];
    job.entries = std::max(job.entries, int64(argument.rows) * argument.columns);
    writes |= argument.intent != Intent::in && !argument.is_empty();
  }
  if (!writes) job.problems = 0;

  const manymat_status status = status_ ? status_ : check_and_start(job);
  if (is_tracing()) {
    if (status) trace(" status=%s", manymat_status_to_string(status));
    if (cause_) trace(" (%s)", cause_);
    std::fprintf(stderr, "manymat: %s%s\n", function_, trace_);
  }
  return status;
}

manymat_status Call::check_and_start(const Job& job) {
  const bool has_work = !is_idle_ && job.problems;
  int64 bytes = has_work ? workspace_bytes(*handle_, job) : 0;
  for (int i = 0; has_work && i < fetches_; i++)
    bytes += aligned_bytes(count_, fetched_[i].result->element.bytes);
  if (bytes) bytes += workspace_alignment;  // what a caller lends may start anywhere

  if (handle_->is_query) {
    if (size_t(bytes) <= handle_->queried_bytes) return manymat_status_size_unchanged;
    handle_->queried_bytes = bytes;
    return manymat_status_size_increased;
  }
  for (int i = 0; !is_idle_ && i < operands_; i++)
    if (!arguments_[i].is_empty() && !is_addressable(arguments_[i]))
      return fault(manymat_status_invalid_pointer, arguments_[i].name);
  if (!has_work) return manymat_status_success;

  const DeviceScope scope(handle_->device);
  if (scope.error) return runtime_fault(scope.error);
  if (!handle_->workspace.reserve(bytes)) return fault(manymat_status_memory_error, "workspace");
  if (check_numerics(Intent::out) || launch(job, bytes)) return status_;
  return check_numerics(Intent::in);
}

manymat_status Call::launch(const Job& job, int64 bytes) {
  trace(" kernel=%s", job.choice.name);
  void* const stream = handle_->stream;
  char* workspace = handle_->workspace.address();
  workspace += -reinterpret_cast<int64>(workspace) & (workspace_alignment - 1);
  for (int i = 0; i < fetches_; i++) {
    *fetched_[i].in_args = workspace;
    workspace += aligned_bytes(count_, fetched_[i].result->element.bytes);
  }

  if (bytes && device::is_captured(stream)) handle_->workspace.keep_for_graph();

  // An earlier call, on another stream, may still be using the workspace.
  int error = bytes ? device::follow(handle_->workspace_is_free, stream) : 0;
  if (!error) error = start(*handle_, job, workspace);
  if (!error && bytes) error = device::record(handle_->workspace_is_free, stream);
  for (int i = 0; !error && i < fetches_; i++) {
    const Argument& result = *fetched_[i].result;
    error = device::fetch(const_cast<void*>(result.stored.data), *fetched_[i].in_args,
                          size_t(count_) * result.element.bytes, stream);
  }
  return error ? runtime_fault(error) : manymat_status_success;
}

manymat_status Call::check_numerics(Intent left_out) {
  const int bits = handle_->check_numerics;
  const bool is_input = left_out == Intent::out;
  const Argument *const first = arguments_, *const end = first + operands_;
  for (const Argument* argument = first; bits && argument != end; argument++) {
    if (argument->intent == left_out || !argument->element.reals || argument->is_empty()) continue;
    const Argument* const factor = std::find_if(first, end, [&](const Argument& other) {
      return is_input && other.scalar && other.scalar == argument->factor;
    });
    bool is_ignored = false, is_finite = true;
    int error = factor != end ? scan_for_zero(*handle_, *factor, &is_ignored) : 0;
    if (!error && !is_ignored) error = scan(*handle_, *argument, count_, &is_finite);
    if (error) return runtime_fault(error);
    if (!is_ignored &&
        bits & (is_finite ? report_every_scan : report_every_scan | warn_if_not_finite))
      std::fprintf(stderr, "manymat: %s: %s %s %s\n", function_, is_input ? "input" : "output",
                   argument->name, is_finite ? "is finite" : "holds NaN or Inf");
    if (!is_finite && bits & fail_if_not_finite)
      return fault(manymat_status_check_numerics_fail, argument->name);
  }
  return manymat_status_success;
}

}  // namespace manymat
