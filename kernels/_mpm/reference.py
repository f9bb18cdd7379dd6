"""The whole grid, and every particle's final state, in float64: by model.py, or for many by reference.c."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from kernelsweep.plugin import Skip, in_chunks, run_in_c

from .model import STEPS, Patch, Scene

_SOURCE = Path(__file__).with_name("reference.c")
# Up to here NumPy is done before the compiler would be.
MOST_IN_NUMPY = 2**15


def _particle_last(state: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(state, 0, -1), np.float64)


def _widened(state: np.ndarray) -> np.ndarray:
    wide = np.empty(state.shape)
    in_chunks(lambda part: np.copyto(wide[part], state[part]), len(state), chunk=2**15)
    return wide


def _empty_grid(scene: Scene) -> np.ndarray:
    return np.zeros((*[scene.side] * scene.dim, scene.dim + 1))


def _by_plane(scene: Scene, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The particles in the order of the first plane of nodes that they reach, and where each plane starts."""
    # NumPy sorts 16-bit keys by radix.
    planes = np.concatenate(in_chunks(lambda part: (state[part, -1, 0] - 0.5).astype(np.uint16), len(state)))
    return planes.argsort(kind="stable"), np.cumsum([0, *np.bincount(planes, minlength=scene.side)])


def _scatter_in_c(scene: Scene, state: np.ndarray, order: np.ndarray, starts: np.ndarray) -> np.ndarray:
    grid = _empty_grid(scene)
    run_in_c(_SOURCE, "scatter", scene.side, [state, order, starts], grid, scene.macros)
    return grid


def _step_in_c(scene: Scene, state: np.ndarray) -> None:
    order, starts = _by_plane(scene, state)
    grid = _scatter_in_c(scene, state, order, starts)
    run_in_c(_SOURCE, "update", scene.side, [starts], grid, scene.macros)
    run_in_c(_SOURCE, "gather", len(state), [grid, order], state, scene.macros)


def scattered(scene: Scene, state: np.ndarray) -> np.ndarray:
    if len(state) > MOST_IN_NUMPY:
        with suppress(Skip):
            wide = _widened(state)
            return _scatter_in_c(scene, wide, *_by_plane(scene, wide))
    patch, grid = Patch(_particle_last(state)), _empty_grid(scene)
    grid[tuple(map(slice, patch.origin, patch.origin + patch.shape))] = np.moveaxis(patch.scatter(), 0, -1)
    return grid


def stepped(scene: Scene, before: np.ndarray) -> np.ndarray:
    if len(before) > MOST_IN_NUMPY:
        with suppress(Skip):
            state = _widened(before)
            for _ in range(STEPS):
                _step_in_c(scene, state)
            return state
    state = _particle_last(before)
    for _ in range(STEPS):
        state = Patch(state).step(scene.side)
    return np.ascontiguousarray(np.moveaxis(state, -1, 0))
