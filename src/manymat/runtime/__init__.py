"""What generated packages run on, by version. A released version stays as it is."""
