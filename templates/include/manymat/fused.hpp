// What the header of a fused function is written in. Each of its values is a function of a place:
//   lazy   an expression, worked out wherever it is read
//   held   in the team's registers. Only the thread that holds a place can read it
//   kept   in cells of memory, where any thread of the team can read any place
//   turned the same for an input's transpose, in the input's own cells
// A lone thread holds a whole value, so for it kept and held are the same.
#pragma once

#include <manymat/fused/call.hpp>
#include <manymat/fused/functions.hpp>
#include <manymat/fused/product.hpp>
