import taichi as ti

from kernelsweep.backends.taichi import TaichiSession
from kernelsweep.plugin import Call, variant


@variant("taichi_cpu", "taichi_cuda", "taichi_vulkan")
def plain(run: TaichiSession) -> Call:
    @ti.kernel
    def lengths(x: ti.types.ndarray(), y: ti.types.ndarray(), length: ti.types.ndarray()):
        for i in range(run.size):
            length[i] = ti.sqrt(x[i] * x[i] + y[i] * y[i])

    x, y, length = run.array("x"), run.array("y"), run.array("length")
    return lambda: lengths(x, y, length)
