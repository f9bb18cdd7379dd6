"""Seeded particles in random order."""

import numpy as np

from kernelsweep.plugin import Problem, Skip, in_chunks, uniform

from .model import Scene

# In cells a step, along each axis.
SPEED = 0.1
_GRADIENT = 0.03
_COMPRESSION = 0.05


def random_state(
    problem: Problem, scene: Scene, low: np.ndarray, high: np.ndarray, speed: float = SPEED
) -> np.ndarray:
    """Particles in the box from `low` to `high`. Each moves its own way, so a lost one shows."""
    if max(np.prod(scene.state_shape), 4 * scene.nodes) >= 2**31:
        raise Skip("the kernels use 32-bit indices, which this size exceeds")
    state = uniform(scene.state_shape, -1, 1, problem.dtype, seed=88)
    centre, spread = np.zeros((2, *scene.state_shape[1:]), problem.dtype)
    centre[-1] = [*(low + high) / 2, 1]
    spread[:-1] = [*[_GRADIENT] * scene.dim, speed]
    spread[-1] = [*(high - low) / 2, _COMPRESSION]

    def stretch(part: slice) -> None:
        state[part] *= spread
        state[part] += centre

    in_chunks(stretch, scene.particles, chunk=2**15)
    return state
