"""One look for every figure: colour-blind safe, as wide as `figures.width_in`, as PNG and PDF."""

import io
import itertools
import re
import sys
import textwrap
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl

mpl.use("Agg")

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from kernelsweep.backends.registry import all_backends
from kernelsweep.core.figure_settings import FigureSettings

# seaborn would import SciPy's statistics for plots that we never draw, which takes longer than a figure.
_scipy = sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
import seaborn as sns  # noqa: E402

if _scipy is None:
    del sys.modules["scipy"]

warnings.filterwarnings("ignore", "Glyph .* missing from")

PALETTE = sns.color_palette("colorblind")
MARKERS = "osD^vP*X<>hp"
# For back ends that choose no look: Paul Tol's muted colours, and markers that no shipped one has.
_SPARE_COLOURS = ("#332288", "#882255", "#117733", "#999933", "#44aa99", "#aa4499", "#cc6677", "#000000")
_SPARE_MARKERS = "<>hpd8H"
DOUBT_LABEL, RING_POINTS = "flagged", 7.5
_DOUBT_NOTE = "A ring marks a cell with a flag in cells.csv."
_DOUBT_RING: dict[str, Any] = {"marker": "o", "linestyle": "", "fillstyle": "none", "color": "0.15"}
_LETTER_EMS, _LEAST_DPI, _LEAST_PIXELS = 0.56, 180, 900
# No text is smaller than `figures.font_size`, so that one number answers a journal's rule.
_TEXTS = ("axes.labelsize", "axes.titlesize", "xtick.labelsize", "ytick.labelsize", "legend.fontsize")
_THEME: dict[str, Any] = {
    **dict.fromkeys((*_TEXTS, "legend.title_fontsize", "figure.titlesize", "figure.labelsize"), "medium"),
    **{"lines.linewidth": 1.0, "lines.markersize": 3.5, "lines.markeredgewidth": 0.7},
    **{"grid.linewidth": 0.4, "grid.color": "0.88", "axes.linewidth": 0.6, "axes.edgecolor": "0.6"},
    **{"xtick.major.size": 0, "ytick.major.size": 0, "axes.titlepad": 3, "axes.labelpad": 2},
    **{"legend.frameon": False, "legend.columnspacing": 1.0, "legend.labelspacing": 0.25},
    **{"legend.handletextpad": 0.4, "legend.borderpad": 0.1, "legend.borderaxespad": 0.3},
}
# Device names are users' text, so `$` must not start a formula; and cropping would change the width.
_FIXED = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42, "savefig.bbox": "standard"}


@dataclass(frozen=True)
class Drawing:
    """`caption` follows the title in the figure's text. The report shows greater `weight`s first."""

    figure: Figure
    title: str
    caption: str = ""
    weight: float = 0


def _use(settings: FigureSettings) -> None:
    chosen = {"font.family": [settings.font, FigureSettings.font], "font.size": settings.font_size}
    size = {"figure.figsize": (settings.width_in, 3)}
    plt.style.use([_THEME | chosen, dict(settings.style), _FIXED | size])


sns.set_theme("paper", "whitegrid", "colorblind")
_use(FigureSettings())


@contextmanager
def styled(settings: FigureSettings) -> Iterator[None]:
    """Draw and save within this."""
    with mpl.rc_context():
        _use(settings)
        yield


def page_width() -> float:
    return float(mpl.rcParams["figure.figsize"][0])


def em() -> float:
    """The font's size in inches. Room for text is counted in it."""
    return float(mpl.rcParams["font.size"]) / 72


def wrapped(text: str, inches: float, **options: Any) -> str:
    letters = max(int(inches / (_LETTER_EMS * em())), 8)
    return "\n".join(textwrap.fill(line, letters, **options) for line in text.splitlines())


def backend_look(name: object) -> dict[str, Any]:
    """A back end's colour and marker, the same in every figure, also where it is not installed."""
    backend = all_backends().get(str(name))
    plain = [each.name for each in all_backends().values() if not (each.colour and each.marker)]
    place = plain.index(str(name)) if name in plain else zlib.crc32(str(name).encode())
    return {
        "color": (backend and backend.colour) or _SPARE_COLOURS[place % len(_SPARE_COLOURS)],
        "marker": (backend and backend.marker) or _SPARE_MARKERS[place % len(_SPARE_MARKERS)],
    }


def build_looks(builds: Iterable[str]) -> dict[str, dict[str, Any]]:
    """By `backend` or `backend@toolchain`. The first of a back end has its look; others get spare colours."""
    looks: dict[str, dict[str, Any]] = {}
    spare = itertools.cycle(_SPARE_COLOURS[::-1])
    for build in sorted(set(builds)):
        look = backend_look(re.split("[/@]", build)[0])
        looks[build] = look | {"color": next(spare)} if look in looks.values() else look
    return looks


