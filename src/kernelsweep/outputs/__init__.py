"""A run's files: which there are, and how each is made from shards alone."""
