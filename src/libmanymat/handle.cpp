#include <cstdio>
#include <cstdlib>
#include <libmanymat/handle.hpp>
#include <new>

using namespace manymat;

namespace {

// Leaves `value` alone if the variable is unset or blank.
bool read_setting(const char* name, int least, int most, int* value) {
  const char* const text = std::getenv(name);
  char first;
  if (!text || std::sscanf(text, " %c", &first) != 1) return true;
  char* end;
  const long number = std::strtol(text, &end, 10);
  if (end == text || std::sscanf(end, " %c", &first) == 1 || number < least || number > most) {
    std::fprintf(stderr, "manymat: %s must be a number from %d to %d, not '%s'\n", name, least,
                 most, text);
    return false;
  }
  *value = int(number);
  return true;
}

manymat_status set_up(manymat_handle handle) {
  if (!read_setting("MANYMAT_LAYER", 0, 7, &handle->layer) ||
      !read_setting("MANYMAT_CHECK_NUMERICS", 0, 7, &handle->check_numerics) ||
      !read_setting("MANYMAT_NUM_THREADS", 1, 4096, &handle->threads))
    return manymat_status_invalid_value;

  int multiprocessors = 0, error = device::current(&handle->device);
  if (!error) error = device::count_multiprocessors(handle->device, &multiprocessors);
  if (!error) error = device::create_event(&handle->workspace_is_free);
  if (error) {
    std::fprintf(stderr, "manymat: there is no usable GPU: %s\n", device::describe(error));
    return manymat_status_internal_error;
  }
  // The blocked kernels' registers let two of their blocks share a multiprocessor.
  handle->resident_blocks = 2 * multiprocessors;
  if (handle->check_numerics && !handle->scan_result.reserve(sizeof(int)))
    return manymat_status_memory_error;
  return manymat_status_success;
}

template <class T>
manymat_status get(manymat_handle handle, T manymat_handle_::* member, T* value) {
  if (!handle) return manymat_status_invalid_handle;
  if (!value) return manymat_status_invalid_pointer;
  *value = handle->*member;
  return manymat_status_success;
}

}  // namespace

manymat_status manymat_create_handle(manymat_handle* handle) {
  if (!handle) return manymat_status_invalid_handle;
  *handle = new (std::nothrow) manymat_handle_;
  const manymat_status status = *handle ? set_up(*handle) : manymat_status_memory_error;
  if (status) {
    manymat_destroy_handle(*handle);
    *handle = nullptr;
  }
  return status;
}

manymat_status manymat_destroy_handle(manymat_handle handle) {
  if (!handle) return manymat_status_invalid_handle;
  const DeviceScope scope(handle->device);
  if (handle->workspace_is_free) device::destroy_event(handle->workspace_is_free);
  delete handle;
  return manymat_status_success;
}

manymat_status manymat_set_stream(manymat_handle handle, void* stream) {
  if (!handle) return manymat_status_invalid_handle;
  handle->stream = stream;
  return manymat_status_success;
}
manymat_status manymat_get_stream(manymat_handle handle, void** stream) {
  return get(handle, &manymat_handle_::stream, stream);
}

manymat_status manymat_set_pointer_mode(manymat_handle handle, manymat_pointer_mode mode) {
  if (!handle) return manymat_status_invalid_handle;
  if (mode != manymat_pointer_mode_host && mode != manymat_pointer_mode_device)
    return manymat_status_invalid_value;
  handle->pointer_mode = mode;
  return manymat_status_success;
}
manymat_status manymat_get_pointer_mode(manymat_handle handle, manymat_pointer_mode* mode) {
  return get(handle, &manymat_handle_::pointer_mode, mode);
}

manymat_status manymat_start_device_memory_size_query(manymat_handle handle) {
  if (!handle) return manymat_status_invalid_handle;
  if (handle->is_query) return manymat_status_size_query_mismatch;
  handle->is_query = true;
  handle->queried_bytes = 0;
  return manymat_status_success;
}
manymat_status manymat_stop_device_memory_size_query(manymat_handle handle, size_t* bytes) {
  if (handle && !handle->is_query) return manymat_status_size_query_mismatch;
  const manymat_status status = get(handle, &manymat_handle_::queried_bytes, bytes);
  if (!status) handle->is_query = false;
  return status;
}
int manymat_is_device_memory_size_query(manymat_handle handle) {
  return handle && handle->is_query;
}

manymat_status manymat_set_device_memory_size(manymat_handle handle, size_t bytes) {
  if (const manymat_status status = manymat_set_workspace(handle, nullptr, 0)) return status;
  const DeviceScope scope(handle->device);
  return handle->workspace.reserve(bytes) ? manymat_status_success : manymat_status_memory_error;
}
manymat_status manymat_get_device_memory_size(manymat_handle handle, size_t* bytes) {
  if (!handle) return manymat_status_invalid_handle;
  if (!bytes) return manymat_status_invalid_pointer;
  *bytes = handle->workspace.bytes();
  return manymat_status_success;
}
manymat_status manymat_set_workspace(manymat_handle handle, void* address, size_t bytes) {
  if (!handle) return manymat_status_invalid_handle;
  const DeviceScope scope(handle->device);
  if (scope.error) return manymat_status_internal_error;
  handle->workspace.lend(address, bytes);
  return manymat_status_success;
}

const char* manymat_status_to_string(manymat_status status) {
#define NAME(word)            \
  case manymat_status_##word: \
    return "manymat_status_" #word
  switch (status) {
    NAME(success);
    NAME(invalid_handle);
    NAME(not_implemented);
    NAME(invalid_pointer);
    NAME(invalid_size);
    NAME(memory_error);
    NAME(internal_error);
    NAME(size_query_mismatch);
    NAME(size_increased);
    NAME(size_unchanged);
    NAME(invalid_value);
    NAME(check_numerics_fail);
  }
  return "not a manymat_status";
}
