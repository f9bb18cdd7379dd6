"""One-sided put and get between two processes. docs/studies.md describes the model."""
