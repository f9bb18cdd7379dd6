"""Runs a plan: the cache of shards, a supervised process for each cell, and the stamps of the outputs."""
