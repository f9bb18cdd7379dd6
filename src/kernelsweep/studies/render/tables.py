"""The render study's tables, thumbnails and findings, from our scenes and runs of glmark2 or vkmark."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernelsweep.analysis.results import Results
from kernelsweep.analysis.series import (
    MEASURED,
    SOURCE_COLUMNS,
    imported_readings,
    measured_series,
    stacked,
)
from kernelsweep.analysis.tables import each_row, write_csv
from kernelsweep.core.text import duration, plural, significant, slug
from kernelsweep.importers.scene_text import FULL_RUN_SCENES
from kernelsweep.studies.render.cells import FAMILIES, GLMARK2, OURS, VKMARK
from kernelsweep.studies.render.probes import is_software

_COLUMNS = [
    *SOURCE_COLUMNS,
    *("software", "suite", "scene", "frame", "frame_ms", "ci_low_ms", "ci_high_ms", "fps", "status", "note"),
    *("flags", "samples", "shard", "interval"),
]
_SUMMARY_COLUMNS = [
    *SOURCE_COLUMNS,
    *("software", "suite", "frame", "scenes", "complete"),
    *("glmark2_score", "partial_glmark2_score", "kernelsweep_score"),
    *("slowest_scene", "slowest_ms", "fastest_scene", "fastest_ms"),
]
_VKMARK_COLUMNS = ["vkmark_score", "partial_vkmark_score"]
_GLMARK2_FRAME = "800x600"
_SLOWEST_NAMED = 3


def _measured(results: Results) -> pd.DataFrame:
    rows = measured_series(results, "render")
    is_glmark2 = rows["test"] == GLMARK2
    repeated = rows["samples"] > 1  # glmark2 gives one mean, which has no interval
    return rows.assign(
        suite=np.where(is_glmark2, GLMARK2, OURS),
        scene=[
            case if test == GLMARK2 else f"{test} {case}".strip()
            for test, case in zip(rows["test"], rows["case"], strict=True)
        ],
        frame=[
            "{frame_width}x{frame_height}".format(**size) if size else _GLMARK2_FRAME
            for size in rows["params"]
        ],
        frame_ms=rows["median_s"] * 1e3,
        ci_low_ms=rows["ci_low_s"].where(repeated) * 1e3,
        ci_high_ms=rows["ci_high_s"].where(repeated) * 1e3,
        interval=rows["interval"].where(repeated, ""),
        note=rows["reason"],
    )


def _imported(results: Results, suite: str) -> pd.DataFrame:
    rows, scenes = imported_readings(results, suite), []
    figures = rows[rows["test"].isin(["frame_time", "fps"])]
    for (_, scene), group in figures.groupby(["label", "case"], sort=False):
        values = group.groupby("test")["value"].median().reindex(["frame_time", "fps"])
        from_fps = pd.isna(values["frame_time"]) and pd.notna(values["fps"])
        frame_ms = 1e3 / values["fps"] if from_fps else values["frame_time"]
        scenes.append(
            group.iloc[0].to_dict()
            | {"suite": suite, "scene": scene, "frame": "", "frame_ms": frame_ms}
            | {
                "status": "ok" if pd.notna(frame_ms) else "invalid",
                "note": "from the rounded FPS" if from_fps else "",
            }
        )
    return pd.DataFrame(scenes)


def readings(results: Results) -> pd.DataFrame:
    """A row for each scene on each renderer."""
    imported = (_imported(results, suite) for suite in (GLMARK2, VKMARK))
    rows = stacked([_measured(results), *imported], [*_COLUMNS, "label"])
    rows = rows.astype({"frame_ms": float, "samples": "Int64"})
    return rows.assign(fps=1e3 / rows["frame_ms"], software=[is_software(name) for name in rows["device"]])


def _printed_scores(results: Results) -> Iterator[tuple[dict[str, Any], float, bool]]:
    """Each score as its suite printed it, after its source, and whether its log shows a shortened run."""
    cells = results.ok("render")
    for cell in cells[cells["algorithm"] == GLMARK2].to_dict("records"):
        points = [shard["details"]["score"] for shard in cell["shards"]]
        source = {"device": cell["device"], "origin": MEASURED, "file": "", "label": cell["device"]}
        if all(points):
            yield source | {"suite": GLMARK2}, statistics.median(points), False
    for suite in (GLMARK2, VKMARK):
        rows = imported_readings(results, suite).assign(suite=suite)
        for row in rows[(rows["test"] == "score") & (rows["status"] == "ok")].to_dict("records"):
            source = {name: row[name] for name in (*SOURCE_COLUMNS, "label", "suite")}
            yield source, row["value"], bool(row["case"])


def _summarise(scenes: pd.DataFrame) -> dict[str, Any]:
    """`scenes` are the `ok` rows of one suite on one renderer."""
    ordered = scenes.sort_values("frame_ms", kind="stable")
    fastest, slowest = ordered.iloc[0], ordered.iloc[-1]
    ours = fastest["suite"] == OURS
    families = {scene.split()[0] for scene in scenes["scene"]}
    complete = families == set(FAMILIES) if ours else len(scenes) == FULL_RUN_SCENES[fastest["suite"]]
    return {
        **{name: fastest[name] for name in (*SOURCE_COLUMNS, "label", "suite", "frame")},
        "scenes": len(scenes),
        "complete": complete,
        "kernelsweep_score": statistics.geometric_mean(scenes["fps"]) if ours and complete else np.nan,
        "slowest_scene": slowest["scene"],
        "slowest_ms": slowest["frame_ms"],
        "fastest_scene": fastest["scene"],
        "fastest_ms": fastest["frame_ms"],
    }


def summary(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each suite on each renderer. Scores that do not compare never share a column."""
    groups = rows[rows["status"] == "ok"].groupby(["label", "suite"], sort=False)
    runs: dict[Any, dict[str, Any]] = {key: _summarise(scenes) for key, scenes in groups}
    for source, points, shortened in _printed_scores(results):
        # An imported log may hold a score alone.
        alone, suite = source | {"frame": "", "scenes": 0, "complete": False}, source["suite"]
        run = runs.setdefault((source["label"], suite), alone)
        partial = shortened or 0 < run["scenes"] < FULL_RUN_SCENES[suite]
        run[f"partial_{suite}_score" if partial else f"{suite}_score"] = points
    table = stacked([pd.DataFrame(runs.values())], [*_SUMMARY_COLUMNS, *_VKMARK_COLUMNS, "label"])
    return table.assign(software=[is_software(name) for name in table["device"]])


