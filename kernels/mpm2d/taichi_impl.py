from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant

from .._mpm import taichi_cpu, taichi_plain, taichi_unsorted
from .spec import scene


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    return taichi_plain.steps(run, scene(run.problem))


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[{"block": 128, "members": 14}, {"block": 64, "members": 7, "fields": True}],
)
def in_teams(run: TaichiSession, **scheme: int) -> Call:
    return taichi_unsorted.steps(run, scene(run.problem), **scheme)


@variant("taichi_cpu", name="tuned")
def in_coloured_tiles(run: TaichiSession) -> Call:
    return taichi_cpu.steps(run, scene(run.problem))
