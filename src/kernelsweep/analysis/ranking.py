"""The answer as a table: each problem's implementations from the fastest down, for a terminal or a notebook.

`kernelsweep.bench` prints this, so it imports neither pandas nor Matplotlib.
"""

import html
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tabulate import tabulate

from kernelsweep.analysis.measured import FLAGS, WORST_FIRST, MeasuredCell, measured_cells
from kernelsweep.analysis.statistics.medians import ACROSS_PROCESSES, ONE_PROCESS, TOO_FEW
from kernelsweep.analysis.statistics.ratio import Ratio
from kernelsweep.core.backend import CPU_KERNEL_CLOCK
from kernelsweep.core.sides import USUAL_VARIANTS, Sides
from kernelsweep.core.text import byte_size, duration, listed, plural, printable, significant
from kernelsweep.shard import Shard

# The more of a call's launch a timing mode leaves out, the better it tells two kernels apart.
_TIMINGS = ("graph", "kernel", "external")
_CLAIMS = {
    ACROSS_PROCESSES: "95% across processes",
    ONE_PROCESS: "95% within one process",
    TOO_FEW: "a plain range where samples were too few",
}


@dataclass(frozen=True)
class Implementation:
    """Its cells for one problem, by timing mode."""

    name: str
    cells: dict[str, MeasuredCell]

    @property
    def worst(self) -> MeasuredCell:
        return min(self.cells.values(), key=lambda cell: WORST_FIRST.index(cell.status))

    @cached_property
    def timed(self) -> dict[str, MeasuredCell]:
        return {timing: cell for timing, cell in self.cells.items() if cell.samples}

    def seconds(self, timing: str) -> float:
        return self.timed[timing].median_s if timing in self.timed else math.inf


@dataclass(frozen=True)
class Table:
    """One problem. `rows` go by column, and `notes` are its doubts and reasons in words."""

    title: str
    rows: list[dict[str, str]]
    notes: list[str]
    speeds: dict[str, Ratio]

    def render(self, form: str) -> str:
        """`form` is a format of `tabulate`. A column that is empty throughout is left out."""
        names = [name for name in self.rows[0] if any(row[name] for row in self.rows)]
        return tabulate(
            [[printable(row[name]) for name in names] for row in self.rows],
            headers=names,
            tablefmt=form,
            colalign=["left", *("right" for _ in names[1:])],
            disable_numparse=True,
        )


def variants_say_enough(cells: Sequence[MeasuredCell]) -> bool:
    """Whether they need no back end's name: there is only one, or the user gave each a name of its own."""
    codes = {(cell.build, cell.variant) for cell in cells}
    variants = {variant for _, variant in codes}
    are_named = len(variants) == len(codes) and not variants & set(USUAL_VARIANTS)
    return "" not in variants and (are_named or len({build for build, _ in codes}) == 1)


def implementation_names(cells: Sequence[MeasuredCell]) -> dict[tuple[str, str], str]:
    """By build and variant."""
    codes = [(cell.build, cell.variant) for cell in cells]
    are_enough = variants_say_enough(cells)
    return {code: code[1] if are_enough else " ".join(code).strip() for code in codes}


def common_timing(cells: Iterable[MeasuredCell]) -> str:
    """The timing mode under which the most of these cells can be divided."""
    counts = Counter((cell.timing, cell.timer) for cell in cells if cell.samples)
    order = sorted(counts, key=lambda clock: _TIMINGS.index(clock[0]))
    return max(order, key=counts.__getitem__)[0] if order else _TIMINGS[-1]


def _time_headings(implementations: Sequence[Implementation]) -> dict[str, str]:
    cells = [cell for each in implementations for cell in each.timed.values()]
    on_cpu = all(cell.timer == CPU_KERNEL_CLOCK.name for cell in cells if cell.timing == "kernel")
    headings = {"graph": "graph time", "kernel": "kernel time" if on_cpu else "device time"}
    used = {cell.timing for cell in cells}
    headings["external"] = "host time" if used & headings.keys() else "time"
    return {timing: headings[timing] for timing in _TIMINGS if timing in used or not used}


