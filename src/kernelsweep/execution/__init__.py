"""Runs a plan: locks, the cache of shards, one supervised process per cell, progress."""
