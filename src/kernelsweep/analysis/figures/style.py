"""One look for every figure: colour-blind safe, as wide as `figures.width_in`, as PNG and PDF."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from kernelsweep.core.figure_settings import FigureSettings

DOUBT_LABEL = "flagged"
_DOUBT_NOTE = "A ring marks a cell with a flag in cells.csv."
_LETTER_EMS, _LEAST_DPI, _LEAST_PIXELS = 0.56, 180, 900
_MOST_LEGEND_COLUMNS = 6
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
    """`caption` follows the title in the figure's text. The report shows greater `weight`s first.

    The caption states the cache of `algorithms`, or of all in the results if that is empty.
    """

    figure: Figure
    title: str
    caption: str = ""
    weight: float = 0
    algorithms: Iterable[str] = ()


@contextmanager
def styled(settings: FigureSettings) -> Iterator[None]:
    """Draw and save within this. Outside it, Matplotlib is as its user left it."""
    chosen = {"font.family": [settings.font, FigureSettings.font], "font.size": settings.font_size}
    size = {"figure.figsize": (settings.width_in, 3)}
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        sns.set_theme("paper", "whitegrid", "colorblind", color_codes=False)
        plt.style.use([_THEME | chosen, dict(settings.style), _FIXED | size])
        yield


def page_width() -> float:
    return float(mpl.rcParams["figure.figsize"][0])


def em() -> float:
    """The font's size in inches. Room for text is counted in it."""
    return float(mpl.rcParams["font.size"]) / 72


def text_inches(letters: int) -> float:
    return letters * _LETTER_EMS * em()


def wrapped(text: str, inches: float, **options: Any) -> str:
    letters = max(int(inches / text_inches(1)), 8)
    return "\n".join(textwrap.fill(line, letters, **options) for line in text.splitlines())


def _columns_that_fit(most: int, least_inches: float) -> int:
    """`least_inches` is a panel's least width at 8 pt."""
    return max(min(most, int(page_width() / (least_inches * 9 * em()))), 1)


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (2.2, 2.2), **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` axes in rows of at most `columns`.

    `size` is a panel's least width and its height, in inches at 8 pt. Legend and title add their own height.
    """
    rows = -(-count // _columns_that_fit(min(columns, count), size[0]))
    columns, shape = -(-count // rows), (page_width(), size[1] * 9 * em() * rows)
    figure, axes = plt.subplots(rows, columns, figsize=shape, squeeze=False, layout="constrained", **options)
    for unused in axes.flat[count:]:
        unused.remove()
    return figure, list(axes.flat[:count])


def grow(figure: Figure, inches: float) -> None:
    figure.set_figheight(figure.get_figheight() + inches)


def shared_legend(figure: Figure) -> None:
    """One legend under the figure, for all that its panels have labelled."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    legend_below(figure, entries)


def legend_below(figure: Figure, entries: Mapping[str, Artist]) -> None:
    """In as many columns as fit. `entries` are handles by their labels."""
    names = sorted(entries, key=lambda label: label == DOUBT_LABEL)
    handles = [entries[name] for name in names]
    labels = [wrapped(name, figure.get_figwidth() - 4 * em()) for name in names]
    for count in range(min(_MOST_LEGEND_COLUMNS, len(labels)), 0, -1):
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


def make_room_for_upright_labels(figure: Figure) -> None:
    """They would take their height from the panels, and long ones all of it."""
    heights: dict[range, float] = {}
    for axes in figure.axes:
        labels = [label for label in axes.get_xticklabels() if label.get_rotation()]
        if labels and (place := axes.get_subplotspec()):
            inches = max(label.get_window_extent().height for label in labels) / figure.dpi
            heights[place.rowspan] = max(inches - em(), heights.get(place.rowspan, 0))
    grow(figure, sum(heights.values()))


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


def add_title(figure: Figure, title: str) -> None:
    heading = figure.suptitle(wrapped(title, 0.85 * page_width()), fontweight="bold")
    grow(figure, heading.get_window_extent().height / figure.dpi + em())


def caption_of(drawing: Drawing) -> str:
    """It starts with the title, which the figure itself may lack."""
    has_rings = any(line.get_label() == DOUBT_LABEL for axes in drawing.figure.axes for line in axes.lines)
    heading = ", ".join(drawing.title.splitlines()).rstrip(".")
    return " ".join(f"{heading}. {drawing.caption} {_DOUBT_NOTE if has_rings else ''}".split())


def save(drawing: Drawing, folder: Path, name: str, *, titled: bool = True) -> None:
    """Write `name`.png and `name`.pdf. The same figure gives the same bytes."""
    figure, title = drawing.figure, drawing.title
    folder.mkdir(parents=True, exist_ok=True)
    figure.set_figwidth(page_width())
    _wrap_headings(figure)
    if titled:
        add_title(figure, title)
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
