"""Each operation, defined once: its routine, its failures, its derivative and a sample of it."""
