from typing import Any

from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call


def ndimage_correlate(run: Session, weights: Any) -> Call:
    from cupyx.scipy import ndimage

    grid, out = run.array("grid"), run.array("out")
    return lambda: ndimage.correlate(grid, weights, output=out, mode="constant")


def torch_conv2d(run: Session, weights: Any) -> Call:
    """conv2d takes no `out`, so the output adopts its result's memory, without a copy."""
    image, window, out = run.array("grid")[None, None], weights[None, None], run.array("out")
    conv2d, padding = run.xp.nn.functional.conv2d, len(weights) // 2
    return lambda: out.set_(conv2d(image, window, padding=padding))
