"""What unrolling, vectors, FMA and tiles do to an inner loop's speed and code."""
