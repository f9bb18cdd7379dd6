"""The passes of taichi_plain.py, as launches."""

from typing import Any

from kernelsweep.backends.cupy import CudaSession
from kernelsweep.plugin import Call

from .._plain.cuda_launch import clear, in_turn, over_items
from .model import STEPS, Scene


def _kernel(run: CudaSession, scene: Scene, name: str) -> Any:
    return run.kernel(name, "../_mpm/cuda_plain.cu", **scene.macros)


def scatter(run: CudaSession, scene: Scene, state: Any, grid: Any) -> Call:
    return in_turn(clear(grid), over_items(run, _kernel(run, scene, "scatter"), scene.particles, state, grid))


def steps(run: CudaSession, scene: Scene) -> Call:
    copy, update, gather = (_kernel(run, scene, name) for name in ("copy", "update", "gather"))
    state, grid = run.array("after"), run.scratch((scene.nodes, scene.dim + 1))
    step = in_turn(
        scatter(run, scene, state, grid),
        over_items(run, update, scene.nodes, grid),
        over_items(run, gather, scene.particles, grid, state),
    )
    return in_turn(over_items(run, copy, scene.particles, run.array("before"), state), *[step] * STEPS)