def _baseline(implementations: Sequence[Implementation], timing: str, sides: Sides | None) -> Implementation:
    """The fastest of a sweep's baselines. Where they are all that there is, or none, it is the first."""
    chosen = [each for each in implementations if sides and sides.role(each.worst) == "baseline"]
    if len(chosen) == len(implementations):
        return implementations[0]
    return min(chosen, key=lambda each: each.seconds(timing), default=implementations[0])


def _factor(value: float) -> str:
    """With its trailing zeros, which say how fine the figure is."""
    return significant(value) if value >= 99.95 else f"{value:#.3g}"


def _doubts(implementation: Implementation) -> list[str]:
    """One that holds under only some timing modes names them."""
    timings: dict[str, list[str]] = {}
    shards = {cell.shard for cell in implementation.cells.values()}
    for timing, cell in implementation.cells.items():
        if cell.wrong_sibling in shards:  # that one gives the reason
            continue
        doubts = [FLAGS.get(flag, flag) for flag in cell.flags.split(";") if flag]
        doubts += [f"it ran with {note}" for note in cell.notes.split(";") if note]
        doubts += [
            f"it could not be checked whether {FLAGS[flag]}" for flag in cell.details.get("unchecked", ())
        ]
        if cell.reason:  # an ok cell's names a wrong candidate of its search
            doubts.append(cell.reason if cell.status == "ok" else f"{cell.status}: {cell.reason}")
        for doubt in doubts:
            timings.setdefault(doubt, []).append(timing)
    return [
        doubt if len(own) == len(implementation.cells) else f"{doubt} (timing {listed(own)})"
        for doubt, own in timings.items()
    ]


def _title(cells: Sequence[MeasuredCell]) -> str:
    first = cells[0]
    parts = [f"{first.algorithm} {first.case}".strip(), first.axes]
    if first.size > 1:
        parts.append(f"size {first.size:,}")
    for values in ({cell.dtype for cell in cells}, {cell.device for cell in cells}):
        parts.append(" and ".join(sorted(values - {""})))
    if len(cores := {cell.cores for cell in cells}) == 1 and first.cores:
        parts.append(plural(cores.pop() or 0, "core"))
    if len(caches := {cell.cache for cell in cells} - {""}) == 1:
        parts.append(f"{caches.pop()} cache")
    return ", ".join(filter(None, parts))


def _facts(implementation: Implementation, *, with_cache: bool) -> dict[str, str]:
    cells = implementation.cells.values()
    errors = [cell.error_ulp for cell in cells if cell.error_ulp is not None]
    peaks = [cell.peak_bytes for cell in cells if cell.peak_bytes is not None]
    caches = sorted({cell.cache for cell in cells} - {""})
    return {
        "error": f"{significant(max(errors))} ULP" if errors else "",
        "peak memory": byte_size(max(peaks)) if peaks else "",
        "cache": "/".join(caches) if with_cache else "",
    }


def _speed(own: MeasuredCell, baseline: MeasuredCell, sides: Sides | None) -> Ratio | None:
    """Times from different timers, or by the host's clock from different launchers, are never divided."""
    if own.timer != baseline.timer or (
        sides and not sides.can_divide(own.backend, baseline.backend, own.timing)
    ):
        return None
    return Ratio.between(baseline, own)


