from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant

from .._window.library_calls import ndimage_correlate, torch_conv2d
from .spec import WEIGHTS


@variant("numpy", "torch", name="library")
def slices(run: Session) -> Call:
    """In place, so that no temporary array is made."""
    grid, out = run.array("grid"), run.array("out")
    neighbours = [(out[:-1], grid[1:]), (out[:, 1:], grid[:, :-1]), (out[:, :-1], grid[:, 1:])]

    def call() -> None:
        out[0] = grid[0]
        run.xp.add(grid[1:], grid[:-1], out=out[1:])
        for sums, values in neighbours:
            sums += values
        run.xp.multiply(out, 0.2, out=out)

    return call


@variant("cupy", name="library")
def correlate(run: Session) -> Call:
    return ndimage_correlate(run, run.xp.asarray(WEIGHTS.astype(run.dtype)))


@variant("torch")
def conv2d(run: Session) -> Call:
    return torch_conv2d(run, run.array("grid").new_tensor(WEIGHTS))