def write_tables(results: Results, folder: Path) -> None:
    rows = readings(results)
    write_csv(rows[_COLUMNS], folder / "tables" / "render.csv")
    runs = summary(results, rows)
    columns = [*_SUMMARY_COLUMNS, *_VKMARK_COLUMNS] if VKMARK in set(runs["suite"]) else _SUMMARY_COLUMNS
    write_csv(runs[columns], folder / "tables" / "render_summary.csv")
    for cell in results.cells[results.cells["study"] == "render"].to_dict("records"):
        shard = next(shard for shard in cell["shards"] if shard["shard"] == cell["shard"])
        for name, content in shard["artifacts"].items():
            verdict = "wrong" if cell["status"] == "wrong" else ""
            stem = slug(f"render {verdict} {cell['algorithm']} {Path(name).stem} {cell['device']}")
            (folder / "images").mkdir(exist_ok=True)
            (folder / "images" / f"{stem[:150]}.png").write_bytes(content)


def _score(run: Any) -> Iterator[str]:
    if pd.notna(run.kernelsweep_score):
        yield (
            f"kernelsweep's own score, the geometric mean of {run.scenes} scenes at {run.frame}, is "
            f"{significant(run.kernelsweep_score)} frames a second."
        )
    if pd.notna(points := getattr(run, f"{run.suite}_score")) and run.suite != OURS:
        unlisted = "" if run.scenes else ", from a log that lists no scenes"
        yield f"The {run.suite} score is {points:,.0f}{unlisted}."
    if pd.notna(partial := getattr(run, f"partial_{run.suite}_score", None)):
        yield (
            f"{run.suite} printed a score of {partial:,.0f} with {plural(run.scenes, 'scene')} "
            f"timed, which does not compare with a score of its {FULL_RUN_SCENES[run.suite]} default scenes."
        )


def _conditions(results: Results, run: Any) -> Iterator[str]:
    if run.origin == MEASURED and run.suite == GLMARK2:
        settings = results.config["render"]
        unchecked = "" if settings["glmark2_validate"] else ", and no frame was validated"
        yield f"Each scene ran off screen for {duration(settings['glmark2_scene_s'])}{unchecked}."
    if run.software:
        yield "This is a software renderer, so the figures describe the CPU."


def _slowest(scenes: pd.DataFrame) -> Iterator[str]:
    if len(scenes) > 1:
        slowest = scenes.nlargest(min(_SLOWEST_NAMED, len(scenes) - 1), "frame_ms").to_dict("records")
        named = ", ".join(f"{scene['scene']} ({duration(scene['frame_ms'] / 1e3)})" for scene in slowest)
        longest_ms, median_ms = scenes["frame_ms"].max(), scenes["frame_ms"].median()
        yield (
            f"Slowest of {scenes['suite'].iloc[0]}'s scenes: {named}; the first takes "
            f"{significant(longest_ms / median_ms)}x the median scene's {duration(median_ms / 1e3)}."
        )
    if light := int(scenes["flags"].str.contains("near_empty_call").sum()):
        yield f"Clearing the frame and waiting take over a third of the time in {plural(light, 'scene')}."


def findings(results: Results) -> list[str]:
    """A paragraph for each suite on each renderer."""
    rows, paragraphs = readings(results), []
    for run in each_row(summary(results, rows)):
        scenes = rows[(rows["status"] == "ok") & (rows["label"] == run.label) & (rows["suite"] == run.suite)]
        if sentences := [*_score(run), *_slowest(scenes)]:
            paragraphs.append(f"{run.label}: {' '.join([*sentences, *_conditions(results, run)])}")
    return paragraphs
