"""Two runs, cell by cell: what got faster or slower, beyond the noise. See docs/compare.md."""
