"""Runs a NumPy function on stand-ins for its arrays, which record a graph."""
