"""LAPACK's routines, on batches.

They keep LAPACK's conventions: they work in place, count pivots and `info` from 1, never raise
because of a value, and never wait for the device. `a[..., i, j]` is row i and column j whatever
the strides. Any operand may be a `manymat.PointerBatch`.
"""

from manymat._generated.bindings import *  # noqa: F403
from manymat._generated.bindings import __all__ as __all__
