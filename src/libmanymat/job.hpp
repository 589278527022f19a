// Spreads a checked call over the device. _backends/gpu.py and cpu.py do the same for Python.
#pragma once

#include <libmanymat/handle.hpp>
#include <manymat/runtime/v1/instance.hpp>

namespace manymat {

struct Job {
  const void* args;
  Choice choice;
  int64 problems;
  int64 entries;  // in a problem's largest operand
};

// No fewer for a larger batch.
int64 workspace_bytes(const manymat_handle_& handle, const Job& job);

// `workspace` is aligned to workspace_alignment. Returns the runtime's error code.
int start(const manymat_handle_& handle, const Job& job, char* workspace);

}  // namespace manymat
