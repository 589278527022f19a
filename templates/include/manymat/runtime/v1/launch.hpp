// Starts an instance on a share of a batch, from C++.
#pragma once

#include <manymat/runtime/v1/instance.hpp>

namespace manymat {

template <class Kernel>
int Instance<Kernel>::start(const void* given, const Share& share, void* stream) {
  auto args = *static_cast<const typename Kernel::Args*>(given);
  args.range = share.range;
  if constexpr (Kernel::has_crew) args.crews = share.crews;

  constexpr int problems = Kernel::Schedule::problems;
  // Kernels count from the batch's first problem, not the share's.
  int64 address =
      reinterpret_cast<int64>(share.workspace) - share.range.first * share.workspace_stride;
  Kernel::each_workspace(args, [&](auto& batch, int64 rows, int64 columns) {
    const int64 row = workspace_row(columns, batch.entry_bytes);
    batch = {reinterpret_cast<const void*>(address), false,
             share.workspace_stride / batch.entry_bytes, row, 1};
    address +=
        aligned_bytes(rows * row, batch.entry_bytes) * (share.workspace_stride ? 1 : problems);
  });

  const int64 blocks = (share.range.end - share.range.first + problems - 1) / problems;
  return platform::start<Kernel>(args, unsigned(blocks * share.crews.size), stream);
}

}  // namespace manymat
