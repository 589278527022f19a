"""`manymat.fuse`: traces a NumPy function to a graph, and lowers that to a routine."""
