"""One look for every figure: colour-blind safe, with units and the device's name, as PNG and PDF."""

import io
import sys
import textwrap
import warnings
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl

mpl.use("Agg")

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from kernelsweep.backends.registry import all_backends

# seaborn would import SciPy's statistics for plots that we never draw, which takes longer than a figure.
_scipy = sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
import seaborn as sns  # noqa: E402

if _scipy is None:
    del sys.modules["scipy"]

# Device names are users' text, so `$` must not start a formula.
sns.set_theme("paper", "whitegrid", "colorblind", rc={"text.parse_math": False, "pdf.fonttype": 42})
warnings.filterwarnings("ignore", "Glyph .* missing from")

PALETTE = sns.color_palette("colorblind")
MARKERS = "osD^vP*X<>hp"
# For back ends that choose no look: Paul Tol's muted colours, and markers that no shipped one has.
_SPARE_COLOURS = ("#332288", "#882255", "#117733", "#999933", "#44aa99", "#aa4499", "#cc6677", "#000000")
_SPARE_MARKERS = "<>hpd8H"
DOUBT_LABEL = "flagged in cells.csv"
_DOUBT_RING: dict[str, Any] = {
    "marker": "o",
    "linestyle": "",
    "markersize": 9,
    "fillstyle": "none",
    "color": "0.15",
}


@dataclass(frozen=True)
class Drawing:
    figure: Figure
    title: str


def backend_look(name: object) -> dict[str, Any]:
    """A back end's colour and marker, the same in every figure, also where it is not installed."""
    backend = all_backends().get(str(name))
    plain = [each.name for each in all_backends().values() if not (each.colour and each.marker)]
    place = plain.index(str(name)) if name in plain else zlib.crc32(str(name).encode())
    return {
        "color": (backend and backend.colour) or _SPARE_COLOURS[place % len(_SPARE_COLOURS)],
        "marker": (backend and backend.marker) or _SPARE_MARKERS[place % len(_SPARE_MARKERS)],
    }


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (3.6, 2.8), **options: Any
) -> tuple[Figure, list[Any]]:
    """A figure with `count` axes in rows of `columns`."""
    columns = min(columns, count)
    rows = -(-count // columns)
    shape = (max(size[0] * columns, 5.5), size[1] * rows + 0.9)
    figure, axes = plt.subplots(rows, columns, figsize=shape, squeeze=False, layout="constrained", **options)
    for unused in axes.flat[count:]:
        unused.remove()
    return figure, list(axes.flat[:count])


def short_number(value: float, _position: object = None) -> str:
    for suffix, scale in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value >= scale:
            return f"{value / scale:g}{suffix}"
    return f"{value:g}"


def binary_number(value: float, _position: object = None) -> str:
    for suffix, scale in (("Gi", 1 << 30), ("Mi", 1 << 20), ("Ki", 1 << 10)):
        if value >= scale and value % scale == 0:
            return f"{value // scale:g}{suffix}"
    return f"{value:g}"


def log_axis(axes: Any, which: str, base: int = 10) -> None:
    """A logarithmic axis with plain labels. Use this, not `set_xscale`: formulas are off. Call it last."""
    getattr(axes, f"set_{which}scale")("log", base=base)
    axis = getattr(axes, f"{which}axis")
    axis.set_major_formatter(FuncFormatter(binary_number if base == 2 else short_number))
    axis.set_minor_formatter(NullFormatter())
    low, high = getattr(axes, f"get_{which}lim")()
    if base == 10 and high < 40 * low:
        steps = (1, 2, 5) if high > 4 * low else tuple(range(1, 10))
        axis.set_major_locator(mpl.ticker.LogLocator(subs=steps))


def ring_flagged(axes: Any, cells: pd.DataFrame, x: str, y: str) -> None:
    """Circle the points whose `flags` column is not empty."""
    flagged = cells[cells["flags"] != ""]
    if not flagged.empty:
        axes.plot(
            flagged[x],
            flagged[y],
            label=DOUBT_LABEL,
            markeredgewidth=0.6,
            markeredgecolor="0.15",
            **_DOUBT_RING,
        )


def shared_legend(figure: Figure, extra: Sequence[Line2D] = (), columns: int = 4) -> None:
    """One legend under the figure, in place of each panel's own."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
        if legend := axes.get_legend():
            legend.remove()
    entries |= {str(handle.get_label()): handle for handle in extra}
    labels = sorted(entries, key=lambda label: label == DOUBT_LABEL)
    handles = [entries[label] for label in labels]
    for count in range(columns if labels else 0, 0, -1):
        legend = figure.legend(handles, labels, loc="outside lower center", ncols=count, frameon=False)
        if count == 1 or legend.get_window_extent().width <= figure.bbox.width:
            break
        legend.remove()


def save(drawing: Drawing, folder: Path, name: str) -> None:
    """Write `name`.png and `name`.pdf. The same figure gives the same bytes."""
    figure, title = drawing.figure, drawing.title
    folder.mkdir(parents=True, exist_ok=True)
    width = int(figure.get_figwidth() * 12)
    figure.suptitle("\n".join(textwrap.fill(line, width) for line in title.splitlines()), fontsize=10)
    drawn, text = io.BytesIO(), PngInfo()
    figure.savefig(drawn, format="tiff", dpi=130)
    text.add_text("Title", title)
    # A plot has few colours, and with a palette the file is less than half as large.
    Image.open(drawn).convert("RGB").quantize().save(folder / f"{name}.png", pnginfo=text, dpi=(130, 130))
    figure.set_layout_engine("none")  # the layout is done, and takes half of the drawing time
    figure.savefig(folder / f"{name}.pdf", metadata={"Title": title, "CreationDate": None})
    plt.close(figure)
