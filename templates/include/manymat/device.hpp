// Every routine's device functions. Including only the headers that you use compiles a little
// faster. entrywise.hpp, fused.hpp, linalg.hpp and maths.hpp are left out: their short names could
// hide a user's own.
#pragma once

#include <manymat/axpy.hpp>
#include <manymat/banded.hpp>
#include <manymat/det.hpp>
#include <manymat/eig.hpp>
#include <manymat/eigh.hpp>
#include <manymat/gels.hpp>
#include <manymat/gemm.hpp>
#include <manymat/gemv.hpp>
#include <manymat/geqrf.hpp>
#include <manymat/gesv.hpp>
#include <manymat/getf2.hpp>
#include <manymat/getrf.hpp>
#include <manymat/getri.hpp>
#include <manymat/getrs.hpp>
#include <manymat/iamax.hpp>
#include <manymat/inv.hpp>
#include <manymat/lasrt.hpp>
#include <manymat/lstsq.hpp>
#include <manymat/matrix.hpp>
#include <manymat/orgqr.hpp>
#include <manymat/posv.hpp>
#include <manymat/potrf.hpp>
#include <manymat/potrs.hpp>
#include <manymat/rotations.hpp>
#include <manymat/svd.hpp>
#include <manymat/trmm.hpp>
#include <manymat/trsm.hpp>
#include <manymat/trtri.hpp>
