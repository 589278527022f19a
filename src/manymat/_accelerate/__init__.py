"""Puts manymat behind numpy.linalg and cupy.linalg, for programs as they stand."""
