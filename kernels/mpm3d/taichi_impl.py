from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, Skip, variant

from .._mpm import taichi_cpu, taichi_plain, taichi_sorted, taichi_unsorted
from .spec import scene

_LARGEST_UNSORTED_SIDE = 96


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    return taichi_plain.steps(run, scene(run.problem))


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[{"block": 96, "depth": 4}, {"block": 192, "members": 32}],
)
def in_teams(run: TaichiSession, block: int, depth: int = 0, members: int = 0) -> Call:
    """Sorted into slabs of this `depth`, or else unsorted with so many `members` to a block."""
    if depth:
        return taichi_sorted.steps(run, scene(run.problem), block, depth)
    if run.size > _LARGEST_UNSORTED_SIDE:
        raise Skip("at this size a grid for each step takes too much memory to clear")
    return taichi_unsorted.steps(run, scene(run.problem), block, members)


@variant("taichi_cpu", name="tuned")
def in_coloured_tiles(run: TaichiSession) -> Call:
    return taichi_cpu.steps(run, scene(run.problem))
