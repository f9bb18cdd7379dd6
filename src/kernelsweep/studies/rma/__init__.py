"""One-sided put and get between two processes. docs/rma.md describes the model."""
