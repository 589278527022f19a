"""The tuner: it tries the knobs that the specs declare, and writes a table of what wins."""
