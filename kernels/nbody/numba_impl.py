import numpy as np
from numba import prange

from kernelsweep.backends.numba import NumbaSession
from kernelsweep.plugin import Call, variant


@variant("numba", search={"parallel": [True, False]})
def tuned(run: NumbaSession, parallel: bool) -> Call:
    real = run.dtype  # bare numbers would make the arithmetic float64

    @run.jit(parallel=parallel)
    def pull(softening: float, positions: np.ndarray, accelerations: np.ndarray) -> None:
        x, y, z = positions[0], positions[1], positions[2]
        for i in prange(len(x)):
            ax = ay = az = real(0)
            for j in range(len(x)):
                dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
                inverse = real(1) / np.sqrt(dx * dx + dy * dy + dz * dz + softening)
                weight = inverse * inverse * inverse
                ax += weight * dx
                ay += weight * dy
                az += weight * dz
            accelerations[0, i], accelerations[1, i], accelerations[2, i] = ax, ay, az

    softening, positions = run.inputs["softening"], run.array("positions")
    accelerations = run.array("accelerations")
    return lambda: pull(softening, positions, accelerations)
