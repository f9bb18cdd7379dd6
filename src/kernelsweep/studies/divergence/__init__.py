"""What a divergent branch costs on a GPU, and a mispredicted one on a CPU."""
