from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant

from .._mpm import taichi_cpu, taichi_gpu, taichi_plain
from .spec import scene


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    return taichi_plain.steps(run, scene(run.problem))


@variant("taichi_cuda", "taichi_vulkan", name="tuned", search={"sort": [False], "block": [64, 128]})
def in_teams(run: TaichiSession, block: int, sort: bool) -> Call:
    return taichi_gpu.steps(run, scene(run.problem), block, sort)


@variant("taichi_cpu", name="tuned")
def in_coloured_tiles(run: TaichiSession) -> Call:
    return taichi_cpu.steps(run, scene(run.problem))