def columns_that_fit(most: int, least_inches: float) -> int:
    """`least_inches` is a panel's least width at 8 pt."""
    return max(min(most, int(page_width() / (least_inches * 9 * em()))), 1)


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (2.2, 2.2), **options: Any
) -> tuple[Figure, list[Any]]:
    """A figure with `count` axes in rows of at most `columns`.

    `size` is a panel's least width and its height, in inches at 8 pt. Legend and title add their own height.
    """
    rows = -(-count // columns_that_fit(min(columns, count), size[0]))
    columns, shape = -(-count // rows), (page_width(), size[1] * 9 * em() * rows)
    figure, axes = plt.subplots(rows, columns, figsize=shape, squeeze=False, layout="constrained", **options)
    for unused in axes.flat[count:]:
        unused.remove()
    return figure, list(axes.flat[:count])


def grow(figure: Figure, inches: float) -> None:
    figure.set_figheight(figure.get_figheight() + inches)


def ring_flagged(axes: Any, cells: pd.DataFrame, x: str, y: str, size: float = RING_POINTS) -> None:
    """Circle the points whose `flags` column is not empty."""
    flagged = cells[cells["flags"] != ""]
    if not flagged.empty:
        axes.plot(flagged[x], flagged[y], label=DOUBT_LABEL, markersize=size, mew=0.4, **_DOUBT_RING)


def shared_legend(figure: Figure, extra: Sequence[Any] = (), columns: int = 6) -> None:
    """One legend under the figure, in place of each panel's own."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
        if legend := axes.get_legend():
            legend.remove()
    legend_below(figure, entries | {str(handle.get_label()): handle for handle in extra}, columns)


def legend_below(figure: Figure, entries: Mapping[str, Any], columns: int = 6) -> None:
    """In as many columns as fit. `entries` are handles by their labels."""
    names = sorted(entries, key=lambda label: label == DOUBT_LABEL)
    handles = [entries[name] for name in names]
    labels = [wrapped(name, figure.get_figwidth() - 4 * em()) for name in names]
    for count in range(min(columns, len(labels)), 0, -1):
        legend = figure.legend(handles, labels, loc="outside lower center", ncols=count)
        box = legend.get_window_extent()
        if count == 1 or box.width <= 0.98 * figure.bbox.width:
            grow(figure, box.height / figure.dpi)
            break
        legend.remove()


def _wrap_headings(figure: Figure) -> None:
    for axes in figure.axes:
        place = axes.get_subplotspec()
        room = figure.get_figwidth() / (place.get_gridspec().ncols if place else 1) - 3 * em()
        for text in (axes.title, axes.xaxis.label):
            text.set_text(wrapped(text.get_text(), room))


def _wrap_cut_headings(figure: Figure) -> bool:
    """Long row labels push a panel aside, and its headings over the edge. Only drawing shows that."""
    cut = False
    for text in (text for axes in figure.axes for text in (axes.title, axes.xaxis.label) if text.get_text()):
        box = text.get_window_extent()
        if (over := max(-box.x0, box.x1 - figure.bbox.width)) > 0:
            text.set_text(
                wrapped(" ".join(text.get_text().split()), 0.9 * (box.width - 2 * over) / figure.dpi)
            )
            cut = True
    return cut


def caption_of(drawing: Drawing) -> str:
    """It starts with the title, which the figure itself may lack."""
    has_rings = any(line.get_label() == DOUBT_LABEL for axes in drawing.figure.axes for line in axes.lines)
    heading = ", ".join(drawing.title.splitlines()).rstrip(".")
    return " ".join(f"{heading}. {drawing.caption} {_DOUBT_NOTE * has_rings}".split())


def save(drawing: Drawing, folder: Path, name: str, *, titled: bool = True) -> None:
    """Write `name`.png and `name`.pdf. The same figure gives the same bytes."""
    figure, title = drawing.figure, drawing.title
    folder.mkdir(parents=True, exist_ok=True)
    figure.set_figwidth(page_width())
    _wrap_headings(figure)
    if titled:
        heading = figure.suptitle(wrapped(title, 0.85 * page_width()), fontweight="bold")
        grow(figure, heading.get_window_extent().height / figure.dpi + em())
    text, dpi = PngInfo(), max(_LEAST_DPI, 10 * round(_LEAST_PIXELS / page_width() / 10))
    figure.set_dpi(dpi)
    figure.savefig(drawn := io.BytesIO(), format="tiff", dpi=dpi)
    if _wrap_cut_headings(figure):
        figure.savefig(drawn := io.BytesIO(), format="tiff", dpi=dpi)
    for key, value in {"Title": title, "Description": caption_of(drawing), "Weight": drawing.weight}.items():
        text.add_text(key, str(value))
    # A plot has few colours, and with a palette the file is less than half as large.
    Image.open(drawn).convert("RGB").quantize().save(folder / f"{name}.png", pnginfo=text, dpi=(dpi, dpi))
    figure.set_layout_engine("none")  # the layout is done, and takes half of the drawing time
    figure.savefig(folder / f"{name}.pdf", metadata={"Title": title, "CreationDate": None})
    plt.close(figure)


def save_with_caption(drawing: Drawing, folder: Path, name: str, *, titled: bool = True) -> None:
    save(drawing, folder, name, titled=titled)
    (folder / f"{name}.txt").write_text(caption_of(drawing) + "\n", encoding="utf-8")
