// Stands in for ROCm's header, with manymat/compat first on the include path.
#include "../../rocsolver_compat.h"
