"""RMA bandwidth and latency against size. A panel varies one axis and holds the others at a usual value."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from kernelsweep.analysis.figures import style
from kernelsweep.analysis.figures.looks import PALETTE, Look
from kernelsweep.analysis.figures.plots import curve_panel, fit_axis, tidy
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.wording import Names
from kernelsweep.core.text import plural
from kernelsweep.studies.rma import tables
from kernelsweep.studies.rma.settings import USUAL_SEGMENT_KB

_AXES = {"operation": "operation", "mode": "mode", "width": "width", "cores": "core count"}
_USUAL = {"segment_kb": USUAL_SEGMENT_KB, "operation": "put", "mode": "simt", "width": 32, "cores": None}
_SETTINGS = ["thread_count", "ub_size", "warmup_loops", "loops"]
_ORDERS = {
    "operation": ("put", "get", "none"),
    "mode": ("simt", "simd"),
    "transport": ("shm", "mpi", "cuda_ipc", "nvshmem"),
}
_COLOURS = [PALETTE[index] for index in (0, 1, 2, 4, 9, 5, 3)]  # neighbours differ most
_LINEAR_UP_TO = 3
_Line = tuple[pd.DataFrame, Look]
_SHARED = "in the figure's legend"
# Lines often coincide, so each one's markers are smaller than those under them.
_MARKER_SIZES = (5.5, 4, 3, 2.2)
_LIBRARIES = ("mpi", "nvshmem")
_TRANSPORTS = {"shm": "shared memory", "mpi": "MPI", "cuda_ipc": "CUDA IPC", "nvshmem": "NVSHMEM"}
_METRICS = {
    "bandwidth": (
        "bandwidth_gbps",
        "GB/s",
        "RMA bandwidth",
        "A point is the bytes of a round over the slowest core's mean time for one. No interval is drawn.",
    ),
    "latency": (
        "median_us",
        "round (\u00b5s)",
        "RMA latency",
        "A point is the median time of a round. The line above it reaches the 99th percentile of the rounds, "
        "and is no confidence interval.",
    ),
}


@dataclass(frozen=True)
class _Panel:
    title: str
    conditions: str
    cells: pd.DataFrame
    varied: list[str]
    imported: pd.DataFrame | None = None


def _value_label(axis: str, value: Any) -> str:
    if axis == "cores":
        return plural(value, "core")
    return {"width": f"{value}-bit", "segment_kb": f"{value} KB segments"}.get(axis, str(value))


def _usual_values(cells: pd.DataFrame) -> dict[str, Any]:
    """A combination that has cells: the defaults where they were run, else the commonest values."""
    usual = {}
    for axis, default in _USUAL.items():
        usual[axis] = default if default in cells[axis].tolist() else cells[axis].mode().max()
        cells = cells[cells[axis] == usual[axis]]
    return usual


def _panel(cells: pd.DataFrame, held: dict[str, Any], varied: list[str], heading: str, **more: Any) -> _Panel:
    for axis, value in held.items():
        cells = cells[cells[axis] == value]
    places = {"in cache" if inside else "beyond the cache" for inside in cells["in_cache"].dropna()}
    conditions = [*(_value_label(*item) for item in held.items()), *(places if len(places) == 1 else ())]
    return _Panel(heading, ", ".join(conditions), cells, varied, **more)


def _panels(cells: pd.DataFrame, imported: pd.DataFrame) -> Iterator[_Panel]:
    usual = _usual_values(cells)
    by_axis = [
        _panel(cells, {key: usual[key] for key in usual if key != axis}, [axis], f"By {name}")
        for axis, name in _AXES.items()
    ]
    varying = [panel for panel in by_axis if panel.cells[panel.varied[0]].nunique() > 1]
    yield from varying or [_panel(cells, usual, [], "By size")]
    for segment_kb in sorted(set(cells["segment_kb"]) - {usual["segment_kb"]}):
        ring = cells[cells["segment_kb"] == segment_kb]
        held = {key: value for key, value in _usual_values(ring).items() if key not in ("operation", "mode")}
        yield _panel(ring, held, ["operation", "mode"], "A further ring")
    if not imported.empty:
        yield _panel(cells, usual, [], "Beside imported readings", imported=imported)


def _series(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Rings may measure one point under different settings. Each then gets a line, named by what differs."""
    differing = [name for name in _SETTINGS if rows[name].nunique() > 1]
    if not rows["size"].duplicated().any() or not differing:
        yield "", rows
        return
    for values, part in rows.groupby(differing):
        yield "".join(f", {name}={value}" for name, value in zip(differing, values, strict=True)), part


def _place(values: pd.Series) -> pd.Series:
    order = _ORDERS.get(str(values.name))
    return values.map(order.index) if order else values


