from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant

from .._mpm import taichi_bricks, taichi_cpu, taichi_plain, taichi_unsorted
from .spec import scene


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    return taichi_plain.scatter(run, scene(run.problem))


@variant(
    "taichi_cuda",
    "taichi_vulkan",
    name="tuned",
    search=[{}, {"block": 96, "members": 8, "fields": True}],
)
def on_gpu(run: TaichiSession, **scheme: int) -> Call:
    return (taichi_unsorted if "members" in scheme else taichi_bricks).scatter(
        run, scene(run.problem), **scheme
    )


@variant("taichi_cpu", name="tuned")
def in_coloured_tiles(run: TaichiSession) -> Call:
    return taichi_cpu.scatter(run, scene(run.problem))
