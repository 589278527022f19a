// One compiled instance of a kernel, as the generated C++ launchers see it.
// A launcher needs only this declaration; instances/<routine>.cpp compiles the definitions.
#pragma once

#include <manymat/entry/operand.hpp>

// Narrows a build to some orders, such as (n <= 4 || n == 16). Others go to a later dispatch row.
#ifndef MANYMAT_BUILDS_DIM
#define MANYMAT_BUILDS_DIM(n) true
#endif

namespace manymat {

// A launcher returns 0, the GPU runtime's error code, or one of these.
constexpr int missing_workspace = -1, crews_too_large = -2, beyond_limits = -3;

template <class Kernel>
struct Instance {
  static constexpr bool is_built = Kernel::dim == DYNAMIC || MANYMAT_BUILDS_DIM(Kernel::dim);
  static int launch(typename Kernel::Args args, void* stream);
};

}  // namespace manymat
