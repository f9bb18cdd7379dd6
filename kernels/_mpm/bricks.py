"""The sizes that CUDA's and Taichi's brick schemes share. A brick is 2 x 2 x 8 cells of a tile."""

from .model import TILE, Scene

CELLS = 32
PER_TILE = TILE**3 // CELLS
# The particles that a warp stages at once: four a cell, and room for three standard deviations.
BATCH = 160
# CUDA ends a batch after so many particles of one cell.
HOPS = 12


def most_batches(scene: Scene) -> int:
    """In CUDA, all but a brick's last batch have at least HOPS particles."""
    return min(scene.particles, scene.tiles * PER_TILE + scene.particles // HOPS)


def blocks(scene: Scene) -> int:
    """One for each brick that a cube with four particles a cell can touch. The blocks share any more.

    A block with nothing to do keeps a working one out for as long as it takes to learn that.
    """
    length = (scene.particles / 4) ** (1 / 3)
    return min(scene.tiles * PER_TILE, int((length / 2 + 2) ** 2 * (length / 8 + 2)))
