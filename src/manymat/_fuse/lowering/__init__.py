"""From a graph to a spec and a header."""
