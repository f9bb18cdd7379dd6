"""Unpacks cells that hold several measurements, and names local and imported devices for one table."""

from collections.abc import Iterator

import pandas as pd

from kernelsweep.analysis.cells import cell_frame
from kernelsweep.analysis.results import Results
from kernelsweep.analysis.tables import each_row
from kernelsweep.analysis.wording import interval_of
from kernelsweep.shard import Shard

MEASURED, IMPORTED = "measured", "imported"
SOURCE_COLUMNS = ["device", "origin", "file", "device_index"]


def _as_shards(shard: Shard) -> Iterator[Shard]:
    for series in shard["details"]["series"]:
        yield shard | {
            "case": series["case"],
            "samples_s": series["samples_s"],
            "items": series["work"],
            "status": series["status"],
            "reason": series["note"],
        }


def measured_series(results: Results, study: str) -> pd.DataFrame:
    """Like `results.cells`, with a row for each series and its work in `items`. Other cells keep one row."""
    cells = results.cells[results.cells["study"] == study]
    shards: list[Shard] = []
    for status, repeats in zip(cells["status"], cells["shards"], strict=True):
        shards += [each for shard in repeats for each in _as_shards(shard)] if status == "ok" else repeats
    rows = cell_frame(shards, results.wrong) if shards else cells
    return rows.assign(origin=MEASURED, file="", label=rows["device"], test=rows["algorithm"])


def imported_readings(results: Results, tool: str) -> pd.DataFrame:
    """One tool's readings. `label` is unique to a device of a file, and says that it is imported."""
    rows = results.imported[results.imported["tool"] == tool]
    namesakes = rows.groupby(["file", "device"])["device_index"].transform("nunique")
    labels = []
    for row, count in zip(each_row(rows), namesakes, strict=True):
        source = f"{row.file}, device {row.device_index}" if count > 1 else row.file
        labels.append(f"{row.device or 'unnamed device'} (imported: {source})")
    return rows.assign(origin=IMPORTED, label=labels, flags="").astype({"value": float})


def stacked(parts: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """The parts' rows under `columns`, which a part may lack."""
    records = [record for part in parts for record in part.to_dict("records")]
    return pd.DataFrame(records, columns=columns).astype({"device_index": "Int64"})


def points_caption(rows: pd.DataFrame, cells: pd.DataFrame) -> str:
    """For a figure of local and imported `rows`. `cells` are the measured ones."""
    sentences = []
    if (rows["origin"] == MEASURED).any():
        sentences.append(
            f"A filled point is from a median time, and the line through it a {interval_of(cells)}."
        )
    if (rows["origin"] == IMPORTED).any():
        sentences.append("A hollow point is an imported reading, which has no interval.")
    return " ".join(sentences)
