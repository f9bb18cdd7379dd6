"""Reads PTX, SASS and x86-64 listings into one form."""
