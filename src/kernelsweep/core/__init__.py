"""The records and helpers that every other folder builds on."""
