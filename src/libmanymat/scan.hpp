// Looks at an operand's values, for MANYMAT_CHECK_NUMERICS. Both wait for the device, and return
// its runtime's error code.
#pragma once

#include <libmanymat/argument.hpp>
#include <libmanymat/handle.hpp>

namespace manymat {

int scan(const manymat_handle_& handle, const Argument& argument, int64 problems, bool* is_finite);
int scan_for_zero(const manymat_handle_& handle, const Argument& scalar, bool* is_zero);

}  // namespace manymat
