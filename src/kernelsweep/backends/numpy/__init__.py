"""NumPy needs no session of its own: `HostSession` gives its arrays."""
