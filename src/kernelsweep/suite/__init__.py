"""The algorithms under `kernels/`: finding them, their specs and dependencies, and timing them."""
