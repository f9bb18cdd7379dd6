import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kernelsweep.backends.session import Session
from kernelsweep.plugin import Call, variant

from .layout import aligned_channels


@variant("torch", name="library")
def cudnn(run: Session) -> Call:
    """PyTorch names the channels second, and sees from the strides that they lie last."""
    x, weights = (aligned_channels(run, name).permute(0, 3, 1, 2) for name in ("x", "weights"))
    channels = run.problem.params["shape"][1]
    return lambda: run.xp.nn.functional.conv2d(x, weights, padding=1).permute(0, 2, 3, 1)[..., :channels]


@variant("torch")
def unfolded(run: Session) -> Call:
    """Each pixel's window becomes a row of a matrix, and one product follows."""
    x, weights, y = (aligned_channels(run, name) for name in ("x", "weights", "y"))
    batch, side, _, channels = x.shape
    framed = run.scratch((batch, side + 2, side + 2, channels))
    # As 8-byte words, PyTorch copies the windows several times faster.
    words = framed.view(run.xp.int64)
    windows = words.unfold(1, 3, 1).unfold(2, 3, 1).permute(0, 1, 2, 4, 5, 3)

    def call() -> None:
        words[:, 1:-1, 1:-1] = x.view(words.dtype)
        rows = windows.contiguous().view(x.dtype).view(-1, 9 * channels)
        run.xp.mm(rows, weights.view(channels, -1).T, out=y.view(-1, channels))

    return call


@variant("numpy", name="unfolded")
def unfolded_in_numpy(run: Session) -> Call:
    x, weights, y = (run.array(name) for name in ("x", "weights", "y"))
    batch, side, _, channels = x.shape
    framed = run.scratch((batch, side + 2, side + 2, channels), np.float32)
    windows = sliding_window_view(framed, (3, 3), axis=(1, 2)).transpose(0, 1, 2, 4, 5, 3)

    def call() -> None:
        framed[:, 1:-1, 1:-1] = x
        filters = weights.astype(np.float32, copy=False).reshape(channels, -1)
        np.matmul(windows.reshape(-1, 9 * channels), filters.T, out=y.reshape(-1, channels), casting="unsafe")

    return call