def _measured_lines(panel: _Panel, copies: pd.DataFrame, names: Names) -> Iterator[_Line]:
    """The panel's legend names the colours. Transports go by their lines, in the figure's legend."""
    places: dict[tuple[Any, ...], int] = {}
    # `none` has no bandwidth. It comes last, so that the other lines keep their colours in both figures.
    ordered = panel.cells.sort_values([*panel.varied, "transport"], key=_place, kind="stable")
    for (*values, transport, link), rows in ordered.groupby([*panel.varied, "transport", "link"], sort=False):
        place = places.setdefault(tuple(values), len(places))
        look: Look = {"linestyle": "--", "marker": "s"} if transport in _LIBRARIES else {"marker": "o"}
        label = tables.transport_label(names(transport, _TRANSPORTS.get(str(transport), "")), str(link))
        yield rows[:0], look | {"label": label, "color": "0.15", "gid": _SHARED}
        look["color"] = _COLOURS[place % len(_COLOURS)]
        look["markersize"] = _MARKER_SIZES[min(place, len(_MARKER_SIZES) - 1)]
        value = ", ".join(map(_value_label, panel.varied, values))
        for suffix, part in _series(rows):
            yield part, look | {"label": (value + suffix).lstrip(", ")}
    beside = copies.merge(panel.cells[tables.SAME_WORK].drop_duplicates(), on=tables.SAME_WORK)
    for (cores, rows), marker in zip(beside.groupby("cores"), itertools.cycle("^vP*"), strict=False):
        label = f"copy, {_value_label('cores', cores)}" if "cores" in panel.varied else "plain copy"
        for suffix, part in _series(rows):
            gid = None if suffix or "cores" in panel.varied else _SHARED
            yield (
                part,
                {"label": label + suffix, "color": "0.45", "linestyle": ":", "marker": marker, "gid": gid},
            )


def _imported_lines(imported: pd.DataFrame, word: str) -> Iterator[_Line]:
    """Their names are long, and a file may hold many series, so they go below the panels."""
    for index, ((source, device), rows) in enumerate(imported.groupby(["source", "device"], sort=False), 1):
        label = style.wrapped(f"{word}: {source!s} ({device!s})", 0.85 * style.page_width(), max_lines=3)
        look = {"color": PALETTE[index % len(PALETTE)], "linestyle": "-.", "marker": "D", "fillstyle": "none"}
        yield rows, look | {"label": label, "gid": _SHARED}


def _legends(figure: Figure) -> None:
    entries = {}
    for axes in figure.axes:
        own: dict[str, Any] = {}
        for line, label in zip(*axes.get_legend_handles_labels(), strict=True):
            if line.get_gid() == _SHARED or label == style.DOUBT_LABEL:
                entries[label] = line
            else:
                own.setdefault(label, line)
        if own:
            axes.legend(
                own.values(), own.keys(), loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1.2
            )
    style.legend_below(figure, entries)


def draw(results: Results, metric: str) -> style.Drawing | None:
    """`results` are of one device, or hold imported readings alone."""
    every_row, rows = tables.table(results), tables.measured(results)
    imported, device = every_row[every_row["imported"]], (names := Names(results)).devices(rows)
    column, axis_label, title, caption = _METRICS[metric]
    is_latency = metric == "latency"
    rows = tidy(
        rows,
        x=rows["size"],
        value=rows[column],
        low=rows[column],
        high=rows["p99_us" if is_latency else column],
    )
    # Other tools report no median.
    imported = tidy(imported, x=imported["size"], value=imported["mean_us" if is_latency else column])
    rows, imported = (each[(each["value"] > 0) & (each["x"] > 0)] for each in (rows, imported))
    is_copy = rows["operation"] == "copy"
    if not is_copy.all():
        panels = list(_panels(rows[~is_copy], imported))
    elif rows.empty and not imported.empty:
        panels = [_Panel("Imported readings", "", rows, [], imported)]
    else:
        return None
    figure, all_axes = style.panels(len(panels), columns=2, size=(3.2, 1.45))
    for axes, panel in zip(all_axes, panels, strict=True):
        lines = list(_measured_lines(panel, rows[is_copy], names))
        if panel.imported is not None:
            lines += _imported_lines(panel.imported, "imported mean" if is_latency else "imported")
        for look in (look for own, look in lines if own.empty):
            axes.plot([], [], **look)
        points = pd.concat(own.assign(series=str(index)) for index, (own, _) in enumerate(lines) if len(own))
        points = points.assign(
            title=panel.title, x_label="bytes per transfer and core", value_label=axis_label
        )
        curve_panel(axes, points, {str(index): look for index, (_, look) in enumerate(lines)})
        fit_axis(
            axes,
            "y",
            points,
            "log" if points["value"].max() > _LINEAR_UP_TO * points["value"].min() else "zero",
        )
    _legends(figure)
    if set(results.cells["repeats"]) == {1}:
        caption += " Each cell ran in one process."
    caption += "".join(f" {panel.title}: {panel.conditions}." for panel in panels if panel.conditions)
    return style.Drawing(figure, f"{title} on {device}" if device else f"{title}, imported", caption)
