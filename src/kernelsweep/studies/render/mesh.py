"""Triangles that tile the frame, and what a rasteriser must make of them. Row 0 is at the bottom."""

from dataclasses import dataclass

import numpy as np

# A square's two triangles, as (row, column) steps from its lower left corner.
_CORNERS = ((0, 0), (0, 1), (1, 1), (0, 0), (1, 1), (1, 0))


def _places(across: np.ndarray, up: np.ndarray) -> np.ndarray:
    return np.stack(np.meshgrid(across, up), axis=-1)


@dataclass(frozen=True)
class Mesh:
    """Squares of `step` pixels. Their corners lie on whole pixels, so no rasteriser has to round them."""

    width: int
    height: int
    step: int = 8

    def pixels(self) -> np.ndarray:
        """Each pixel's centre as (x, y), from 0 to 1."""
        return _places(
            (np.arange(self.width) + 0.5) / self.width, (np.arange(self.height) + 0.5) / self.height
        )

    def corners(self) -> np.ndarray:
        """Each vertex as (x, y), from 0 to 1."""
        columns, rows = self.width // self.step, self.height // self.step
        return _places(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1))

    def vertices(self, values: np.ndarray) -> np.ndarray:
        """A row (x, y, three values) for each corner of each triangle. `values` are given at `corners`."""
        return triangles(np.concatenate([self.corners(), values], axis=-1))

    def interpolate(self, values: np.ndarray) -> np.ndarray:
        """At each pixel's centre, the linear blend of its triangle's three `values`."""
        offsets = (np.arange(self.step) + 0.5) / self.step
        x, y = np.meshgrid(offsets, offsets)
        weights = [1 - np.maximum(x, y), np.maximum(x - y, 0), np.maximum(y - x, 0), np.minimum(x, y)]
        around = np.stack([values[:-1, :-1], values[:-1, 1:], values[1:, :-1], values[1:, 1:]])
        blended = np.tensordot(around, np.stack(weights), axes=(0, 0))  # row, column, value, y, x
        return blended.transpose(0, 3, 1, 4, 2).reshape(self.height, self.width, -1)


def triangles(grid: np.ndarray) -> np.ndarray:
    rows, columns = grid.shape[0] - 1, grid.shape[1] - 1
    corners = [grid[up : up + rows, right : right + columns] for up, right in _CORNERS]
    return np.stack(corners, axis=2).reshape(-1, grid.shape[-1]).astype(np.float32)


def whole_frame() -> np.ndarray:
    """The vertices of two triangles that cover the frame."""
    ends = np.array([0.0, 1.0])
    return triangles(np.concatenate([_places(ends, ends), np.zeros((2, 2, 3))], axis=-1))
