"""Two git revisions of the kernels, measured in turns until each cell is decided. See docs/compare.md."""
