// A schedule turns an algorithm for one problem into a kernel for a batch.
#pragma once

// What both need comes first: run-time builds paste each header in once, ignoring #ifdef.
#include <manymat/core/team.hpp>
#include <manymat/entry/operand.hpp>
#include <manymat/entry/padding.hpp>

#ifdef MANYMAT_GPU
#include <manymat/entry/gpu_schedule.hpp>
#else
#include <manymat/entry/cpu_schedule.hpp>
#endif
