"""The functions that follow numpy.linalg and scipy.linalg."""
