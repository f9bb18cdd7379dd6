"""Checking and timing. Every file here is part of every cell's digest."""
