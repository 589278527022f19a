// What is behind a manymat_handle.
#pragma once

#include <manymat/handle.h>

#include <libmanymat/device.hpp>
#include <vector>

namespace manymat {

// Device memory that one call at a time uses: the handle's own, or lent by the caller.
class Workspace {
 public:
  Workspace() = default;
  Workspace(const Workspace&) = delete;
  ~Workspace() {
    lend(nullptr, 0);
    for (void* address : in_graphs_) device::release(address);
  }

  char* address() const { return static_cast<char*>(address_); }
  size_t bytes() const { return bytes_; }

  // A captured graph holds the address, so this memory must outlast the workspace's growth.
  void keep_for_graph() {
    if (!is_lent_ && !is_in_graph()) in_graphs_.push_back(address_);
  }

  void lend(void* address, size_t bytes) {
    if (address_ && !is_lent_ && !is_in_graph()) device::release(address_);
    is_lent_ = address && bytes;
    address_ = is_lent_ ? address : nullptr;
    bytes_ = is_lent_ ? bytes : 0;
  }
  // Whether it has, or could get, so much.
  bool reserve(size_t bytes) {
    if (bytes <= bytes_ || is_lent_) return bytes <= bytes_;
    lend(nullptr, 0);
    if (device::allocate(&address_, bytes)) return false;
    bytes_ = bytes;
    return true;
  }

 private:
  bool is_in_graph() const { return !in_graphs_.empty() && in_graphs_.back() == address_; }

  std::vector<void*> in_graphs_;
  void* address_ = nullptr;
  size_t bytes_ = 0;
  bool is_lent_ = false;
};

// Makes a device the current one while it lives.
class DeviceScope {
 public:
  explicit DeviceScope(int id) {
    error = device::current(&callers_);
    if (!error && callers_ != id) error = device::select(id);
    has_switched_ = !error && callers_ != id;
  }
  DeviceScope(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (has_switched_) device::select(callers_);
  }
  int error;

 private:
  int callers_ = 0;
  bool has_switched_;
};

// The bits of MANYMAT_CHECK_NUMERICS.
constexpr int report_every_scan = 1, warn_if_not_finite = 2, fail_if_not_finite = 4;

}  // namespace manymat

struct manymat_handle_ {
  int device = 0;
  int resident_blocks = 0;  // of a blocked kernel, on the whole GPU
  int threads = 0;          // on the CPU; 0 leaves it to OpenMP
  int layer = 0, check_numerics = 0;

  void* stream = nullptr;
  manymat_pointer_mode pointer_mode = manymat_pointer_mode_host;

  bool is_query = false;
  size_t queried_bytes = 0;

  manymat::Workspace workspace;
  void* workspace_is_free = nullptr;  // an event, for when the stream changes
  manymat::Workspace scan_result;
};
