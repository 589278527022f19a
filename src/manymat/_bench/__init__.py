"""`manymat bench`: our time beside the peers and the memory floor, in one run."""
