"""The processes that run cells, and the runners for kernels."""
