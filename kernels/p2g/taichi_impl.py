from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant

from .._mpm import taichi_cpu, taichi_plain, taichi_sorted, taichi_unsorted
from .spec import scene


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    return taichi_plain.scatter(run, scene(run.problem))


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[{"block": 96, "depth": 4}, {"block": 192, "members": 32}],
)
def in_teams(run: TaichiSession, block: int, depth: int = 0, members: int = 0) -> Call:
    """Sorted into slabs of this `depth`, or else unsorted with so many `members` to a block."""
    if depth:
        return taichi_sorted.scatter(run, scene(run.problem), block, depth)
    return taichi_unsorted.scatter(run, scene(run.problem), block, members)


@variant("taichi_cpu", name="tuned")
def in_coloured_tiles(run: TaichiSession) -> Call:
    return taichi_cpu.scatter(run, scene(run.problem))
