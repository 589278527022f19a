"""Puts manymat behind numpy.linalg, for programs as they stand."""
