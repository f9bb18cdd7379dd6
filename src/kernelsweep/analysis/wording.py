"""The words that figures, LaTeX tables and the report share."""

from collections.abc import Callable, Iterable

import pandas as pd

from kernelsweep.analysis.cells import records
from kernelsweep.analysis.measured import MeasuredCell
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.statistics.medians import TOO_FEW
from kernelsweep.backends.registry import all_backends
from kernelsweep.core.dtypes import type_order, width_of
from kernelsweep.core.figure_settings import FigureSettings
from kernelsweep.core.text import listed, natural_order, plural, slug

FEW_SAMPLES = "one-process range of samples, too few for a 95% interval"


def interval_name(repeats: Iterable[int]) -> str:
    """What an interval is, from the number of processes of each cell behind it."""
    counts = set(repeats)
    if min(counts, default=1) > 1:
        return f"95% interval over {listed(sorted(counts), 'or')} processes"
    alone = "one-process 95% interval, which leaves out the spread between processes"
    return f"{alone} (over processes for the cells that were repeated)" if len(counts) > 1 else alone


def interval_of(rows: pd.DataFrame) -> str:
    """The same for cells or ratios, some of which may have too few samples for any percentage."""
    few = rows["interval"] == TOO_FEW
    if not few.any():
        return interval_name(rows["repeats"])
    if few.all():
        return FEW_SAMPLES
    return (
        f"{interval_name(rows.loc[~few, 'repeats'])}, or for {few.sum():,} of {len(rows):,} a {FEW_SAMPLES}"
    )


def percent_text(percent: float) -> str:
    return f"{percent:.{0 if percent >= 9.95 else 1}f}"


def type_names(rows: pd.DataFrame) -> str:
    """A spec that ignores its problem's type runs alike at each width, which then has to be named."""
    kinds = sorted(
        set(zip(rows["dtype"], rows["width"], strict=True)), key=lambda kind: (type_order(kind[0]), kind[1])
    )
    return listed(
        dtype if width == 32 or width_of(dtype) == width else f"{dtype} at width {width}"
        for dtype, width in kinds
    )


def conditions(rows: pd.DataFrame) -> str:
    """Of cells or ratios under one timing mode."""
    parts = [type_names(rows), f"{rows['timing'].iloc[0]} timer"]
    if len(cores := set(rows["cores"].dropna())) == 1:
        parts.append(plural(cores.pop(), "core"))
    return ", ".join(parts)


def cache_note(cells: Iterable[MeasuredCell], name: Callable[[str], str] = str) -> str:
    """A sentence, or nothing for cells that do not say. `name` gives an algorithm's."""
    caches: dict[str, set[str]] = {}
    for cell in cells:
        if cell.cache:
            caches.setdefault(name(cell.algorithm), set()).add(cell.cache)
    algorithms: dict[str, list[str]] = {}
    for algorithm, own in sorted(caches.items()):
        algorithms.setdefault(" or ".join(sorted(own)), []).append(algorithm)
    if len(algorithms) > 1:
        each = (f"{cache} for {listed(own)}" for cache, own in sorted(algorithms.items()))
        return f"The cache was {', and '.join(each)}."
    return f"The cache was {next(iter(algorithms))}." if algorithms else ""


def is_function(backend: str) -> bool:
    """Its variants are a `Benchmark`'s candidates, whose own names say all."""
    return backend in all_backends() and all_backends()[backend].family == "function"


class Names:
    """What a reader sees for a back end, algorithm, variant or device. `figures.labels` has the last word."""

    def __init__(self, results: Results | None = None) -> None:
        self._settings = FigureSettings.of(results.config if results else {})
        cells = records(results.ok(*results.cells["study"].unique())) if results else []
        self._titles = {cell.algorithm: cell.details["title"] for cell in cells if cell.details.get("title")}

    def __call__(self, name: object, usual: str = "") -> str:
        return self._settings.labels.get(slug(str(name)).lower(), usual or str(name))

    def backend(self, name: object) -> str:
        """Also of `backend/variant` and `backend@toolchain`."""
        own, _, variant = str(name).partition("/")
        if variant and is_function(own):
            return self(name, self(variant))
        built, _, toolchain = str(name).partition("@")
        own, _, variant = built.partition("/")
        backend = all_backends().get(own)
        words = [self(own, backend.label if backend else ""), variant and self(variant)]
        return self(name, " ".join(filter(None, [*words, toolchain and f"({self(toolchain)})"])))

    def algorithm(self, name: object, case: object = "", axes: object = "") -> str:
        return " ".join(filter(None, [self(name, self._titles.get(str(name), "")), self(case), self(axes)]))

    def implementation(self, cell: MeasuredCell) -> str:
        if is_function(cell.backend):
            return self(cell.variant)
        return f"{self.backend(cell.build)}, {self(cell.variant)}"

    def devices(self, rows: pd.DataFrame) -> str:
        return ", ".join(sorted({self(device) for device in rows["device"]}))

    def in_panels(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Those that are `shown`, in that order, with a `panel` and its `title` for each kind of work."""
        titles = [
            self.algorithm(*work) for work in rows[["algorithm", "case", "axes"]].itertuples(index=False)
        ]
        rows = rows.assign(
            title=titles,
            panel=[f"{name}/{title}" for name, title in zip(rows["algorithm"], titles, strict=True)],
        )
        order = [
            panel
            for algorithm in self.shown(rows["algorithm"])
            for panel in natural_order(set(rows.loc[rows["algorithm"] == algorithm, "panel"]))
        ]
        rows = rows[rows["panel"].isin(order)]
        return rows.sort_values("panel", key=lambda column: column.map(order.index), kind="stable")

    def shown(self, algorithms: Iterable[str]) -> list[str]:
        """Those that `figures.algorithms` names, in its order; else all, by their labels."""
        present = {name.lower(): name for name in algorithms}
        if self._settings.algorithms:
            return [present[name] for name in self._settings.algorithms if name in present]
        return sorted(present.values(), key=lambda name: self.algorithm(name).lower())
