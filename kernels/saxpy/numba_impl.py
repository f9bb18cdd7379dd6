import numpy as np
from numba import prange

from kernelsweep.backends.numba import NumbaSession
from kernelsweep.plugin import Call, ceil_div, variant

from .spec import depth


@variant("numba", name="tuned", cases=[""], search={"parallel": [True, False]})
def one_step(run: NumbaSession, parallel: bool) -> Call:
    @run.jit(parallel=parallel)
    def saxpy(a: float, x: np.ndarray, y: np.ndarray) -> None:
        for i in prange(len(x)):
            y[i] = a * x[i] + y[i]

    a, x, y = run.inputs["a"], run.array("x"), run.array("y")
    return lambda: saxpy(a, x, y)


@variant(
    "numba",
    name="tuned",
    cases=["nest2", "nest4", "nest8", "nest16", "nest32", "nest64", "nest128", "nest256"],
    search={"tile": [1024, 256]},
)
def nested(run: NumbaSession, tile: int) -> Call:
    """LLVM vectorises innermost loops only, so a long nest goes over a tile several times."""
    at_once = min(depth(run.problem), 8)
    passes, tiles = depth(run.problem) // at_once, ceil_div(run.size, tile)

    @run.jit()
    def advance(a: float, start: np.ndarray, addend: np.ndarray, end: np.ndarray) -> None:
        for i in range(len(addend)):
            value = start[i]
            for _ in range(at_once):
                value = a * value + addend[i]
            end[i] = value

    @run.jit(parallel=True)
    def saxpy(a: float, x: np.ndarray, y: np.ndarray) -> None:
        for index in prange(tiles):
            first = index * tile
            values, own = x[first : first + tile], y[first : first + tile]
            between = np.empty((2, tile), y.dtype)
            for turn in range(passes):
                advance(a, values, own, between[turn % 2])
                values = between[turn % 2]
            for i in range(len(own)):
                own[i] = values[i]

    a, x, y = run.inputs["a"], run.array("x"), run.array("y")
    return lambda: saxpy(a, x, y)
