"""One-sided put and get between two processes. docs/studies.md and ring.py describe the model."""
