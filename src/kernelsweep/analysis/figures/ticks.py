"""Logarithmic axes with plain labels, and ticks that suit the room that the axis has."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator

from kernelsweep.core.text import duration

_MOST_TICKS = 8


def short_number(value: float, _position: object = None) -> str:
    for suffix, scale in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= scale:
            return f"{value / scale:g}{suffix}"
    return f"{value:g}"


def binary_number(value: float, _position: object = None) -> str:
    for suffix, scale in (("Gi", 1 << 30), ("Mi", 1 << 20), ("Ki", 1 << 10)):
        if value >= scale and value % scale == 0:
            return f"{value // scale:g}{suffix}"
    return short_number(value)


class _LogTicks(Locator):
    """The finest round ticks that fit, and never fewer than two."""

    def __init__(self, base: int) -> None:
        self._base = base

    def _choices(self, low: float, high: float) -> Iterator[list[float]]:
        powers = range(math.floor(math.log(low, self._base)), math.ceil(math.log(high, self._base)) + 1)
        for steps in ((1, 2, 5), (1, 3)) if self._base == 10 else ():
            yield [step * 10.0**power for power in powers for step in steps]
        for stride in range(1, len(powers) + 1):
            yield [float(self._base) ** power for power in powers if power % stride == 0]

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        room = axis.get_tick_space() * (0.8 if axis.axis_name == "x" else 1.2)
        finer: list[float] = []
        for choice in self._choices(low, high) if low > 0 else ():
            ticks = [tick for tick in choice if low <= tick <= high]
            if len(ticks) < 2:
                break
            if len(ticks) <= min(max(room, 2), _MOST_TICKS):
                return ticks
            finer = ticks
        if finer:
            return [finer[0], finer[-1]]
        return [tick for tick in MaxNLocator(3, min_n_ticks=2).tick_values(low, high) if low <= tick <= high]

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        if not 0 < min(v0, v1) < math.inf:
            return (v1 / 10, v1) if 0 < v1 < math.inf else (1, 10)
        return (v0 / 2, v1 * 2) if math.isclose(v0, v1) else (v0, v1)


def time_labels(axis: Axis) -> None:
    """For an axis in seconds."""
    if axis.get_scale() == "linear":
        axis.set_major_locator(MaxNLocator(3))
    axis.set_major_formatter(
        lambda seconds, _: duration(seconds).replace("us", "\u00b5s") if seconds else "0"
    )


def log_axis(axes: Axes, which: str, base: int = 10) -> None:
    """Use this, not `set_xscale`: formulas are off. Call it last."""
    getattr(axes, f"set_{which}scale")("log", base=base)
    axis = getattr(axes, f"{which}axis")
    axis.set_major_locator(_LogTicks(base))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(binary_number if base == 2 else short_number))
