"""One problem's program, as a graph of matrices."""
