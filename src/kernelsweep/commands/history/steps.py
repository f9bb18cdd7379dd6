"""Puts runs in the order of their commits, and judges each time against the one before it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.commands.compare.matching import ByWork, by_work, match_works
from kernelsweep.commands.compare.ratios import BROKEN, JUDGED, SAME_SHARDS, compare_pairs
from kernelsweep.core.errors import UserError, say
from kernelsweep.core.files import run_name
from kernelsweep.core.text import duration, plural

COLUMNS = [
    *("cell", "run", "commit", "commit_date", "device", "median_s", "ci_low_s", "ci_high_s"),
    *("verdict", "ratio", "ci_low", "ci_high", "note", "flags", "differs"),
]
STEPS = ("slower", "faster")
_NAMES = {
    "name": "cell",
    "device_b": "device",
    "median_b_s": "median_s",
    "low_b_s": "ci_low_s",
    "high_b_s": "ci_high_s",
}
_FEWEST_RATIOS_FOR_NOISE = 5
_SPREAD_PER_MEDIAN = math.sqrt(2) / math.log(2)  # of a Laplace law, as `compare` assumes
_SHORT_COMMIT, _MOST_LINES = 7, 30


@dataclass(frozen=True)
class _Run:
    name: str
    commit: str
    commit_date: str
    measured_at: str
    cells: ByWork


def _described(path: Path, results: Results) -> _Run:
    """A cached cell keeps the commit that it was measured at, so the run's own comes first."""
    newest = results.cells.sort_values("measured_at", kind="stable").iloc[-1]
    commit = results.manifest.get("commit") or newest["commit"]
    date = results.manifest.get("commit_date") or newest["commit_date"]
    return _Run(run_name(path), commit, date, newest["measured_at"], by_work(results))


def _in_order(runs: list[_Run]) -> list[_Run]:
    if undated := [run.name for run in runs if not run.commit_date]:
        say(f"the run {undated[0]} records no commit's date, so the runs stay in the order given")
        return runs
    return sorted(runs, key=lambda run: (datetime.fromisoformat(run.commit_date), run.measured_at))


def _ticks(runs: list[_Run]) -> list[str]:
    """The commit, with the run's name or place only where that alone does not tell the runs apart."""
    ticks = [
        run.commit[:_SHORT_COMMIT] + ("+" if run.commit.endswith("dirty") else "") or run.name for run in runs
    ]
    ticks = [
        f"{tick} {run.name}" if ticks.count(tick) > 1 and run.commit else tick
        for tick, run in zip(ticks, runs, strict=True)
    ]
    return [f"{tick} ({place})" if ticks.count(tick) > 1 else tick for place, tick in enumerate(ticks, 1)]


def _points(runs: list[_Run], tolerance_pct: float, noise_pct: float | None) -> pd.DataFrame:
    latest: ByWork = {}
    parts = []
    for place, (run, tick) in enumerate(zip(runs, _ticks(runs), strict=True)):
        pairs = [(before, now) for before, now in match_works(latest, run.cells) if now is not None]
        cells = compare_pairs(pairs, tolerance_pct, noise_pct).cells.rename(columns=_NAMES)
        cells.loc[cells["note"] == "only in B", ["verdict", "note"]] = ["", "its first time"]
        parts.append(
            cells.assign(place=place, tick=tick, run=run.name, commit=run.commit, commit_date=run.commit_date)
        )
        for work, by_device in run.cells.items():
            if timed := {device: cell for device, cell in by_device.items() if cell.status == "ok"}:
                latest[work] = timed
    return pd.concat(parts, ignore_index=True)


def _noise_pct(points: pd.DataFrame) -> float | None:
    """That of the noisiest cell with enough runs. Steps are rare, so the median leaves them out."""
    fresh = points[points["verdict"].isin(JUDGED) & (points["note"] != SAME_SHARDS)]
    changes = [np.abs(np.log(own.astype(float))) for _, own in fresh.groupby("cell")["ratio"]]
    medians = [float(np.median(own)) for own in changes if len(own) >= _FEWEST_RATIOS_FOR_NOISE]
    return 100 * _SPREAD_PER_MEDIAN * max(medians) if medians else None


def _short_labels(names: pd.Series) -> pd.Series:
    """Without the words that all cells have, but for the algorithm."""
    common = set.intersection(*(set(name.split()) for name in names))
    return names.map(
        lambda name: " ".join(
            word for place, word in enumerate(name.split()) if place == 1 or word not in common
        )
    )


def history(runs: Mapping[Path, Results], tolerance_pct: float, noise_pct: float | None) -> pd.DataFrame:
    """`COLUMNS`, with a short `label` for the cell, and the run's `place` and `tick` along the axis."""
    ordered = _in_order([_described(path, results) for path, results in runs.items()])
    points = _points(ordered, tolerance_pct, noise_pct)
    if noise_pct is None and (learned := _noise_pct(points)) is not None:
        points = _points(ordered, tolerance_pct, learned)
    if not points["verdict"].isin([*JUDGED, BROKEN]).any():
        raise UserError("no cell has a time in two of these runs")
    points = points.assign(label=_short_labels(points["cell"]), flags=points["flags"].fillna(""))
    return points.sort_values(["cell", "place"], ignore_index=True)


def summary(points: pd.DataFrame) -> Iterator[str]:
    events = points[points["verdict"].isin([*STEPS, BROKEN])].sort_values("place", kind="stable")
    for event in events.head(_MOST_LINES).to_dict("records"):
        if event["verdict"] == BROKEN:
            yield f"  {event['tick']}: {event['label']} is broken"
        else:
            times = f"{duration(event['a_s'])} -> {duration(event['median_s'])}"
            factor = max(event["ratio"], 1 / event["ratio"])
            yield f"  {event['tick']}: {event['label']} is {factor:.2f}x {event['verdict']} ({times})"
    if len(events) > _MOST_LINES:
        yield f"  and {len(events) - _MOST_LINES:,} more in history.csv"
    verdicts = points["verdict"]
    yield (
        f"{plural(points['cell'].nunique(), 'cell')} over {plural(points['place'].nunique(), 'run')}: "
        f"{plural(int(verdicts.isin(STEPS).sum()), 'step')}; "
        f"the noise hides whether {(verdicts == 'inconclusive').sum():,} other times changed"
    )
