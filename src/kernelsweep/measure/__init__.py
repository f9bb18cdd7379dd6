"""Checks, timers, sampling, and the conditions that a cell runs under."""
