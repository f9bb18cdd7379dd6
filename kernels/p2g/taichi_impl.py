from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant

from .._mpm import taichi_cpu, taichi_gpu, taichi_plain
from .spec import scene


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    return taichi_plain.scatter(run, scene(run.problem))


@variant("taichi_cuda", "taichi_vulkan", name="tuned", search={"sort": [True, False], "block": [96, 192]})
def in_teams(run: TaichiSession, block: int, sort: bool) -> Call:
    return taichi_gpu.scatter(run, scene(run.problem), block, sort)


@variant("taichi_cpu", name="tuned")
def in_coloured_tiles(run: TaichiSession) -> Call:
    return taichi_cpu.scatter(run, scene(run.problem))
