"""The sizes that CUDA's and Taichi's brick schemes share. A brick is 2 x 2 x 8 cells of a tile."""

from typing import Any, NamedTuple

from .model import TILE, Scene

WIDE, LONG = 2, TILE
CELLS = WIDE * WIDE * LONG
PER_SIDE, PER_TILE = TILE // WIDE, TILE**3 // CELLS
# The particles that a warp stages at once: four a cell, and room for three standard deviations.
BATCH = 160
# CUDA ends a batch after so many particles of one cell.
HOPS = 12


class BitField(NamedTuple):
    """Bits of a number, from `shift` up. Taichi's `//` and `%` would spend instructions on the sign."""

    shift: int
    bits: int | None = None  # None for all the upper ones

    def of(self, number: Any) -> Any:
        shifted = number >> self.shift if self.shift else number
        return shifted if self.bits is None else shifted & (2**self.bits - 1)


# A cell's number within its brick, and a brick's number.
CELL_X, CELL_Y, CELL_Z = BitField(4), BitField(3, 1), BitField(0, 3)
BRICK_TILE, BRICK_X, BRICK_Y = BitField(4), BitField(2, 2), BitField(0, 2)
# Four lanes make a team. Each takes one part: a row of a particle's record, or a channel of a node.
TEAM, PART = BitField(2), BitField(0, 2)


def most_batches(scene: Scene) -> int:
    """In CUDA, all but a brick's last batch have at least HOPS particles."""
    return min(scene.particles, scene.tiles * PER_TILE + scene.particles // HOPS)


def blocks(scene: Scene) -> int:
    """One for each brick that a cube with four particles a cell can touch. The blocks share any more.

    A block with nothing to do keeps a working one out for as long as it takes to learn that.
    """
    length = (scene.particles / 4) ** (1 / 3)
    return min(scene.tiles * PER_TILE, int((length / 2 + 2) ** 2 * (length / 8 + 2)))
