"""Ordinary functions, as `bench` and one-file algorithms take them."""