def _table(cells: Sequence[MeasuredCell], sides: Sides | None) -> Table:
    implementations = [
        Implementation(name, {cell.timing: cell for cell in cells if (cell.build, cell.variant) == code})
        for code, name in implementation_names(cells).items()
    ]
    timing, headings = common_timing(cells), _time_headings(implementations)
    baseline = _baseline(implementations, timing, sides)
    speed_heading = f"speed ({headings[timing]})" if len(headings) > 1 else "speed"
    has_mixed_caches = len({cell.cache for cell in cells} - {""}) > 1
    rows, speeds = [], {}
    doubted: dict[str, list[str]] = {}
    for each in sorted(implementations, key=lambda each: each.seconds(timing)):
        row, doubts = {"variant": each.name}, _doubts(each)
        for mode, heading in headings.items():
            row[heading] = duration(each.timed[mode].median_s) if mode in each.timed else ""
        if not each.timed:
            row[headings[timing]] = each.worst.status
        row[speed_heading] = row["interval"] = ""
        for mode in each.timed.keys() & baseline.timed.keys():
            if ratio := _speed(each.timed[mode], baseline.timed[mode], sides):
                speeds[each.timed[mode].shard] = ratio
        if each is baseline and len(implementations) > 1:
            row[speed_heading] = "baseline"
            if timing not in each.timed:
                doubts.append("the baseline has no time, so no speed is given")
        elif each is not baseline and timing in each.timed and timing in baseline.timed:
            if ratio := speeds.get(each.timed[timing].shard):
                row[speed_heading] = f"{_factor(ratio.value)}x"
                row["interval"] = f"{_factor(ratio.low)} to {_factor(ratio.high)}"
            else:
                doubts.append("its timer or launcher is not the baseline's, so no speed is given")
        rows.append(row | _facts(each, with_cache=has_mixed_caches))
        for doubt in doubts:
            doubted.setdefault(doubt, []).append(each.name)
    notes = [f"{listed(names)}: {doubt}" for doubt, names in doubted.items()]
    return Table(_title(cells), rows, notes, speeds)


class Ranking:
    """A table for each problem. `str` gives it for a terminal, and a notebook shows its HTML.

    Without `sides` a problem's first implementation is its baseline, whichever device it ran on. With a
    sweep's `sides` it is the fastest baseline, and each device, type and core count has its own table.
    `speeds` has each cell's speed against the baseline's under the same timer, by the cell's shard.
    """

    def __init__(self, cells: Iterable[MeasuredCell], sides: Sides | None = None) -> None:
        problems: dict[tuple[object, ...], list[MeasuredCell]] = {}
        for cell in cells:
            key: tuple[object, ...] = (cell.algorithm, cell.case, cell.axes, cell.size)
            if sides:
                key += (cell.study, cell.device, cell.width, cell.dtype, cell.cores)
            problems.setdefault(key, []).append(cell)
        self.tables = [_table(own, sides) for own in problems.values()]
        self.speeds = {shard: ratio for table in self.tables for shard, ratio in table.speeds.items()}

    @staticmethod
    def of_shards(shards: Iterable[Shard]) -> "Ranking":
        return Ranking(measured_cells(shards))

    def _legend(self) -> list[str]:
        claims = {ratio.interval for ratio in self.speeds.values()}
        used = [text for claim, text in _CLAIMS.items() if claim in claims]
        if not any(row["interval"] for table in self.tables for row in table.rows):
            return []
        # The two columns of times need not give that ratio, which would look like a mistake.
        paired = ", as the median over the repeats" if ACROSS_PROCESSES in claims else ""
        return [f"Speed is the baseline's time over the row's{paired}. Its interval is {listed(used, 'or')}."]

    def __str__(self) -> str:
        blocks = [
            "\n".join([printable(table.title), table.render("simple"), *map(printable, table.notes)])
            for table in self.tables
        ]
        return "\n\n".join([*blocks, *self._legend()])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = []
        for table in self.tables:
            parts += [f"<p><strong>{html.escape(table.title)}</strong></p>", table.render("html")]
            parts += [f"<p>{html.escape(note)}</p>" for note in table.notes]
        return "\n".join([*parts, *(f"<p>{html.escape(line)}</p>" for line in self._legend())])
