"""The passes of taichi_plain.py, as launches."""

from functools import partial
from typing import Any

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call

from .._plain.cuda_launch import clear, in_turn, over_items
from .model import STEPS, Scene

_FILE = "../_mpm/cuda_plain.cu"


def scatter(run: CudaSession, scene: Scene, state: Any, grid: Any) -> Call:
    adding = over_items(run, "scatter", scene.particles, state, grid, file=_FILE, **scene.macros)
    return in_turn(clear(grid), adding)


def steps(run: CudaSession, scene: Scene) -> Call:
    launch = partial(over_items, run, file=_FILE, **scene.macros)
    state, grid = run.array("after"), run.scratch((scene.nodes, scene.dim + 1))
    step = in_turn(
        scatter(run, scene, state, grid),
        launch("update", scene.nodes, grid),
        launch("gather", scene.particles, grid, state),
    )
    return in_turn(launch("copy", scene.particles, run.array("before"), state), *[step] * STEPS)
